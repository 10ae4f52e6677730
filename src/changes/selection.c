/* Matches paths against those that the user named. */
#include "changes/selection.h"

#include "base/path.h"

#include <fnmatch.h>
#include <sys/stat.h>

void selection_free(struct selection *selection)
{
    strv_free(&selection->typed);
    strv_free(&selection->paths);
    free(take_ptr(&selection->used));
}

void selection_parse(struct selection *selection, const struct places *places,
                     const struct strv *typed)
{
    cleanup_free char *cwd = getcwd(NULL, 0);
    const char *base = cwd && path_within(cwd, places->workspace) ? cwd : places->workspace;
    for (size_t i = 0; i < typed->count; i++) {
        char *path = path_clean(base, typed->items[i]);
        if (!path_within(path, places->workspace)) { /* it may be spelled through a symlink */
            cleanup_free char *spelled = path;
            cleanup_free char *parent = path_parent(spelled);
            cleanup_free char *real = places_resolve(parent);
            path = path_join(real, path_base(spelled));
        }
        strv_add(&selection->typed, typed->items[i]);
        strv_push(&selection->paths, path);
    }
    selection->used = xcalloc(typed->count + 1, sizeof *selection->used);
}

bool selection_has(const struct selection *selection, const char *path)
{
    bool found = selection->paths.count == 0;
    for (size_t i = 0; i < selection->paths.count; i++) {
        const char *pattern = selection->paths.items[i];
        if (path_within(path, pattern) || fnmatch(pattern, path, FNM_LEADING_DIR) == 0)
            found = selection->used[i] = true;
    }
    return found;
}

bool selection_reaches_into(const struct selection *selection, const char *folder)
{
    for (size_t i = 0; i < selection->paths.count; i++)
        if (path_within(selection->paths.items[i], folder))
            return true;
    return false;
}

int selection_check_used(const struct selection *selection, struct error *err)
{
    for (size_t i = 0; i < selection->paths.count; i++) {
        struct stat status;
        if (selection->used[i] || lstat(selection->paths.items[i], &status) == 0)
            continue;
        error_set(err, 0, "there is no such change: '%s'", selection->typed.items[i]);
        return error_hint(err, "'riegel diff --stat' lists the changes");
    }
    return 0;
}
