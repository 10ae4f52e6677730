/* Finds the files that a cell must not read, and remembers them for later launches. */
#pragma once

#include "base/places.h"
#include "policy/policy.h"

enum hidden_kind {
    HIDDEN_DOTENV,     /* shows its keys */
    HIDDEN_BLANK,      /* a file or folder under files.hide: looks empty */
    HIDDEN_TRACKED,    /* the same, but git has it: cannot be opened */
    HIDDEN_UNREADABLE, /* a folder that could not be searched for hidden files: likewise */
};

struct hidden_file {
    enum hidden_kind kind;
    char *path;       /* absolute, without symlinks; may be a folder unless HIDDEN_DOTENV */
    const char *rule; /* static, or borrowed from the policy */
};

struct hidden_list {
    struct hidden_file *items;
    size_t count;
};

#define cleanup_hidden cleanup(hidden_free)
void hidden_free(struct hidden_list *list);

/* Scans the workspace and the granted folders. Writes to riegel's state only with `remember`. */
must_check int hidden_find(const struct places *places, const struct policy *policy, bool remember,
                           struct hidden_list *list, struct error *err);
/* Adds what files.hide names outright, not at any depth, in another folder that a cell sees. */
must_check int hidden_find_named(const struct places *places, const struct policy *policy,
                                 const char *folder, struct hidden_list *list, struct error *err);
/* Hides a dotenv file at this absolute path in all later launches. Call it before moving one. */
must_check int hidden_remember(const struct places *places, const char *path, struct error *err);
