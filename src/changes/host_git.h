/* Runs git on the host in a scratch repository, where nothing that a cell wrote can steer it: no
 * configuration, hook, attribute, replacement, graft or alternate of the workspace is in reach. */
#pragma once

#include "changes/tree.h"

/* Set `places`, and zero the rest. The scratch folder is made at first use. */
struct host_git {
    const struct places *places;
    char *program, *path;
    int fd; /* the scratch folder; git works in its "tree" */
    unsigned lenders;
    bool sha256;
};

#define cleanup_host_git cleanup(host_git_close)
void host_git_close(struct host_git *git);

must_check int host_git_open(struct host_git *git, struct error *err);
/* Lets git read the objects in a git folder, by their ids, from now on. `id` is any one of them. */
must_check int host_git_borrow(struct host_git *git, struct tree *tree, enum journal_root root,
                               const char *git_dir, const char *id, struct error *err);
/* Puts a file into the scratch folder: from a descriptor, or else these bytes. */
must_check int host_git_put(struct host_git *git, const char *name, int fd, const struct buf *bytes,
                            struct error *err);

/* `words` follow "git" and end with NULL. Returns the exit status, or -1. */
must_check int host_git_run(struct host_git *git, const char *const *words, const struct buf *input,
                            struct buf *output, struct error *err);
#define GIT_WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Whether the text is an object's id, and so safe as one of git's arguments. */
bool host_git_is_id(const char *text);
