/* Connects streams without holding up the event loop. */
#include "guest/dialler.h"

#include "guest/sockets.h"

#include <fcntl.h>
#include <pthread.h>

enum { MAX_DIALS = 256, STACK_SIZE = 256 << 10 };

struct dialler {
    struct mux *mux;
    struct event *results;
    int report_fd;
    size_t count;
};

struct dial {
    struct dial_target target;
    int report_fd; /* a duplicate, since the thread may outlive the dialler */
    uint32_t id;
};

struct result {
    uint32_t id;
    int fd;
};

static void *run_dial(void *pointer)
{
    cleanup_free struct dial *dial = pointer;
    struct result result = { dial->id, dial->target.dial(dial->target.address, dial->target.port) };
    if (send(dial->report_fd, &result, sizeof result, MSG_NOSIGNAL) < 0)
        close_fd(&result.fd);
    close(dial->report_fd);
    return NULL;
}

static void on_result(int fd, short what, void *context)
{
    (void)what;
    struct dialler *dialler = context;
    for (struct result result; recv(fd, &result, sizeof result, MSG_DONTWAIT) == sizeof result;) {
        dialler->count--;
        mux_attach(dialler->mux, result.id, result.fd, MUX_BOTH);
    }
}

struct dialler *dialler_new(struct event_base *events, struct mux *mux)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return NULL;
    struct dialler *dialler = xmalloc(sizeof *dialler);
    *dialler =
        (struct dialler){ mux, watch_readable(events, ends[0], on_result, dialler), ends[1], 0 };
    return dialler;
}

void dialler_free(struct dialler *dialler)
{
    watch_close(dialler->results);
    close(dialler->report_fd);
    free(dialler);
}

static bool start_thread(struct dial *dial)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    int result = pthread_create(&thread, &attributes, run_dial, dial);
    pthread_attr_destroy(&attributes);
    return result == 0;
}

void dialler_start(struct dialler *dialler, uint32_t id, const struct dial_target *target)
{
    struct dial *dial = xmalloc(sizeof *dial);
    *dial = (struct dial){ *target, fcntl(dialler->report_fd, F_DUPFD_CLOEXEC, 0), id };
    if (dialler->count < MAX_DIALS && dial->report_fd >= 0 && start_thread(dial)) {
        dialler->count++;
        return;
    }
    close_fd(&dial->report_fd);
    free(dial);
    mux_attach(dialler->mux, id, -1, 0);
}

bool dialler_is_busy(const struct dialler *dialler)
{
    return dialler->count > 0;
}
