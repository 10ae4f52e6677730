/* Serves the system calls that the cell's seccomp filter hands to its first process.
 *
 * One thread runs one loop, so no handler may block, and nothing that riegel does can come
 * between a handler's check and its action. The caller's other threads keep running: copy each
 * argument once, and never let a call continue on the strength of what it pointed at. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct trap_loop;

/* One waiting call. To answer later, keep a copy. */
struct trap {
    struct trap_loop *loop;
    uint64_t id;
    pid_t tid;
    int number;
    uint64_t args[6];
};

/* Must answer the call, now or later. */
typedef void trap_handler(void *context, const struct trap *trap);
/* Returning -1 ends the run with that error. */
typedef int trap_watcher(void *context, struct error *err);
/* Returns true once it has answered the call. */
typedef bool trap_retry(void *context, const struct trap *trap);

struct trap_loop *trap_loop_new(void);
/* A trapped call that has no handler gets ENOSYS. */
void trap_on(struct trap_loop *loop, int number, trap_handler *handler, void *context);
/* Calls the watcher whenever fd is readable or closed. Borrows fd for good. At most 15. */
void trap_watch(struct trap_loop *loop, int fd, trap_watcher *watcher, void *context);
/* Calls `last` once, when the loop has been stopped without a failure. At most one. */
void trap_at_end(struct trap_loop *loop, void (*last)(void *context), void *context);
/* Calls come in bursts, within which some work need be done only once. Starts one unless it is
 * running; two to eight milliseconds after its start the loop calls `ended`. Returns false if it
 * cannot. */
bool trap_burst(struct trap_loop *loop, void (*ended)(void *context), void *context);
/* Takes the seccomp listener. */
void trap_listen(struct trap_loop *loop, int listener_fd);
/* Serves until trap_stop or trap_abort is called, or a watcher fails. */
must_check int trap_run(struct trap_loop *loop, struct error *err);
void trap_stop(struct trap_loop *loop);
void trap_abort(struct trap_loop *loop, const struct error *err);

/* Answers. Each is harmless if the caller has died. */
void trap_return(const struct trap *trap, int64_t value);
void trap_fail(const struct trap *trap, int code);
/* Lets the kernel run the call, with whatever its arguments have become. */
void trap_continue(const struct trap *trap);
/* Copies a descriptor into the caller without answering. Returns its number there, or -1. */
must_check int trap_give_fd(const struct trap *trap, int fd, bool close_on_exec);

/* Whether the caller still waits. Check it after reading from trap->tid and before acting on
 * what was read: only then is it certain that the id had not passed to another thread. */
bool trap_is_waiting(const struct trap *trap);

/* Leaves the call waiting and tries `retry` now and then, soon at first, until it answers. If a
 * signal is due, the call is restarted after the handler instead. In every case `release` (may be
 * NULL) is called once at the end. At most 4,096 calls wait like this; more get EAGAIN. */
void trap_park(const struct trap *trap, trap_retry *retry, void (*release)(void *context),
               void *context);
