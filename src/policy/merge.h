/* Lays one layer over a policy: what adds up, what wins, and what may not widen. No I/O. */
#pragma once

#include "base/jsonc.h"
#include "policy/policy.h"

/* Returns a preset in the policy format, as a new reference. With `defaults_only`, nothing of the
 * user's environment or configuration may choose its hosts. */
typedef json_t *preset_finder(void *context, const char *name, bool defaults_only,
                              struct error *err);

struct policy_source {
    enum policy_layer layer;
    const char *file;             /* or NULL */
    const char *label;            /* what to call it in messages, if it is no file */
    const struct jsonc *document; /* for positions; may be NULL */
    json_t *root;
    const char *base_dir; /* for plain paths; NULL for the workspace */
    bool silent;          /* no warning for what is dropped */
    bool untrusted;       /* may only tighten */
    /* Set while a preset's own rules are merged: its name, and the line that named it. */
    const char *preset;
    unsigned line;
};

struct merger {
    struct policy *policy;
    preset_finder *find_preset; /* NULL to leave presets unexpanded */
    void *context;
    struct strv warnings;
    struct map floors; /* the managed rule behind each single value */
    struct map expanded;
};

/* Frees all but the policy. */
#define cleanup_merger cleanup(merger_free)
void merger_free(struct merger *merger);

/* Layers must come in their order. What a flag may not do is an error; what a file may not do is
 * dropped, with a warning. After a failure the policy is fit only to be freed. */
must_check int policy_merge(struct merger *merger, const struct policy_source *source,
                            struct error *err);
/* The managed layer gets its presets with their default hosts. This adds them again as the user's
 * own settings shape them, as far as the locks allow. */
must_check int policy_merge_own_presets(struct merger *merger, struct error *err);
/* Checks what can be judged only once all layers are in. */
must_check int policy_merge_finish(const struct merger *merger, struct error *err);

/* Calls back with each rule of a source, and hands it over. Names the place in any error. */
typedef int rule_taker(void *context, struct policy_rule *rule, struct error *err);
must_check int policy_read_source(const struct policy *policy, const struct policy_source *source,
                                  rule_taker *take, void *context, struct error *err);
