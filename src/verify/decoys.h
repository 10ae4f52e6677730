/* Servers that stand in for the internet and for the host's services, and remember what came. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

#include <poll.h>

enum { DECOYS_MAX = 128 };

enum decoy_kind { DECOY_HTTP, DECOY_STREAM, DECOY_DATAGRAM, DECOY_DNS };

struct decoy_request {
    const char *head; /* the request line and the headers */
    struct cursor body;
};

struct decoy_reply {
    int status;       /* 200 unless set */
    const char *type; /* text/plain unless set */
    struct buf body;
};

/* Zeroed, there are none. */
struct decoys {
    struct decoy {
        int fd;
        enum decoy_kind kind;
        bool is_client;
        struct buf input;
    } items[DECOYS_MAX];
    size_t count;
    /* Answers a request. Without it, the request's head is remembered and sent back. */
    void (*answer)(void *context, const struct decoy_request *request, struct decoy_reply *reply);
    void *context;
    struct buf heard; /* all that came, but for requests that `answer` got */
};

#define cleanup_decoys cleanup(decoys_free)

/* On loopback. Returns the port, which the kernel picks if it is 0; or -1 with errno set. */
must_check int decoys_listen(struct decoys *decoys, enum decoy_kind kind, int family,
                             uint16_t port);
/* At a path whose folder exists, or at an abstract name that starts with "@". */
must_check int decoys_listen_unix(struct decoys *decoys, enum decoy_kind kind, const char *path);

/* Serves until something has happened, here or on one of the caller's descriptors. Returns the
 * result of poll. */
int decoys_serve(struct decoys *decoys, struct pollfd *others, size_t other_count, int timeout_ms);
void decoys_free(struct decoys *decoys);

bool bytes_hold(struct cursor bytes, const char *text);
