/* Reaches a run from outside, through the socket in its record's folder, which no cell sees.
 * A connection carries one request and its reply. */
#pragma once

#include "base/channel.h"
#include "record/catalog.h"

#include <sys/un.h>

#define REMOTE_SOCKET "control"

enum remote_request {
    REMOTE_LIST = 1, /* reply: a JSON array of the open questions */
    REMOTE_ANSWER,   /* string id, u8 ask_choice */
    REMOTE_GRANT,    /* see run/grants.h; reply: a line for each grant */
    REMOTE_STOP,
    REMOTE_REQUESTS
};

/* REMOTE_OK has the reply in a descriptor, and REMOTE_ERROR a packed error in its body. */
enum remote_reply { REMOTE_OK = 1, REMOTE_ERROR };

/* Leads through the folder's descriptor, since its path may not fit in a socket address. */
struct sockaddr_un remote_address(int record_fd);

/* Refuses to go on inside a cell; otherwise as places_find. */
must_check int remote_find_places(struct places *places, const char *workspace, struct error *err);
/* A run that is going on: the one that `word` names, or for NULL this workspace's latest. */
must_check int remote_find_run(const struct places *places, const char *word,
                               struct record_info *info, struct error *err);
/* Appends the reply to `reply`, which may be NULL. err->code is ECONNREFUSED if the run is over. */
must_check int remote_call(const struct record_info *info, enum remote_request request,
                           const struct buf *body, struct buf *reply, struct error *err);
/* Ends the run, also a suspended one, and waits until its record is whole. */
must_check int remote_stop(const struct record_info *info, struct error *err);
