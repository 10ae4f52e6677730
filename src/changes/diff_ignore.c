/* Asks git which of the changed folders it ignores, from copies of the files that say so. */
#include "base/fs.h"
#include "base/path.h"
#include "base/taint.h"
#include "base/text.h"
#include "changes/diff.h"
#include "changes/git_paths.h"
#include "git/layout.h"

enum { IGNORE_MAX_BYTES = 1 << 20, INDEX_MAX_BYTES = 512 << 20, FOLDER_DEPTH = 6 };

/* As the run left it; or as it was, if the run deleted it. */
static int read_version(struct subject *subject, enum journal_root root, const char *path,
                        struct buf *out)
{
    const struct change *change = change_find(&subject->set, root, path);
    bool exact;
    if (!change)
        return tree_read(&subject->host, root, path, out);
    if (S_ISREG(change->after.mode))
        return subject_read_after(subject, change, out, &exact);
    return S_ISREG(change->before.state.mode) ? subject_read_before(subject, change, out) : -1;
}

static int read_git_file(struct subject *subject, const char *folder, const char *name,
                         struct buf *out)
{
    cleanup_free char *absolute = folder ? path_join(folder, name) : NULL;
    enum journal_root root;
    const char *path = absolute ? tree_relative(&subject->host, absolute, &root) : NULL;
    return path ? read_version(subject, root, path, out) : -1;
}

static bool copy_rules(struct diff *diff, struct subject *subject, const char *folder)
{
    cleanup_free char *path = path_join(folder, ".gitignore");
    cleanup_free char *copy = path_join("tree/w", path);
    cleanup_buf struct buf rules = BUF_INIT(IGNORE_MAX_BYTES);
    struct error ignored;
    return read_version(subject, JOURNAL_WORKSPACE, path, &rules) == 0 &&
           host_git_put(&diff->git, copy, -1, &rules, &ignored) == 0;
}

/* The user's own list, which core.excludesFile may have moved. */
static char *users_rules(const struct places *places)
{
    cleanup_free char *config_home = path_parent(places->config_dir);
    const char *const files[][2] = { { config_home, "git/config" },
                                     { places->home, ".gitconfig" } };
    cleanup_git_config struct git_config config = { 0 };
    for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
        cleanup_free char *file = path_join(files[i][0], files[i][1]);
        if (!taint_on_way(places, file))
            git_layout_read_config(file, &config);
    }
    const char *named = git_config_get(&config, "core.excludesfile");
    return named ? git_layout_expand(named, places->workspace, places->home)
                 : path_join(config_home, "git/ignore");
}

static bool copy_general_rules(struct diff *diff, struct subject *subject)
{
    cleanup_buf struct buf rules = BUF_INIT(2 * (size_t)IGNORE_MAX_BYTES);
    cleanup_free char *users = users_rules(&subject->places);
    struct error ignored;
    if (!taint_on_way(&subject->places, users) && fs_read_trusted(users, &rules) == 0)
        buf_put_text(&rules, "\n");
    if (read_git_file(subject, subject->places.git_common_dir, "info/exclude", &rules) < 0 &&
        !rules.length)
        return false;
    return host_git_put(&diff->git, "git/info/exclude", -1, &rules, &ignored) == 0;
}

static void find_folders(const struct change_set *set, struct map *folders)
{
    for (size_t i = 0; i < set->count; i++) {
        const char *path = set->items[i].path;
        if (git_path_of(set->items[i].root, path).role != GIT_ROLE_NONE)
            continue;
        const char *slash = path;
        for (int depth = 0; depth < FOLDER_DEPTH && (slash = strchr(slash, '/')); depth++, slash++)
            map_insert(folders, path, (size_t)(slash - path));
    }
}

void diff_find_ignored(struct diff *diff, struct subject *subject, struct map *ignored)
{
    cleanup(map_free) struct map folders = { 0 };
    cleanup_buf struct buf question = BUF_INIT(SIZE_MAX);
    cleanup_buf struct buf answer = BUF_INIT(SIZE_MAX);
    struct error problem;
    find_folders(&subject->set, &folders);
    if (!folders.count)
        return;
    bool has_rules = copy_general_rules(diff, subject);
    has_rules = copy_rules(diff, subject, "") || has_rules;
    MAP_FOREACH (folder, &folders) {
        has_rules = copy_rules(diff, subject, folder->key) || has_rules;
        buf_printf(&question, "./%s/%c", folder->key, ' ');
        question.data[question.length - 1] = '\0';
    }
    cleanup_fd int top_fd = has_rules ? fs_make_dirs(diff->git.fd, "tree/w", 0700) : -1;
    if (top_fd < 0 ||
        host_git_run(&diff->git,
                     GIT_WORDS("-C", "w", "check-ignore", "--no-index", "-z", "--stdin"), &question,
                     &answer, &problem) != 0)
        return;
    struct cursor in = buf_cursor(&answer);
    for (struct cursor name; cursor_get_until(&in, '\0', &name);)
        if (cursor_skip_text(&name, "./") && name.left)
            map_insert(ignored, name.at, name.left - 1);
}

static bool note_tracked(void *context, const struct git_index_entry *entry)
{
    map_put(context, entry->path, NULL);
    return true;
}

void diff_find_tracked(struct subject *subject, struct map *tracked)
{
    cleanup_buf struct buf index = BUF_INIT(INDEX_MAX_BYTES);
    if (read_git_file(subject, subject->places.git_dir, "index", &index) < 0)
        return;
    cleanup_fd int fd = fs_memory_file("index", index.data, index.length);
    subject_visit_index(subject, fd, note_tracked, tracked);
}
