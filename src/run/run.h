/* The supervisor: one run, from its policy to its exit status. */
#pragma once

#include "base/channel.h"
#include "base/places.h"
#include "cell/plan.h"

enum { RUN_EXIT_LIMIT = 124, RUN_EXIT_REFUSED = 125 };

struct event_base;
struct image;
struct policy;
struct record;
struct record_event;
struct stat;
struct tier;

struct run {
    /* What was asked for. */
    struct places places;
    const char *agent; /* "claude", "codex", "copilot" or NULL */
    const char *name;  /* the run's label, or NULL */
    bool quiet;
    struct policy *policy;

    const struct tier *tier;
    bool on_terminal; /* a user is there to read stderr */
    struct record *record;
    struct record_sink *sink; /* or NULL */
    struct event_base *events;
    struct cell_plan plan;
    const struct image *image; /* what takes the place of the system folders, or NULL */
    char *home_dir;            /* the private home, on the host; all in it is hostile */
    int home_fd;
    pid_t cell_pid;      /* the first process; the command is its child, from `ready` on */
    size_t hidden_count; /* for the opening line */
    int exit_status;     /* from `finish` on: as a shell would report it */

    unsigned holds;

    /* Each part's own state. */
    struct run_agent *agent_state;
    struct run_asks *asks;
    struct run_cell *cell;
    struct run_changes *changes;
    struct run_container *container;
    struct run_credentials *credentials;
    struct run_door *door;
    struct run_guest *guest;
    struct run_home *home;
    struct run_limits *limits;
    struct run_network *network;
    struct run_paste *paste;
    struct run_publish *publish;
    struct run_sign *sign;
    struct run_steer *steer;
    struct run_terminal *terminal;
    void *tier_state;
    struct run_workspace *workspace;
};

/* A run is a list of parts. Any step may be NULL; one that fails refuses the run. */
struct run_part {
    /* First of all, to start what takes time. Only the request and the policy are known. */
    int (*begin)(struct run *run, struct error *err);
    /* Adds to run->plan, which by now holds the system, the private home and the environment. */
    int (*prepare)(struct run *run, struct error *err);
    /* The cell stands and its probe has passed: the last chance to refuse. */
    int (*ready)(struct run *run, struct error *err);
    /* In reverse order, once every process of the cell is dead and the terminal is restored.
     * Also after a refusal, so the part's state may be NULL or incomplete. Frees that state. */
    void (*finish)(struct run *run);
};

/* In this order. */
extern const struct run_part changes_part, workspace_part, credentials_part, presets_part,
    agent_part, network_part, steer_part, asks_part, limits_part;

/* Starts the cell's first process, which works ahead while the caller loads the policy. Call it
 * first, on a zeroed run; if nothing follows, the process dies with the caller. */
must_check int run_open(struct run *run, struct error *err);
/* Runs the command in run->plan.argv. Returns the status to exit with, or dies by the signal that
 * ended the command. Frees all that the run holds. */
int run_supervise(struct run *run);

/* Records an event, and keeps a denial for `riegel why`. If that fails, the run ends. */
void run_record(struct run *run, const struct record_event *event);

/* Kills the cell; the run then exits with 125 and this message. */
void run_fail(struct run *run, const struct error *err);
/* Asks the command to end, and kills the cell two seconds later. The run exits with `status`. */
void run_end(struct run *run, int status);

/* Between the two, the event loop goes on even if the cell has ended. For work that must not be
 * cut short, and that ends by itself. They nest. */
void run_hold(struct run *run);
void run_release(struct run *run);

/* Serves a channel on the event loop, with the run as the handlers' context. Takes fd. A message
 * that breaks the table fails the run, and so does the peer's going away before the cell does.
 * What is still unread when the cell has ended is served before `finish`. */
must_check int run_serve(struct run *run, int fd, const char *peer,
                         const struct message_rule *rules, size_t rule_count, struct error *err);

/* Serves now what is waiting on those channels. They stay open until every `finish` is done. */
void run_catch_up(struct run *run);

/* Change the running cell's mounts. Both paths are absolute and hold no symlink. A missing target
 * is made, but only in the cell's own folders. The mount is read-only. */
must_check int run_cell_bind(struct run *run, const char *source, const char *target,
                             struct error *err);
/* Each fails with ESTALE unless the target shows what run_cell_bind put there, or the given file.
 */
must_check int run_cell_unbind(struct run *run, const char *target, struct error *err);
must_check int run_cell_unbind_file(struct run *run, const char *target,
                                    const struct stat *expected, struct error *err);
