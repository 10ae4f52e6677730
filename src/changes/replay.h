/* Plays a journal back, to learn where each file came from and where it ended up. */
#pragma once

#include "base/map.h"
#include "workspace/journal_entry.h"

struct node {
    struct map children;           /* name -> node, as far as the journal tells */
    char *origin;                  /* its tree_key before the run; NULL if the run made it */
    char *at;                      /* for the caller: its tree_key now */
    struct file_version *before;   /* borrows from the log; NULL if it was never touched */
    struct file_id id, earlier_id; /* a swap may not have come about; zero if unknown */
    int64_t moved_ns;              /* when it first left its origin, or 0 */
    uint64_t renamed_size;         /* at its latest rename, plus one; or 0 */
    bool suspect;                  /* see CHANGE_SUSPECT */
    struct node *next, *next_free;
};

/* What happened to the refs of one git folder. */
struct replay_refs {
    bool untidy;      /* some were changed as mere files, so they can only be restored as such */
    struct map moves; /* name -> struct replay_move */
};

struct replay_move {
    char *old, *new;
};

/* Zeroed, it is empty. */
struct replay {
    struct node *roots[JOURNAL_ROOTS];
    struct map origins;      /* tree_key -> the node that was there before the run */
    struct map repositories; /* tree_key of a git folder -> struct replay_refs */
    struct node *all, *free;
};

#define cleanup_replay cleanup(replay_free)
void replay_free(struct replay *replay);

void replay_entry(struct replay *replay, const struct journal_entry *entry);
/* The child of this name. One that the journal has not mentioned is taken to be older than the run.
 * `parent_key` is where the parent is now. */
struct node *replay_child(struct replay *replay, struct node *parent, const char *parent_key,
                          const char *name);
/* The key of the git folder whose refs this path is part of, or NULL. */
must_check char *replay_repository_key(enum journal_root root, const char *path);
