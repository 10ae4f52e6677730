/* Which repository is "this one". A cell may edit git's remotes, so the answer is written down
 * before the first cell runs, and changes only when the user says so. */
#pragma once

#include "base/places.h"

struct remote {
    char *name;   /* of "origin", as "host/owner/repository"; NULL if there is none */
    char *branch; /* its default branch; NULL if unknown */
};

#define cleanup_remote cleanup(remote_free)
void remote_free(struct remote *remote);

/* What git's files say now, whoever wrote them. Zero *remote first, here and below. */
void remote_read(const struct places *places, struct remote *remote);
/* What was written down, or would be at a first launch. */
must_check int remote_recall(const struct places *places, struct remote *remote, struct error *err);
/* Call before every launch. Writes only the first time. */
must_check int remote_note(const struct places *places, struct error *err);
/* Writes down what git's files say now. Returns 1 if that names a repository and is news. */
must_check int remote_accept(const struct places *places, struct remote *remote, struct error *err);
