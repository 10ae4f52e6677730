/* Matches paths against the policy's patterns. */
#include "policy/paths.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/glob.h"
#include "policy/sieve.h"
#include "policy/store.h"

struct path_index {
    const char *workspace_dir;
    struct sieve anchored, floating;
};

static bool is_anchored(const struct policy_rule *rule)
{
    return *rule->value == '/';
}

void path_index_add(struct policy *policy, struct policy_list *list, const struct policy_rule *rule)
{
    if (!list->index)
        list->index = xcalloc(1, sizeof *list->index);
    list->index->workspace_dir = policy->workspace_dir;
    cleanup_free char *anywhere = xasprintf("**/%s", rule->value);
    if (is_anchored(rule))
        sieve_add(&list->index->anchored, rule->value, rule);
    else
        sieve_add(&list->index->floating, anywhere, rule);
}

void path_index_free(struct path_index *index)
{
    if (index) {
        sieve_free(&index->anchored);
        sieve_free(&index->floating);
    }
    free(index);
}

struct search {
    const char *path;
    unsigned flags;
    const struct policy_rule *found;
};

static bool any_name_matches(const char *pattern, const char *path, unsigned flags)
{
    for (const char *name = path; *name; name += strspn(name, "/")) {
        if (*name != '/' && glob_match_path(pattern, name, flags))
            return true;
        name += strcspn(name, "/");
    }
    return false;
}

static bool try_rule(void *context, const void *value)
{
    struct search *search = context;
    const struct policy_rule *rule = value;
    bool only_parents = search->flags & PATH_NOT_FOLDER && ends_with(rule->text, "/");
    cleanup_free char *parent = only_parents ? path_parent(search->path) : NULL;
    const char *path = parent ? parent : search->path;
    unsigned flags = GLOB_PREFIX | (search->flags & PATH_IGNORE_CASE ? GLOB_FOLD : 0U);
    if (is_anchored(rule) ? glob_match_path(rule->value, path, flags)
                          : any_name_matches(rule->value, path, flags))
        search->found = rule;
    return search->found != NULL;
}

static char *absolute(const struct path_index *index, const char *path)
{
    return *path == '/' ? xstrdup(path) : path_join(index->workspace_dir, path);
}

const struct policy_rule *policy_match_path(const struct policy_list *patterns, const char *path,
                                            unsigned flags)
{
    const struct path_index *index = patterns->index;
    if (!index)
        return NULL;
    /* The names of the folders above the workspace are not the project's. */
    const char *inside = *path == '/' ? path_below(path, index->workspace_dir) : NULL;
    struct search search = { inside ? inside : path, flags, NULL };
    if (sieve_visit(&index->floating, search.path, try_rule, &search) || !index->anchored.root)
        return search.found;
    cleanup_free char *whole = absolute(index, path);
    search.path = whole;
    sieve_visit(&index->anchored, whole, try_rule, &search);
    return search.found;
}

static bool reaches_below(const struct policy_list *patterns, const char *folder, bool by_stars)
{
    if (!patterns->index)
        return false;
    cleanup_free char *whole = absolute(patterns->index, folder);
    return sieve_reaches_below(&patterns->index->anchored, streq(whole, "/") ? "" : whole,
                               by_stars);
}

bool policy_anchored_below(const struct policy_list *patterns, const char *folder)
{
    return reaches_below(patterns, folder, true);
}

bool policy_leads_to_match(const struct policy_list *patterns, const char *path)
{
    return reaches_below(patterns, path, false);
}

bool policy_may_match_below(const struct policy_list *patterns, const char *folder)
{
    return patterns->index &&
           (patterns->index->floating.root || policy_anchored_below(patterns, folder) ||
            policy_match_path(patterns, folder, PATH_IGNORE_CASE));
}

const struct policy_rule *policy_find_grant(const struct policy_list *paths, const char *path)
{
    POLICY_FOREACH (rule, paths)
        if (path_within(path, rule->value ? rule->value : rule->text))
            return rule;
    return NULL;
}
