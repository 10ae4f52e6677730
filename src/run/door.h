/* The supervisor's side of the door; base/door.h has the requests. */
#pragma once

#include "base/door.h"
#include "run/run.h"

/* Takes the non-blocking connection `fd`, and answers on it now or later. The body is hostile. */
typedef void door_handler(struct run *run, int fd, struct cursor body);

/* Call from a part's `prepare`. */
void run_door_on(struct run *run, enum door_request request, door_handler *handler);

/* Neither closes fd, and neither minds a caller that has gone. */
void run_door_reply(int fd, const struct buf *body);
void run_door_refuse(int fd, const struct error *err);

/* For the supervisor itself. */
extern const struct run_part door_part;
must_check int run_door_listen(struct run *run, int listen_fd, struct error *err);
void run_door_note_denial(struct run *run, const struct record_event *event);
