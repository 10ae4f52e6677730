/* Remembers hidden files, and asks git's index which files are tracked. */
#include "workspace/hidden_memory.h"

#include "base/doubt.h"
#include "base/fs.h"
#include "base/map.h"
#include "base/path.h"
#include "base/text.h"
#include "git/layout.h"

#include <sys/file.h>

/* After the first line come absolute paths, each between two NULs, so that one which a crash cut
 * short cannot spoil the next. */
#define FILE_NAME "hidden"
#define MAGIC "riegel hidden files "
#define FORMAT "1"

enum { MEMORY_MAX_BYTES = 256 << 20 };

int hidden_recall(const struct places *places, struct strv *paths, struct error *err)
{
    cleanup_free char *file = path_join(places->state_dir, FILE_NAME);
    cleanup_buf struct buf content = BUF_INIT(MEMORY_MAX_BYTES);
    if (fs_read(AT_FDCWD, file, &content) < 0)
        return errno == ENOENT ? 0 : error_set(err, errno, "cannot read '%s'", file);
    struct cursor in = buf_cursor(&content);
    if (in.left && !cursor_skip_text(&in, MAGIC FORMAT "\n")) {
        error_set(err, 0, "'%s' is not in format " FORMAT ", the one that this riegel reads", file);
        return error_hint(err, "upgrade riegel");
    }
    for (struct cursor path; cursor_get_until(&in, '\0', &path);)
        if (path.left && *path.at == '/')
            strv_add(paths, (const char *)path.at);
    return 0;
}

int hidden_remember(const struct places *places, const char *path, struct error *err)
{
    cleanup_fd int state_fd = places_make_state(places->state_dir, err);
    if (state_fd < 0)
        return -1;
    cleanup_fd int fd = fs_open(state_fd, FILE_NAME, O_WRONLY | O_CREAT | O_APPEND, 0600);
    struct stat status;
    cleanup_buf struct buf record = BUF_INIT(MEMORY_MAX_BYTES);
    if (fd >= 0 && flock(fd, LOCK_EX) == 0 && fstat(fd, &status) == 0) {
        buf_put_text(&record, status.st_size ? "" : MAGIC FORMAT "\n");
        buf_put_u8(&record, 0);
        buf_put(&record, path, strlen(path) + 1);
        if (status.st_size > MEMORY_MAX_BYTES / 2)
            errno = EFBIG;
        else if (fs_write_fd(fd, record.data, record.length) == 0)
            return 0;
    }
    return error_set(err, errno, "cannot note in '%s/" FILE_NAME "' that '%s' is hidden",
                     places->state_dir, path);
}

/* The paths that one index is asked about, in its own order. A folder ends with a slash. */
struct question {
    struct strv names;
    size_t next;
    struct map flags; /* name -> bool * */
};

static void question_free(void *value)
{
    struct question *question = value;
    strv_free(&question->names);
    map_free(&question->flags);
    free(question);
}

static bool answer(void *context, const struct git_index_entry *entry)
{
    struct question *question = context;
    for (; question->next < question->names.count; question->next++) {
        const char *name = question->names.items[question->next];
        int order = strcmp(entry->path, name);
        if (order < 0)
            return true;
        if (order == 0 || (ends_with(name, "/") && starts_with(entry->path, name)))
            *(bool *)map_get(&question->flags, name) = true;
    }
    return false;
}

/* The nearest folder above the path that has a .git, or else the workspace. */
static returns_memory char *top_of(const struct places *places, const char *path)
{
    char *folder = path_parent(path);
    while (strlen(folder) > strlen(places->workspace)) {
        cleanup_free char *git = path_join(folder, ".git");
        if (doubt_note(faccessat(AT_FDCWD, git, F_OK, AT_SYMLINK_NOFOLLOW), git) == 0)
            break;
        *strrchr(folder, '/') = '\0';
    }
    return folder;
}

void hidden_find_tracked(const struct places *places, const struct strv *paths, bool *tracked)
{
    struct map questions = { 0 };
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->items[i];
        struct stat status;
        if (!path_within(path, places->workspace) || streq(path, places->workspace) ||
            lstat(path, &status) < 0)
            continue;
        cleanup_free char *top = top_of(places, path);
        struct map_entry *entry = map_insert(&questions, top, strlen(top));
        if (!entry->value)
            entry->value = xcalloc(1, sizeof(struct question));
        struct question *question = entry->value;
        char *name = xasprintf("%s%s", path_below(path, top), S_ISDIR(status.st_mode) ? "/" : "");
        map_put(&question->flags, name, &tracked[i]);
        strv_push(&question->names, name);
    }
    MAP_FOREACH (entry, &questions) {
        struct question *question = entry->value;
        cleanup_free char *git_dir = git_layout_git_dir(entry->key);
        strv_sort(&question->names);
        if (git_dir)
            git_layout_read_index(git_dir, answer, question);
    }
    map_free_with(&questions, question_free);
}
