/* Ties the paths in a merged policy to what is on the disk. */
#include "base/path.h"
#include "base/text.h"
#include "policy/glob.h"
#include "policy/load/load.h"
#include "policy/load/sources.h"
#include "policy/store.h"

static bool is_unresolved(const struct policy_rule *rule, const void *context)
{
    (void)context;
    return !rule->value;
}

static void resolve_grants(struct merger *merger, const char *name)
{
    const struct policy_key *key = policy_key_find(name);
    const struct policy_list *list = policy_key_list(merger->policy, key);
    for (size_t i = 0; i < list->count; i++) {
        struct policy_rule *rule = list->items[i];
        rule->value = realpath(rule->text, NULL);
        if (rule->value || rule->origin.preset)
            continue;
        const char *cause = errno == ENOENT ? "it does not exist" : strerror(errno);
        cleanup_free char *origin = policy_origin_text(&rule->origin);
        strv_push(&merger->warnings,
                  xasprintf("skipping '%s' in %s (%s): %s", rule->text, name, origin, cause));
    }
    policy_drop(merger->policy, key, is_unresolved, NULL);
}

/* A pattern that is spelled through a symlink outside the workspace, as "~/.aws" may be, must hold
 * for the place itself. Symlinks within the workspace are the broker's business. */
static int add_real_spellings(struct policy *policy, const char *name, struct error *err)
{
    const struct policy_key *key = policy_key_find(name);
    const struct policy_list *list = policy_key_list(policy, key);
    for (size_t i = 0, count = list->count; i < count; i++) {
        const struct policy_rule *rule = list->items[i];
        size_t plain = strcspn(rule->value, "*?[\\");
        while (plain > 0 && rule->value[plain] && rule->value[plain] != '/')
            plain--;
        cleanup_free char *start = xstrndup(rule->value, plain);
        if (*start != '/' || path_within(start, policy->workspace_dir))
            continue;
        cleanup_free char *real = places_resolve(start);
        cleanup_free char *quoted = glob_quote(streq(real, "/") ? "" : real);
        cleanup_free char *pattern = xasprintf("%s%s", quoted, rule->value + plain);
        if (!streq(real, start) && *pattern &&
            policy_add_pattern(policy, key, pattern, rule->origin, err) < 0)
            return -1;
    }
    return 0;
}

int policy_settle(struct merger *merger, const struct places *places, bool remember,
                  struct error *err)
{
    struct policy *policy = merger->policy;
    resolve_grants(merger, "files.read");
    resolve_grants(merger, "files.write");
    if (add_real_spellings(policy, "files.hide", err) < 0 ||
        add_real_spellings(policy, "workspace.protect", err) < 0)
        return -1;
    return policy_guard_sources(policy, places, remember, err);
}

void policy_note_writable(const struct policy *policy, struct places *places)
{
    strv_free(&places->writable);
    POLICY_FOREACH (rule, &policy->files.write)
        strv_add(&places->writable, rule->value);
}
