/* The command, as the child of a guest's first process. */
#pragma once

#include "guest/keyboard.h"
#include "guest/mux.h"
#include "guest/start.h"

#include <sys/resource.h>

struct child {
    struct mux *mux;
    int fds[3];          /* what become its standard streams */
    uint32_t outputs[3]; /* the streams that carry its output, or 0 */
    int master_fd;       /* of its terminal, or -1 */
    int terminal_fd;
    bool under_gvisor;
    struct keyboard *keyboard; /* NULL where the terminal needs no help */
    int gate_fd;               /* leads to the command gate, or -1 */
    struct rlimit descriptors; /* the limit that it starts with */
    pid_t pid;
};

#define CHILD_INIT \
    ((struct child){ .fds = { -1, -1, -1 }, .master_fd = -1, .terminal_fd = -1, .gate_fd = -1 })

/* For STREAM_STANDARD and STREAM_TERMINAL from the relay. */
must_check int child_open_standard(struct child *child, uint32_t id, struct cursor details,
                                   struct error *err);
must_check int child_open_terminal(struct child *child, uint32_t id, struct cursor details,
                                   struct error *err);

must_check int child_start(struct child *child, const struct guest_start *start, struct error *err);
void child_resize(const struct child *child, const struct winsize *window);
void child_signal(const struct child *child, int number, bool to_group);
/* Reaps, and tells the relay of the command's stop or end. */
void child_reap(struct child *child);
