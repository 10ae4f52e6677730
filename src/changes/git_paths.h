/* Tells what part a path plays in a git folder. */
#pragma once

#include "workspace/journal.h"

enum git_role {
    GIT_ROLE_NONE,     /* not in a git folder */
    GIT_ROLE_OTHER,    /* the folder itself, HEAD, config, the state of a merge */
    GIT_ROLE_OBJECT,   /* what others may have come to rely on: objects, packs, shared indexes */
    GIT_ROLE_REF,      /* refs and packed-refs */
    GIT_ROLE_REFLOG,   /* logs */
    GIT_ROLE_REFTABLE, /* the other way to store refs, whose files depend on each other */
    GIT_ROLE_INDEX,
    GIT_ROLE_SCRATCH, /* what git rewrites at will, such as FETCH_HEAD */
};

struct git_path {
    enum git_role role;
    const char *name; /* the end of the path that gives it its role, such as "objects/ab" */
};

struct git_path git_path_of(enum journal_root root, const char *path);
