/* Remembers which processes were allowed or approved, so that their children can be told apart. */
#pragma once

#include "base/map.h"
#include "base/strv.h"
#include "trap/trap.h"

struct command_rule;

struct process_mark {
    uint64_t start_time;                 /* tells a process from a later one with its id */
    bool vouches;                        /* for what it and its descendants start */
    bool next_is_exempt;                 /* it is `env`, about to start a script's interpreter */
    const struct command_rule *approved; /* the user said yes to this rule for this process */
};

/* Zeroed, it is empty. */
struct lineage {
    struct map marks;
    size_t sweep_at;
};

/* The calling process's mark: found, or with `create` added. Otherwise NULL. */
struct process_mark *lineage_mark(struct lineage *lineage, const struct trap *trap, bool create);
/* The start of the command line that the caller's parent shows; nothing if it cannot be read. */
void lineage_parent_argv(const struct trap *trap, struct strv *argv);
/* Whether the calling process, or a living ancestor, vouches. */
bool lineage_is_vouched_for(const struct lineage *lineage, const struct trap *trap);
