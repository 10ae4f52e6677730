/* A policy file decides what later launches grant. So no cell may change one that a run has used,
 * nor the links that lead to it, whichever workspace it lies in. */
#include "policy/load/sources.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/glob.h"
#include "policy/load/load.h"
#include "policy/paths.h"
#include "policy/read.h"
#include "policy/store.h"

#include <limits.h>

int policy_add_pattern(struct policy *policy, const struct policy_key *key, const char *pattern,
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

static bool is_gone(const char *path)
{
    struct stat status;
    return lstat(path, &status) < 0 && (errno == ENOENT || errno == ENOTDIR);
}

/* The folder holds one file for each path, named by its hash. */
static int recall(const char *folder, struct strv *paths, struct error *err)
{
    cleanup_dir DIR *dir = fs_open_dir(AT_FDCWD, folder);
    if (!dir && errno != ENOENT && errno != ENOTDIR)
        return error_set(err, errno, "cannot list '%s'", folder);
    for (const struct dirent *entry; dir && (entry = fs_next_entry(dir));) {
        cleanup_buf struct buf path = BUF_INIT(PATH_MAX);
        if (fs_read(dirfd(dir), entry->d_name, &path) == 0 && *buf_text(&path) == '/')
            strv_push(paths, buf_take_text(&path));
    }
    return 0;
}

/* Other paths are looked at only here: a launch must not wait for a mount that it does not need. */
static int note(const char *folder, const struct strv *known, const char *path, struct error *err)
{
    cleanup_fd int folder_fd = places_make_state(folder, err);
    if (folder_fd < 0)
        return -1;
    for (size_t i = 0; i < known->count; i++)
        if (is_gone(known->items[i]))
            unlinkat(folder_fd, digest_of(known->items[i], strlen(known->items[i])).hex, 0);
    if (fs_replace(folder_fd, digest_of(path, strlen(path)).hex, path, strlen(path), 0600) < 0)
        return error_set(err, errno, "cannot write to '%s'", folder);
    return 0;
}

static int guard(struct policy *policy, const char *path, struct error *err)
{
    bool in_workspace = path_within(path, policy->workspace_dir);
    if ((!in_workspace && !policy_find_grant(&policy->files.write, path)) || is_gone(path))
        return 0;
    if (in_workspace) {
        cleanup_free char *pattern = glob_quote(path);
        const struct policy_origin origin = { .layer = LAYER_DEFAULT, .file = path };
        return policy_add_pattern(policy, policy_key_find("workspace.protect"), pattern, origin,
                                  err);
    }
    cleanup_free char *real = realpath(path, NULL);
    if (real && streq(real, path))
        strv_add(&policy->source_files, path);
    return 0;
}

int policy_guard_sources(struct policy *policy, const struct places *places, bool remember,
                         struct error *err)
{
    cleanup_free char *folder = path_join(places->state_dir, "policy-files");
    cleanup_free char *user_file = policy_user_file(places);
    cleanup_strv struct strv named = policy->source_files;
    cleanup_strv struct strv paths = { 0 };
    policy->source_files = (struct strv){ 0 };
    if (recall(folder, &paths, err) < 0)
        return -1;
    for (size_t i = 0; i < named.count; i++) {
        cleanup_free char *real = realpath(named.items[i], NULL);
        cleanup_free char *as_named = path_clean("/", named.items[i]);
        const char *const spellings[] = { as_named, real };
        for (size_t j = 0; real && j < ARRAY_SIZE(spellings); j++) {
            if (strv_contains(&paths, spellings[j]))
                continue;
            if (remember && !streq(named.items[i], user_file) &&
                note(folder, &paths, spellings[j], err) < 0)
                return -1;
            strv_add(&paths, spellings[j]);
        }
    }
    for (size_t i = 0; i < paths.count; i++)
        if (guard(policy, paths.items[i], err) < 0)
            return -1;
    return 0;
}
