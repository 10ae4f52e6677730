/* The private home's ledger, and the settings that are merged into the home. */
#include "agent/home.h"

#include "agent/agent.h"
#include "agent/document.h"
#include "base/digest.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/strv.h"

#include <stdio.h>
#include <sys/file.h>

enum { INSIDE_MAX_BYTES = 16 << 20 };

static int open_or_make(int dir_fd, const char *name)
{
    int fd = fs_open(dir_fd, name, O_PATH | O_DIRECTORY, 0);
    if (fd < 0) {
        if (errno != ENOENT)
            unlinkat(dir_fd, name, 0);
        if (mkdirat(dir_fd, name, 0700) < 0 && errno != EEXIST)
            return -1;
        fd = fs_open(dir_fd, name, O_PATH | O_DIRECTORY, 0);
    }
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && (status.st_mode & S_IRWXU) != S_IRWXU)
        chmod(fs_fd_link(fd).path, S_IRWXU);
    return fd;
}

int home_make_folder(struct home *home, const char *path, struct error *err)
{
    cleanup_strv struct strv names = { 0 };
    strv_split(&names, path, '/');
    cleanup_fd int fd = fcntl(home->fd, F_DUPFD_CLOEXEC, 0);
    for (size_t i = 0; fd >= 0 && i < names.count; i++) {
        cleanup_fd int parent_fd = take_fd(&fd);
        fd = open_or_make(parent_fd, names.items[i]);
    }
    if (fd >= 0)
        return take_fd(&fd);
    return error_set(err, errno, "cannot make '%s' in the private home", path);
}

int home_make_room(struct home *home, const char *path, struct error *err)
{
    cleanup_free char *parent = path_parent(path);
    cleanup_fd int fd = home_make_folder(home, parent, err);
    struct stat status;
    if (fd >= 0 && fstatat(fd, path_base(path), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISDIR(status.st_mode) && fs_remove_tree(fd, path_base(path)) < 0)
        return error_set(err, errno, "cannot replace '%s' in the private home", path);
    return take_fd(&fd);
}

static int write_inside(struct home *home, const char *path, const char *text, struct error *err)
{
    cleanup_fd int fd = home_make_room(home, path, err);
    if (fd < 0)
        return -1;
    if (fs_replace(fd, path_base(path), text, strlen(text), 0600) < 0)
        return error_set(err, errno, "cannot write '%s' in the private home", path);
    return 0;
}

/* NULL for a file that is missing or cannot be understood. */
static json_t *read_document(int dir_fd, const char *path, size_t limit)
{
    cleanup_buf struct buf text = BUF_INIT(limit);
    struct error ignored;
    if (fs_read(dir_fd, path, &text) < 0 || text.length == 0)
        return NULL;
    return document_parse(path, buf_cursor(&text), &ignored);
}

static int lock_ledger(struct home *home, struct error *err)
{
    cleanup_free char *folder = path_join(home->places->repository_state, "agents");
    cleanup_fd int fd = places_make_state(folder, err);
    if (fd < 0)
        return -1;
    home->ledger_dir_fd = openat(fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (home->ledger_dir_fd < 0 || TEMP_FAILURE_RETRY(flock(home->ledger_dir_fd, LOCK_EX)) < 0)
        return error_set(err, errno, "cannot lock '%s'", folder);
    return 0;
}

int home_open(struct home *home, const struct agent_launch *launch, const char *folder,
              struct error *err)
{
    home->launch = launch;
    home->fd = launch->home_fd;
    home->places = launch->places;
    if (lock_ledger(home, err) < 0)
        return -1;
    home->ledger_name = xasprintf("%s.json", launch->command->items[0]);
    home->ledger_as_read =
        read_document(home->ledger_dir_fd, home->ledger_name, DOCUMENT_MAX_BYTES);
    json_int_t format = json_integer_value(member(home->ledger_as_read, "format"));
    if (format > HOME_LEDGER_FORMAT) {
        error_set(err, 0, "'%s/agents/%s' has format %lld, which is newer than this riegel",
                  home->places->repository_state, home->ledger_name, format);
        return error_hint(err, "upgrade riegel");
    }

    cleanup_free char *marker = path_join(folder, ".filled-by-riegel");
    cleanup_fd int marker_fd = fs_open(home->fd, marker, O_PATH, 0);
    if (marker_fd >= 0 && format == HOME_LEDGER_FORMAT) {
        home->ledger = json_deep_copy(home->ledger_as_read);
        return 0;
    }
    /* In this order, so that a launch that dies here leaves no stale ledger behind. */
    json_decref(take_ptr(&home->ledger_as_read));
    home->ledger = json_pack("{si}", "format", HOME_LEDGER_FORMAT);
    unlinkat(home->ledger_dir_fd, home->ledger_name, 0);
    return write_inside(home, marker, "", err);
}

int home_save_ledger(struct home *home, struct error *err)
{
    if (json_equal(home->ledger, home->ledger_as_read))
        return 0;
    cleanup_free char *text = document_format(home->ledger_name, home->ledger);
    if (fs_replace(home->ledger_dir_fd, home->ledger_name, text, strlen(text), 0600) < 0)
        return error_set(err, errno, "cannot write in '%s'", home->places->repository_state);
    return 0;
}

void home_close(struct home *home)
{
    close_fd(&home->ledger_dir_fd);
    free(home->ledger_name);
    json_decref(home->ledger);
    json_decref(home->ledger_as_read);
}

/* Worktrees share a home, and each launch brings only its own entry of such a table. */
static void keep_other_projects(json_t *now, json_t *before)
{
    static const char *const tables[] = { "projects", "locations" };
    for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
        if (json_object_size(member(before, tables[i])))
            json_object_update_missing(member_made(now, tables[i]), member(before, tables[i]));
}

/* What cannot be read may be the user's own edit with a slip in it, so it is kept. */
static void set_aside(struct home *home, const char *path)
{
    const char *name;
    cleanup_fd int parent_fd = fs_open_parent(home->fd, path, &name);
    cleanup_free char *new_name = xasprintf("%s.broken", path_base(path));
    if (parent_fd >= 0)
        renameat(parent_fd, name, parent_fd, new_name);
}

int home_settle(struct home *home, const char *path, json_t *from_host,
                void (*adjust)(void *context, json_t *document), void *context, struct error *err)
{
    json_t *copies = member_made(home->ledger, "settings");
    json_t *before = member(copies, path);
    json_t *now = from_host ? json_deep_copy(from_host) : json_object();
    keep_other_projects(now, before);

    cleanup_json json_t *inside = read_document(home->fd, path, INSIDE_MAX_BYTES);
    cleanup_json json_t *document = inside ? json_deep_copy(inside) : json_object();
    document_apply_changes(document, inside ? before : NULL, now);
    json_object_set_new(copies, path, now);
    if (adjust)
        adjust(context, document);

    if (json_equal(document, inside))
        return 0;
    if (!inside)
        set_aside(home, path);
    if (json_object_size(document) == 0) {
        /* Some agents take an empty object for a broken file. */
        const char *name;
        cleanup_fd int parent_fd = fs_open_parent(home->fd, path, &name);
        if (parent_fd >= 0)
            unlinkat(parent_fd, name, 0);
        return 0;
    }
    cleanup_free char *text = document_format(path, document);
    return write_inside(home, path, text, err);
}

bool home_is_news(struct home *home, const char *text)
{
    struct digest digest = digest_of(text, strlen(text));
    if (document_lists(member(home->ledger, "said"), digest.hex))
        return false;
    document_append(home->ledger, "said", json_string(digest.hex));
    return true;
}
