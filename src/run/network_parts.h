/* What the files of the network part share. */
#pragma once

#include "gateway/caller.h"
#include "run/network.h"

struct authority {
    struct buf text;           /* the stored file; holds the key */
    struct cursor pem;         /* the certificate and the key, in `text` */
    struct cursor certificate; /* the certificate alone */
    char subject_hash[9];      /* OpenSSL's name for it in a folder of certificates */
};

struct run_network {
    pid_t pid;
    int fd, cell_fd, inspection_fd; /* our ends; the last two until they are handed on */
    /* Where the tier runs the gateway elsewhere: the other ends, until it has them. */
    bool is_remote;
    int far_fd, far_inspection_fd;
    struct event *readable;
    bool ready, finishing, has_traffic;
    struct buf extra_roots; /* from network.ca and the environment; read before the cell starts */
    bool roots_sent;
    struct resolver *resolver;
    size_t open_asks;

    /* In place of a record, while it serves `doctor`. */
    network_report *report;
    void *report_context;
    int diagnosis; /* -1 while it goes on */
};

/* network_process.c: the gateway's life. Stopping frees run->network. */
must_check int network_start(struct run *run, struct error *err);
must_check int network_set_up(struct run *run, const struct authority *authority,
                              struct error *err);
/* Serves messages until `done` is true, or for at most timeout_ms. */
must_check int network_wait(struct run *run, bool (*done)(const struct run_network *network),
                            int timeout_ms, struct error *err);
must_check int network_await_ready(struct run *run, struct error *err);
void network_stop(struct run *run);

/* network_calls.c: serves one message from the gateway, as channel_dispatch does. */
must_check int network_serve_one(struct run *run, struct error *err);

/* network_authority.c: reads the stored authority, or has a new one made. */
must_check int network_load_authority(const struct places *places, struct authority *authority,
                                      struct error *err);
/* Has one made that is not stored. */
must_check int network_make_authority(struct authority *authority, struct error *err);
void network_authority_free(struct authority *authority);

/* network_trust.c */
must_check int network_read_extra_roots(struct run *run, struct error *err);
/* Appends the system's authorities, and then the extra ones. */
void network_put_roots(const struct run *run, struct buf *out);
/* Has the programs in the cell trust the gateway. */
void network_plan_trust(struct run *run, const struct authority *authority);

/* network_ports.c */
must_check int network_plan_sockets(struct run *run, struct error *err);
must_check int network_publish(struct run *run, const struct policy_rule *rule, uint64_t id,
                               struct error *err);
enum host_listener network_who_listens(uint16_t port);
