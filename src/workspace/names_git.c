/* Classifies the names that mean something to git. */
#include "base/path.h"
#include "base/text.h"
#include "workspace/names_internal.h"

#include <stdio.h>
#include <strings.h>

enum role { ROLE_GATED, ROLE_HOOKS, ROLE_GIT_FOLDERS };

/* What a git folder holds, directly or in one of its folders. */
static const struct git_name {
    const char *name, *inner;
    enum role role;
    enum git_file file;
    const char *rule;
} git_names[] = {
    { "hooks", NULL, ROLE_HOOKS, GIT_FILE_NONE, "refused git hook" },
    { "modules", NULL, ROLE_GIT_FOLDERS, GIT_FILE_NONE, NULL },
    { "worktrees", NULL, ROLE_GIT_FOLDERS, GIT_FILE_NONE, NULL },
    { "config", NULL, ROLE_GATED, GIT_FILE_CONFIG, "gated git config" },
    { "config.worktree", NULL, ROLE_GATED, GIT_FILE_CONFIG, "gated git config" },
    { "commondir", NULL, ROLE_GATED, GIT_FILE_COMMONDIR, "gated git pointer" },
    { "gitdir", NULL, ROLE_GATED, GIT_FILE_GITDIR, "gated git pointer" },
    { "rebase-merge", "git-rebase-todo", ROLE_GATED, GIT_FILE_TODO, "gated git rebase" },
    { "rebase-merge", "strategy", ROLE_GATED, GIT_FILE_STRATEGY, "gated git rebase" },
    { "rebase-apply", "apply-opt", ROLE_GATED, GIT_FILE_OPTIONS, "gated git rebase" },
    { "remotes", "*", ROLE_GATED, GIT_FILE_NONE, "gated git remote" },
    { "branches", "*", ROLE_GATED, GIT_FILE_NONE, "gated git remote" },
    { "sequencer", "opts", ROLE_GATED, GIT_FILE_CONFIG, "gated git config" },
};

bool names_marks_git_folder(const char *name)
{
    static const char *const marks[] = { "head", "objects", "refs", "worktrees", "commondir" };
    char folded[NAME_MAX + 1];
    text_copy(folded, sizeof folded, name);
    name_fold(folded);
    for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
        if (streq(folded, marks[i]))
            return true;
    return false;
}

static bool has(const struct names *names, const char *folder, const char *name, const char *extra)
{
    if (extra && strcasecmp(extra, name) == 0)
        return true;
    cleanup_free char *path = path_join(folder, name);
    return names->probe && names->probe(names->probe_context, path);
}

/* As git decides, but any kind of entry will do. A folder without HEAD can still be the common
 * folder of the worktrees in it. */
bool names_is_git_folder(const struct names *names, const char *folder, const char *extra)
{
    char folded[NAME_MAX + 1];
    if (extra) {
        text_copy(folded, sizeof folded, extra);
        name_fold(folded);
        extra = folded;
    }
    if (streq(path_base(folder), ".git") || (names->git_dir && streq(folder, names->git_dir)))
        return true;
    bool head = has(names, folder, "HEAD", extra);
    return (head && has(names, folder, "commondir", extra)) ||
           (has(names, folder, "objects", extra) && has(names, folder, "refs", extra) &&
            (head || has(names, folder, "worktrees", extra)));
}

static bool is_in_git_folder(const struct names *names, const struct name_path *path, size_t at)
{
    cleanup_free char *folder = xstrndup(path->whole, path->starts[at]);
    return (at > 0 && streq(path->names[at - 1], ".git")) ||
           names_is_git_folder(names, folder, path->names[at]);
}

static void tighten(struct name_verdict *verdict, enum name_class class, const char *rule,
                    enum git_file file)
{
    if (class <= verdict->class)
        return;
    verdict->class = class;
    verdict->rule = rule;
    verdict->git_file = file;
    verdict->depth = 1;
}

static void apply_row(const struct git_name *row, const struct name_path *path, size_t at,
                      struct name_verdict *verdict)
{
    size_t below = path->count - at - 1;
    const char *last = path->names[path->count - 1];
    bool folder = path->kind == NAME_FOLDER;
    if (row->role == ROLE_HOOKS) {
        bool sample = below == 1 && path->kind == NAME_FILE && ends_with(last, ".sample");
        if (!sample && (below > 0 || !folder))
            tighten(verdict, NAME_REFUSED, row->rule, row->file);
    }
    bool is_file =
        row->inner ? below == 1 && (streq(row->inner, "*") || streq(last, row->inner)) : below == 0;
    if (path->kind == NAME_SYMLINK && (below == 0 || is_file))
        tighten(verdict, NAME_REFUSED, "refused git symlink", GIT_FILE_NONE);
    if (row->role == ROLE_GATED && is_file && !folder)
        tighten(verdict, NAME_GATED, row->rule, row->file);
    verdict->guarded |= below == 0;
}

struct name_verdict name_git_classify(const struct names *names, const struct name_path *path)
{
    struct name_verdict verdict = { 0 };
    verdict.in_git = names->git_dir && path_within(path->whole, names->git_dir);
    size_t inner_git_at = SIZE_MAX;
    for (size_t at = 0; at < path->count; at++) {
        verdict.in_git |= streq(path->names[at], ".git");
        for (const struct git_name *row = git_names; row < git_names + ARRAY_SIZE(git_names);
             row++) {
            if (!streq(path->names[at], row->name) ||
                (at != inner_git_at && !is_in_git_folder(names, path, at)))
                continue;
            apply_row(row, path, at, &verdict);
            inner_git_at = row->role == ROLE_GIT_FOLDERS ? at + 2 : inner_git_at;
        }
    }

    const char *last = path->count ? path->names[path->count - 1] : "";
    bool leads_to_git = names->git_dir && path_within(names->git_dir, path->whole);
    verdict.guarded |= leads_to_git || streq(last, ".git");
    /* Git on the host follows these when it writes its logs, refs and messages. */
    if (path->kind == NAME_SYMLINK &&
        (verdict.in_git || leads_to_git || streq(last, ".gitmodules")))
        tighten(&verdict, NAME_REFUSED, "refused git symlink", GIT_FILE_NONE);
    if (path->kind == NAME_FILE && streq(last, ".git"))
        tighten(&verdict, NAME_GATED, "gated git pointer", GIT_FILE_POINTER);
    if (path->kind == NAME_FILE && streq(last, ".gitmodules"))
        tighten(&verdict, NAME_GATED, "gated git submodules", GIT_FILE_MODULES);
    return verdict;
}
