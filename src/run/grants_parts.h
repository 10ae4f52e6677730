/* What the files that widen a running cell share. */
#pragma once

#include "record/event.h"
#include "run/ask_state.h"
#include "run/grants.h"

struct wish {
    enum grant_kind kind;
    char *value;   /* as it was typed */
    char *subject; /* from wish_check_policy on: the normalised host or port, or the real path */
    enum policy_layer layer;
    bool needless; /* the cell has it for good */
};

struct wishes {
    struct wish items[GRANTS_MAX];
    size_t count;
};

struct run_grants {
    struct door_ask *asks; /* see grants_door.c */
    size_t ask_count;
    uint64_t latest_id;
    struct map given; /* what was granted for the rest of the run */
    struct grant_mount *mounts;
    size_t mount_count;
};

/* grants.c */

#define cleanup_wishes cleanup(wishes_free)
void wishes_free(struct wishes *wishes);
must_check int wishes_unpack(struct wishes *wishes, struct cursor *in, struct error *err);
/* Fails if the policy forbids the wish. Does not look at the host's files. */
must_check int wish_check_policy(const struct run *run, struct wish *wish, struct error *err);
/* Then: fails if it cannot be granted safely. */
must_check int wish_check_cell(const struct run *run, struct wish *wish, struct error *err);
/* Borrows the subject. */
struct ask_topic wish_topic(const struct wish *wish);
void wish_record(struct run *run, const struct wish *wish, enum record_decision decision,
                 const char *rule, const char *detail);
/* Grants all or nothing, and appends a line about each to `report`. Returns the grant's id, or 0.
 */
must_check uint64_t wishes_grant(struct run *run, const struct wishes *wishes, bool lasting,
                                 const char *rule, struct buf *report, struct error *err);
void grants_revoke(struct run *run, uint64_t id);

/* grants_read.c */

/* Sets wish->subject, and wish->needless. */
must_check int grants_check_path(const struct run *run, struct wish *wish, struct error *err);
must_check int grants_mount(struct run *run, const struct wish *wish, uint64_t id, bool lasting,
                            struct error *err);
/* Ends the run if a mount cannot be taken back. */
void grants_unmount(struct run *run, uint64_t id);
void grants_forget_mounts(struct run_grants *grants);

/* grants_door.c */

void grants_on_door(struct run *run, int fd, struct cursor body);
void grants_close_door(struct run *run);
