/* What the files of the classifier share. */
#pragma once

#include "base/map.h"
#include "workspace/names.h"

#include <limits.h>

struct names {
    const struct policy *policy;
    char *git_dir;
    name_probe *probe;
    void *probe_context;
    struct name_list *list;
    /* All three are keyed by folded absolute paths. */
    struct map added;   /* -> struct added_rule */
    struct map sources; /* -> NULL */
    struct map leads;   /* every folder above the other two -> the strictest added_rule, or NULL */
};

/* A path below a root, taken apart. */
struct name_path {
    const char *whole; /* absolute, as spelled */
    enum name_kind kind;
    size_t count;
    const char *names[PATH_MAX / 2]; /* folded */
    uint16_t starts[PATH_MAX / 2];   /* where each name's slash is in `whole` */
    char folded[PATH_MAX];
};

/* Spells the text as a file system that ignores case would compare it. Never longer than before. */
void name_fold(char *text);

/* The rules in presets/names/protected.json. */
returns_memory struct name_list *name_list_load(void);
void name_list_free(struct name_list *list);
struct name_verdict name_list_classify(const struct name_list *list, const struct name_path *path);

/* The rules for what lies in git folders. */
struct name_verdict name_git_classify(const struct names *names, const struct name_path *path);
