/* Copies the user's files and trees into the private home, as far as they have changed. */
#include "agent/agent.h"
#include "agent/document.h"
#include "agent/home.h"
#include "agent/userfile.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/random.h"
#include "base/text.h"
#include "policy/paths.h"

#include <stdio.h>

enum {
    MAX_DEPTH = 24,
    MAX_ENTRIES = 50000,
    BLOCK_BYTES = 256 << 10,
    SHORTEST_SECRET = 8,
    LONGEST_SECRET = 16 << 10,
};

struct copy {
    struct home *home;
    enum home_copy kind;
    json_t *before, *now; /* path inside -> the stamp of the host's file */
    size_t entries;
};

struct stamp {
    char text[72];
};

/* A copy keeps its size and time, so the same stamp shows that it has not been touched inside. */
static struct stamp stamp_of(const struct stat *status)
{
    struct stamp stamp;
    snprintf(stamp.text, sizeof stamp.text, "%lld %lld.%09ld %c", (long long)status->st_size,
             (long long)status->st_mtim.tv_sec, status->st_mtim.tv_nsec,
             status->st_mode & S_IXUSR ? 'x' : '-');
    return stamp;
}

static bool was_changed_inside(struct home *home, const char *path, const char *stamp)
{
    cleanup_fd int fd = fs_open(home->fd, path, O_PATH, 0);
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 && !(stamp && streq(stamp_of(&status).text, stamp));
}

static void blank_secrets(const struct agent_launch *launch, struct buf *bytes)
{
    for (size_t at = 0, length; at < bytes->length; at += length + 1) {
        char *text = (char *)bytes->data + at;
        length = strlen(text);
        cleanup_free char *blanked =
            length >= SHORTEST_SECRET ? launch->blank(launch->context, text) : NULL;
        if (blanked)
            memcpy(text, blanked, length);
    }
}

/* An old conversation may show the user's key, and so may a script. The end of each block waits
 * for the next, in case a secret lies across the two. */
static int copy_without_secrets(const struct agent_launch *launch, int from_fd, int to_fd)
{
    cleanup_buf struct buf pending = BUF_INIT(BLOCK_BYTES + LONGEST_SECRET);
    for (;;) {
        size_t kept = pending.length;
        ssize_t got =
            TEMP_FAILURE_RETRY(read(from_fd, buf_extend(&pending, BLOCK_BYTES), BLOCK_BYTES));
        if (got < 0)
            return -1;
        buf_truncate(&pending, kept + (size_t)got);
        if (got == 0)
            return fs_write_fd(to_fd, pending.data, pending.length);
        blank_secrets(launch, &pending);
        size_t ready = pending.length > LONGEST_SECRET ? pending.length - LONGEST_SECRET : 0;
        if (fs_write_fd(to_fd, pending.data, ready) < 0)
            return -1;
        buf_drop(&pending, ready);
    }
}

static int write_copy(struct home *home, int from_fd, const struct stat *status, const char *to,
                      struct error *err)
{
    cleanup_fd int dir_fd = home_make_room(home, to, err);
    if (dir_fd < 0)
        return -1;
    char temporary[24] = ".copy-";
    random_hex(temporary + 6, sizeof temporary - 6);
    cleanup_fd int fd =
        fs_open(dir_fd, temporary, O_WRONLY | O_CREAT | O_EXCL, 0600 | (status->st_mode & S_IXUSR));
    const struct timespec times[] = { status->st_atim, status->st_mtim };
    if (fd >= 0 && copy_without_secrets(home->launch, from_fd, fd) == 0 &&
        futimens(fd, times) == 0 && renameat(dir_fd, temporary, dir_fd, path_base(to)) == 0)
        return 0;
    error_set(err, errno, "cannot copy '%s' into the private home", to);
    unlinkat(dir_fd, temporary, 0);
    return -1;
}

static int copy_file(struct copy *copy, const char *from, const struct stat *status, const char *to,
                     struct error *err)
{
    struct stamp stamp = stamp_of(status);
    const char *last = member_text(copy->before, to);
    if (!last || !streq(last, stamp.text)) {
        if (copy->kind == COPY_HISTORY && was_changed_inside(copy->home, to, last))
            return 0;
        cleanup_fd int fd = fs_open_regular(AT_FDCWD, from);
        if (fd < 0)
            return 0;
        if (write_copy(copy->home, fd, status, to, err) < 0)
            return -1;
        copy->home->files_copied++;
    }
    json_object_set_new_nocheck(copy->now, to, json_string(stamp.text));
    return 0;
}

static int copy_entry(struct copy *copy, const char *from, const char *to, unsigned depth,
                      struct error *err);

/* Git folders and dotenv files hold tokens, and Codex makes `.system` itself. */
static bool is_left_out(const char *name)
{
    cleanup_json json_t *valid_utf8 = json_string(name);
    return !valid_utf8 || streq(name, ".git") || streq(name, ".system") || streq(name, ".env") ||
           starts_with(name, ".env.") || ends_with(name, ".lock");
}

static int copy_folder(struct copy *copy, const char *from, const char *to, unsigned depth,
                       struct error *err)
{
    cleanup_dir DIR *dir = depth < MAX_DEPTH ? fs_open_dir(AT_FDCWD, from) : NULL;
    for (const struct dirent *entry; dir && (entry = fs_next_entry(dir));) {
        if (is_left_out(entry->d_name))
            continue;
        cleanup_free char *inner_from = path_join(from, entry->d_name);
        cleanup_free char *inner_to = path_join(to, entry->d_name);
        if (entry->d_type == DT_LNK) {
            cleanup_free char *link = take_ptr(&inner_from);
            inner_from = userfile_resolve(copy->home->places, link);
            if (!inner_from || path_within(from, inner_from))
                continue;
        }
        if (copy_entry(copy, inner_from, inner_to, depth + 1, err) < 0)
            return -1;
    }
    return 0;
}

/* `from` holds no symlink. */
static int copy_entry(struct copy *copy, const char *from, const char *to, unsigned depth,
                      struct error *err)
{
    struct stat status;
    if (++copy->entries > MAX_ENTRIES || lstat(from, &status) < 0 ||
        path_within(from, copy->home->places->state_dir) ||
        policy_match_path(&copy->home->launch->policy->files.hide, from, 0))
        return 0;
    if (S_ISDIR(status.st_mode))
        return copy_folder(copy, from, to, depth, err);
    return S_ISREG(status.st_mode) ? copy_file(copy, from, &status, to, err) : 0;
}

static void remove_vanished(struct copy *copy)
{
    const char *path;
    json_t *stamp;
    json_object_foreach (copy->before, path, stamp) {
        if (member(copy->now, path) || was_changed_inside(copy->home, path, document_text(stamp)))
            continue;
        const char *name;
        cleanup_fd int parent_fd = fs_open_parent(copy->home->fd, path, &name);
        if (parent_fd >= 0)
            unlinkat(parent_fd, name, 0);
    }
}

int home_copy(struct home *home, const char *from, const char *to, enum home_copy kind,
              struct error *err)
{
    json_t *trees = member_made(home->ledger, "files");
    cleanup_json json_t *now = json_object();
    struct copy copy = { .home = home, .kind = kind, .before = member(trees, to), .now = now };
    cleanup_free char *real = userfile_resolve(home->places, from);
    if (real && copy_entry(&copy, real, to, 0, err) < 0)
        return -1;

    if (copy.entries > MAX_ENTRIES && home_is_news(home, from))
        say("'%s' holds more than %d files; the rest are not copied into the cell", from,
            MAX_ENTRIES);
    else if (copy.entries <= MAX_ENTRIES && kind == COPY_SETTING)
        remove_vanished(&copy);
    if (json_object_size(now))
        json_object_set(trees, to, now);
    else
        json_object_del(trees, to);
    return 0;
}
