/* The held store during a live run: takes changes in, and readies the host for their mounts. */
#pragma once

#include "base/strv.h"
#include "workspace/held.h"

#include <time.h>

struct held_name {
    const char *path, *why, *run;
    bool quiet, transient;
    unsigned depth; /* as in struct name_verdict */
    struct timespec run_began;
};

/* Makes the store if need be, and returns it opened with O_PATH. */
must_check int held_make(struct held *held, struct error *err);
/* Where the content of a held name is on the host. */
returns_memory char *held_content_path(const struct held *held, const char *path);

/* Readies what earlier runs left, and lists the names over which content is to be mounted. */
must_check int held_resume(struct held *held, struct timespec run_began, struct strv *paths,
                           struct error *err);

/* Each leaves the name with content in the store, and with a file on the host to mount it over.
 * err->code is EDQUOT if too many names are held. The first keeps what content there is. */
must_check int held_keep(struct held *held, const struct held_name *name, struct error *err);
must_check int held_put_file(struct held *held, const struct held_name *name, int fd,
                             struct error *err);
must_check int held_put_symlink(struct held *held, const struct held_name *name, const char *text,
                                struct error *err);
/* Removes the placeholder. If the host has a file of its own there, keeps a copy: the caller then
 * deletes that file through the journal. */
must_check int held_delete(struct held *held, const struct held_name *name, struct error *err);

/* Ends this run's use of the store; the last run to do so repairs the host. */
must_check int held_leave(struct held *held, struct error *err);
