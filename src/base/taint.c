/* Remembers where cells could write. */
#include "base/taint.h"

#include "base/digest.h"
#include "base/doubt.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"

#include <limits.h>

enum { MAX_LINKS = 40, LOCK_DIGITS = 15 };

/* Folders of the state. A mark in them is a file that holds a path, and is named by its hash. Of
 * the marks at or above a path, the nearest decides. */
#define WORKSPACES "writable"
#define GRANTS "granted"
#define REVIEWED "reviewed"
/* Byte 0 of it guards all marks. A run locks one further byte for each path that it can write. */
#define LOCK_FILE "marks.lock"

static struct digest name_of(const char *path)
{
    return digest_of(path, strlen(path));
}

static char *mark_path(const char *state_dir, const char *kind, const char *name)
{
    return xasprintf("%s/%s/%s", state_dir, kind, name);
}

static bool has_mark(const char *state_dir, const char *kind, const char *name)
{
    cleanup_free char *mark = mark_path(state_dir, kind, name);
    return access(mark, F_OK) == 0;
}

/* A mark that cannot be looked for may be there. */
static bool may_have_mark(const char *state_dir, const char *kind, const char *name)
{
    cleanup_free char *mark = mark_path(state_dir, kind, name);
    return doubt_note(access(mark, F_OK), mark) == 0 ||
           (errno != ENOENT && errno != ENOTDIR && errno != EACCES);
}

static bool is_reviewed_below(const char *state_dir, const char *path, size_t marked_length)
{
    cleanup_free char *folder = xstrdup(path);
    for (; strlen(folder) > marked_length; *strrchr(folder, '/') = '\0')
        if (has_mark(state_dir, REVIEWED, name_of(folder).hex))
            return true;
    return false;
}

static enum taint recall(const char *state_dir, const char *path)
{
    cleanup_free char *folder = xstrdup(path);
    bool any_grants = may_have_mark(state_dir, GRANTS, "");
    for (char *slash; (slash = strrchr(folder, '/')); *slash = '\0') {
        struct digest name = name_of(folder);
        bool workspace = may_have_mark(state_dir, WORKSPACES, name.hex);
        if (!workspace && !(any_grants && may_have_mark(state_dir, GRANTS, name.hex)))
            continue;
        if (is_reviewed_below(state_dir, path, strlen(folder)))
            break;
        return workspace ? TAINT_WORKSPACE : TAINT_GRANT;
    }
    return TAINT_NONE;
}

static bool has_usable_workspace(const struct places *places)
{
    return !path_within(places->home, places->workspace);
}

enum taint taint_at(const struct places *places, const char *path)
{
    if (path_within(path, places->state_dir) ||
        (path_within(path, places->workspace) && has_usable_workspace(places)))
        return TAINT_NOW;
    for (size_t i = 0; i < places->writable.count; i++)
        if (path_within(path, places->writable.items[i]))
            return TAINT_NOW;
    return recall(places->state_dir, path);
}

/* Appends each place that decides where a path leads, and last that end, which need not exist.
 * Fails if there are too many links, or one cannot be read. */
static bool list_stops(const char *path, struct strv *stops)
{
    cleanup_free char *done = xstrdup("/");
    cleanup_free char *rest = xstrdup(path);
    unsigned links = 0;
    for (char *at = rest, *name; (name = strsep(&at, "/"));) {
        if (!*name)
            continue;
        cleanup_free char *next = path_clean(done, name);
        char text[PATH_MAX] = "";
        /* Whoever can write the folder above can put a link in place of the one that is left. */
        if (streq(name, ".."))
            strv_add(stops, next);
        if (readlink(next, text, sizeof text - 1) < 0) {
            if (errno == ENOMEM || errno == EIO)
                return false;
            free(done);
            done = take_ptr(&next);
            continue;
        }
        if (++links > MAX_LINKS)
            return false;
        strv_push(stops, take_ptr(&next));
        at = xasprintf("%s/%s", text, at ? at : "");
        free(rest);
        rest = at;
        if (*text == '/')
            done[1] = '\0';
    }
    strv_push(stops, take_ptr(&done));
    return true;
}

enum taint taint_on_way(const struct places *places, const char *path)
{
    cleanup_strv struct strv stops = { 0 };
    enum taint found = list_stops(path, &stops) ? TAINT_NONE : TAINT_NOW;
    for (size_t i = 0; !found && i < stops.count; i++)
        found = taint_at(places, stops.items[i]);
    return found;
}

char *taint_filter_search(const struct places *places, const char *list)
{
    cleanup_strv struct strv entries = { 0 };
    strv_split(&entries, list, ':');
    for (size_t i = entries.count; i-- > 0;)
        if (*entries.items[i] != '/' || taint_on_way(places, entries.items[i]))
            strv_remove(&entries, i);
    return strv_join(&entries, ":");
}

char *taint_advice(const char *path)
{
    cleanup_free char *word = text_shell_word(path);
    return xasprintf("once you have checked it, run: riegel policy trust %s", word);
}

static int add_mark(const char *state_dir, const char *kind, const char *path, struct error *err)
{
    struct digest name = name_of(path);
    if (has_mark(state_dir, kind, name.hex))
        return 0;
    cleanup_free char *folder = path_join(state_dir, kind);
    cleanup_fd int folder_fd = places_make_state(folder, err);
    if (folder_fd < 0)
        return -1;
    if (fs_replace(folder_fd, name.hex, path, strlen(path), 0600) < 0)
        return error_set(err, errno, "cannot write to '%s'", folder);
    return 0;
}

static int remove_mark(const char *state_dir, const char *kind, const char *path, struct error *err)
{
    cleanup_free char *mark = mark_path(state_dir, kind, name_of(path).hex);
    return unlink(mark) < 0 && errno != ENOENT ? error_set(err, errno, "cannot remove '%s'", mark)
                                               : 0;
}

static int list_marks(const char *state_dir, const char *kind, const char *below,
                      struct strv *paths, struct error *err)
{
    cleanup_free char *folder = path_join(state_dir, kind);
    cleanup_dir DIR *dir = fs_open_dir(AT_FDCWD, folder);
    if (!dir && errno == ENOENT)
        return 0;
    for (const struct dirent *entry; dir && (entry = fs_next_entry(dir));) {
        cleanup_buf struct buf path = BUF_INIT(PATH_MAX);
        if (fs_read(dirfd(dir), entry->d_name, &path) < 0 && errno != ENOENT)
            break;
        if (*buf_text(&path) == '/' && path_within(buf_text(&path), below))
            strv_add(paths, buf_text(&path));
    }
    return errno ? error_set(err, errno, "cannot read the marks in '%s'", folder) : 0;
}

int taint_list(const struct places *places, struct strv *paths, struct error *err)
{
    strv_add(paths, places->workspace);
    for (size_t i = 0; i < places->writable.count; i++)
        strv_add(paths, places->writable.items[i]);
    if (list_marks(places->state_dir, WORKSPACES, "/", paths, err) < 0)
        return -1;
    return list_marks(places->state_dir, GRANTS, "/", paths, err);
}

/* A cell that can write a folder ends the reviews of all in it. */
static int add_taint(const char *state_dir, const char *kind, const char *path, struct error *err)
{
    cleanup_strv struct strv reviewed = { 0 };
    if (add_mark(state_dir, kind, path, err) < 0 ||
        list_marks(state_dir, REVIEWED, path, &reviewed, err) < 0)
        return -1;
    for (size_t i = 0; i < reviewed.count; i++)
        if (remove_mark(state_dir, REVIEWED, reviewed.items[i], err) < 0)
            return -1;
    return 0;
}

static int open_lock(const char *state_dir, struct error *err)
{
    cleanup_fd int state_fd = places_make_state(state_dir, err);
    if (state_fd < 0)
        return -1;
    int fd = fs_open(state_fd, LOCK_FILE, O_RDWR | O_CREAT, 0600);
    return fd < 0 ? error_set(err, errno, "cannot open '%s/" LOCK_FILE "'", state_dir) : fd;
}

static off_t byte_of(const char *path)
{
    struct digest name = name_of(path);
    name.hex[LOCK_DIGITS] = '\0';
    return 1 + (off_t)strtoull(name.hex, NULL, 16);
}

static int lock_byte(int fd, off_t byte, short type, struct error *err)
{
    struct flock range = { .l_type = type, .l_start = byte, .l_len = 1 };
    return TEMP_FAILURE_RETRY(fcntl(fd, F_OFD_SETLKW, &range)) < 0
               ? error_set(err, errno, "cannot lock " LOCK_FILE)
               : 0;
}

static int claim(const struct places *places, const char *kind, const char *path, struct error *err)
{
    static int lock_fd = -1; /* stays open, since its locks must last as long as the run */
    if (lock_fd < 0 && (lock_fd = open_lock(places->state_dir, err)) < 0)
        return -1;
    if (lock_byte(lock_fd, 0, F_RDLCK, err) < 0 ||
        lock_byte(lock_fd, byte_of(path), F_RDLCK, err) < 0 ||
        add_taint(places->state_dir, kind, path, err) < 0)
        return -1;
    return lock_byte(lock_fd, 0, F_UNLCK, err);
}

int taint_note_workspace(const struct places *places, const char *path, struct error *err)
{
    return claim(places, WORKSPACES, path, err);
}

int taint_note_grants(const struct places *places, struct error *err)
{
    for (size_t i = 0; i < places->writable.count; i++)
        if (claim(places, GRANTS, places->writable.items[i], err) < 0)
            return -1;
    return 0;
}

static int check_no_run_writes(int lock_fd, const char *path, struct error *err)
{
    cleanup_free char *folder = xstrdup(path);
    for (char *slash; (slash = strrchr(folder, '/')); *slash = '\0') {
        struct flock range = { .l_type = F_WRLCK, .l_start = byte_of(folder), .l_len = 1 };
        if (fcntl(lock_fd, F_OFD_GETLK, &range) < 0)
            return error_set(err, errno, "cannot test " LOCK_FILE);
        if (range.l_type != F_UNLCK) {
            error_set(err, 0, "a run that is still going can write '%s'", folder);
            return error_hint(err, "end it ('riegel runs --all' lists it), and check once more");
        }
    }
    return 0;
}

static int lift(const char *state_dir, const char *path, struct error *err)
{
    if (remove_mark(state_dir, WORKSPACES, path, err) < 0 ||
        remove_mark(state_dir, GRANTS, path, err) < 0)
        return -1;
    return recall(state_dir, path) ? add_mark(state_dir, REVIEWED, path, err) : 0;
}

int taint_lift(const struct places *places, const char *path, struct strv *lifted,
               struct strv *kept, struct error *err)
{
    const char *state_dir = places->state_dir;
    cleanup_strv struct strv stops = { 0 };
    struct stat status;
    if (stat(path, &status) < 0 || !list_stops(path, &stops))
        return error_set(err, errno, "cannot trust '%s'", path);
    cleanup_fd int lock_fd = open_lock(state_dir, err);
    if (lock_fd < 0 || lock_byte(lock_fd, 0, F_WRLCK, err) < 0)
        return -1;
    for (size_t i = 0; i < stops.count; i++) {
        if (path_within(stops.items[i], state_dir))
            return error_set(err, 0, "'%s' is riegel's own state, which is never trusted", path);
        if (check_no_run_writes(lock_fd, stops.items[i], err) < 0)
            return -1;
    }
    const char *end = stops.items[stops.count - 1];
    for (size_t i = 0; i < stops.count; i++) {
        const char *stop = stops.items[i];
        if (!recall(state_dir, stop))
            continue;
        /* Lifting a folder that is only passed through would vouch for all else in it. */
        if (stop != end && lstat(stop, &status) == 0 && !S_ISLNK(status.st_mode)) {
            error_set(err, 0, "'%s' leads through '%s', which a cell could have written", path,
                      stop);
            return error_hint(err, "check that folder and trust it as a whole, or use '%s'", end);
        }
        if (lift(state_dir, stop, err) < 0)
            return -1;
        strv_add(lifted, stop);
    }
    if (list_marks(state_dir, WORKSPACES, end, kept, err) < 0)
        return -1;
    return list_marks(state_dir, GRANTS, end, kept, err);
}

int taint_pass_on(const struct places *places, const char *state_dir, struct error *err)
{
    static const char *const kinds[] = { WORKSPACES, GRANTS, REVIEWED };
    for (size_t kind = 0; kind < ARRAY_SIZE(kinds); kind++) {
        cleanup_strv struct strv paths = { 0 };
        if (list_marks(places->state_dir, kinds[kind], "/", &paths, err) < 0)
            return -1;
        for (size_t i = 0; i < paths.count; i++)
            if (add_mark(state_dir, kinds[kind], paths.items[i], err) < 0)
                return -1;
    }
    for (size_t i = 0; i < places->writable.count; i++)
        if (add_taint(state_dir, GRANTS, places->writable.items[i], err) < 0)
            return -1;
    if (has_usable_workspace(places) &&
        add_taint(state_dir, WORKSPACES, places->workspace, err) < 0)
        return -1;
    return add_taint(state_dir, WORKSPACES, places->state_dir, err);
}
