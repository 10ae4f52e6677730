/* Ties the paths in a merged policy to what is on the disk. */
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/glob.h"
#include "policy/load/load.h"
#include "policy/read.h"
#include "policy/store.h"

#include <limits.h>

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

static int add_pattern(struct policy *policy, const struct policy_key *key, const char *pattern,
                       struct policy_origin origin, struct error *err)
{
    struct reader reader = { .policy = policy, .internal = true, .err = err };
    cleanup_json json_t *value = json_string_nocheck(pattern);
    struct policy_rule *rule = read_rule(&reader, key, NULL, value);
    if (!rule)
        return error_wrap(err, "%s", key->name);
    rule->origin = origin;
    policy_store(policy, rule);
    return 0;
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
        if (!streq(real, start) && *pattern && add_pattern(policy, key, pattern, rule->origin, err) < 0)
            return -1;
    }
    return 0;
}

static int protect(struct policy *policy, const char *path, struct error *err)
{
    cleanup_free char *pattern = glob_quote(path);
    const struct policy_origin origin = { .layer = LAYER_DEFAULT, .file = path };
    return add_pattern(policy, policy_key_find("workspace.protect"), pattern, origin, err);
}

static int remember_file(const char *folder, const char *path, struct error *err)
{
    cleanup_fd int folder_fd = places_make_state(folder, err);
    if (folder_fd < 0)
        return -1;
    struct digest name = digest_of(path, strlen(path));
    if (faccessat(folder_fd, name.hex, F_OK, 0) < 0 &&
        fs_replace(folder_fd, name.hex, path, strlen(path), 0600) < 0)
        return error_set(err, errno, "cannot write to '%s'", folder);
    return 0;
}

static int protect_remembered(struct policy *policy, const char *folder, struct error *err)
{
    cleanup_dir DIR *dir = fs_open_dir(AT_FDCWD, folder);
    if (!dir && errno != ENOENT && errno != ENOTDIR)
        return error_set(err, errno, "cannot list '%s'", folder);
    for (const struct dirent *entry; dir && (entry = fs_next_entry(dir));) {
        cleanup_buf struct buf path = BUF_INIT(PATH_MAX);
        struct stat status;
        if (fs_read(dirfd(dir), entry->d_name, &path) == 0 &&
            lstat(buf_text(&path), &status) == 0 && protect(policy, buf_text(&path), err) < 0)
            return -1;
    }
    return 0;
}

/* A policy file in the workspace decides what later launches grant. So no cell may change it, nor
 * the links that lead to it, also in runs that do not name it. */
static int protect_sources(struct policy *policy, const struct places *places, bool remember,
                           struct error *err)
{
    cleanup_free char *folder = path_join(places->workspace_state, "policy-files");
    cleanup_strv struct strv named = policy->source_files;
    policy->source_files = (struct strv){ 0 };
    for (size_t i = 0; i < named.count; i++) {
        cleanup_free char *real = realpath(named.items[i], NULL);
        cleanup_free char *as_named = path_clean("/", named.items[i]);
        const char *const spellings[] = { as_named, real };
        for (size_t j = 0; real && j < ARRAY_SIZE(spellings); j++)
            if (path_within(spellings[j], places->workspace) &&
                (protect(policy, spellings[j], err) < 0 ||
                 (remember && remember_file(folder, spellings[j], err) < 0)))
                return -1;
        if (real)
            strv_add(&policy->source_files, real);
    }
    return protect_remembered(policy, folder, err);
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
    return protect_sources(policy, places, remember, err);
}
