/* The held store during a live run. */
#include "workspace/held_live.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "workspace/held_store.h"

#include <stdio.h>
#include <sys/file.h>

#define INCOMING "incoming"

int held_make(struct held *held, struct error *err)
{
    cleanup_fd int fd = places_make_state(held->path, err);
    if (fd >= 0 && held->fd < 0 && (held->fd = fs_open(fd, "", O_RDONLY | O_DIRECTORY, 0)) < 0)
        return error_set(err, errno, "cannot open '%s'", held->path);
    return take_fd(&fd);
}

char *held_content_path(const struct held *held, const char *path)
{
    return xasprintf("%s/%s/" HELD_CONTENT, held->path, digest_of(path, strlen(path)).hex);
}

/* Comes before the first change to the host. */
static int join(struct held *held, struct timespec run_began)
{
    if (held->users_fd >= 0)
        return 0;
    cleanup_fd int users_fd = fs_open(held->fd, HELD_USERS, O_RDWR | O_CREAT, 0600);
    if (users_fd < 0 || flock(users_fd, LOCK_SH) < 0)
        return -1;
    cleanup_fd int dirty_fd = fs_open(held->fd, HELD_DIRTY, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (dirty_fd < 0 ? errno != EEXIST
                     : futimens(dirty_fd, (const struct timespec[]){ run_began, run_began }) < 0)
        return -1;
    held->users_fd = take_fd(&users_fd);
    return 0;
}

int held_leave(struct held *held, struct error *err)
{
    if (held->users_fd < 0)
        return 0;
    close_fd(&held->users_fd);
    return held_repair(held, err);
}

/* Makes sure that the host has a file at the name: its own if it had one, else an empty one. */
static int make_mount_point(struct stored *stored)
{
    cleanup_free char *parent = path_parent(stored->path);
    const char *name = path_base(stored->path);
    cleanup_fd int parent_fd =
        stored_restore_original(stored) < 0 ? -1 : fs_make_dirs(AT_FDCWD, parent, 0777);
    struct stat status;
    if (parent_fd < 0)
        return -1;
    if (fstatat(parent_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
        errno = EISDIR;
        return S_ISDIR(status.st_mode) ? -1 : 0;
    }
    stored->flags |= HELD_HAS_PLACEHOLDER;
    return stored_save(stored) < 0 ? -1 : mknodat(parent_fd, name, S_IFREG | 0644, 0);
}

/* Returns 1 if the host has a file of its own at the name, of which the store now has a copy. */
static int copy_original(struct stored *stored)
{
    cleanup_fd int fd = fs_open(AT_FDCWD, stored->path, O_PATH | O_NOFOLLOW, 0);
    if (fd < 0)
        return errno == ENOENT ? 0 : -1;
    unlinkat(stored->fd, INCOMING, 0);
    if (held_copy(fd, stored->fd, INCOMING) < 0 ||
        renameat(stored->fd, INCOMING, stored->fd, HELD_ORIGINAL) < 0)
        return -1;
    return 1;
}

static int resume_deletion(struct stored *stored)
{
    const char *name;
    cleanup_fd int parent_fd = fs_open_parent(AT_FDCWD, stored->path, &name);
    cleanup_fd int original_fd = stored_open_original(stored);
    /* A file that the user has changed since is not the one that was deleted. */
    if (parent_fd < 0 || !streq(held_fingerprint(original_fd).hex, stored->base.hex))
        return 0;
    int copied = copy_original(stored);
    return copied <= 0 ? copied : unlinkat(parent_fd, name, 0);
}

int held_resume(struct held *held, struct timespec run_began, struct strv *paths, struct error *err)
{
    HELD_LOCK(held);
    cleanup_strv struct strv all = { 0 };
    if (stored_list(held, &all, err) < 0)
        return -1;
    if (all.count && join(held, run_began) < 0)
        return error_set(err, errno, "cannot use '%s'", held->path);
    /* In the order of paths, a deleted symlink goes before a folder takes its place. */
    for (size_t i = 0; i < all.count; i++) {
        STORED(stored);
        if (stored_find(held, all.items[i], &stored, err) < 0)
            return -1;
        bool deleted = stored.flags & HELD_IS_DELETED;
        if (!stored_has_project(&stored))
            continue;
        if ((deleted ? resume_deletion(&stored) : make_mount_point(&stored)) < 0)
            say("the cell will not see the held change to '%s': %s", stored.path, strerror(errno));
        else if (!deleted)
            strv_add(paths, stored.path);
    }
    return 0;
}

static size_t count_entries(const struct held *held)
{
    cleanup_dir DIR *dir = fs_open_dir(held->fd, "");
    size_t count = 0;
    for (const struct dirent *entry; dir && (entry = fs_next_entry(dir));)
        count += entry->d_type == DT_DIR;
    return count;
}

/* Finds the entry or starts a new one, which is not yet saved. Returns whether it has content. */
static int open_entry(struct held *held, const struct held_name *name, struct stored *stored,
                      struct error *err)
{
    int found = stored_find(held, name->path, stored, err);
    if (found < 0)
        return -1;
    if (!found && count_entries(held) >= HELD_MAX_NAMES) {
        error_set(err, 0, "%d names are held already, which is the limit", HELD_MAX_NAMES);
        err->code = EDQUOT;
        return error_hint(err, "the user can make room with `riegel apply` or `riegel discard`");
    }
    if (join(held, name->run_began) < 0 || (!found && stored_begin(held, stored) < 0))
        return error_set(err, errno, "cannot write to '%s'", held->path);
    if (!found) {
        cleanup_fd int original_fd = stored_open_original(stored);
        stored->base = held_fingerprint(original_fd);
    }
    text_copy(stored->why, sizeof stored->why, name->why);
    text_copy(stored->run, sizeof stored->run, name->run);
    stored->depth = name->depth;
    stored->flags &= ~(uint32_t)(HELD_IS_QUIET | HELD_IS_TRANSIENT);
    stored->flags |=
        (name->quiet ? HELD_IS_QUIET : 0U) | (name->transient ? HELD_IS_TRANSIENT : 0U);
    unlinkat(stored->fd, INCOMING, 0);
    return found && !(stored->flags & HELD_IS_DELETED);
}

/* `made` is the result of making INCOMING, or 1 if the content stays. */
static int commit(struct stored *stored, int made, struct error *err)
{
    stored->flags &= ~(uint32_t)HELD_IS_DELETED;
    if (made < 0 || (made == 0 && renameat(stored->fd, INCOMING, stored->fd, HELD_CONTENT) < 0) ||
        stored_save(stored) < 0 || make_mount_point(stored) < 0)
        return error_set(err, errno, "cannot hold '%s'", stored->path);
    return 0;
}

int held_keep(struct held *held, const struct held_name *name, struct error *err)
{
    HELD_LOCK(held);
    STORED(stored);
    int has_content = open_entry(held, name, &stored, err);
    if (has_content != 0)
        return has_content < 0 ? -1 : commit(&stored, 1, err);
    cleanup_fd int fd = fs_open(AT_FDCWD, name->path, O_PATH | O_NOFOLLOW, 0);
    if (fd >= 0)
        return commit(&stored, held_copy(fd, stored.fd, INCOMING), err);
    return commit(&stored, errno == ENOENT ? mknodat(stored.fd, INCOMING, S_IFREG | 0600, 0) : -1,
                  err);
}

int held_put_file(struct held *held, const struct held_name *name, int fd, struct error *err)
{
    HELD_LOCK(held);
    STORED(stored);
    if (open_entry(held, name, &stored, err) < 0)
        return -1;
    return commit(&stored, held_copy(fd, stored.fd, INCOMING), err);
}

int held_put_symlink(struct held *held, const struct held_name *name, const char *text,
                     struct error *err)
{
    HELD_LOCK(held);
    STORED(stored);
    if (open_entry(held, name, &stored, err) < 0)
        return -1;
    return commit(&stored, symlinkat(text, stored.fd, INCOMING), err);
}

int held_delete(struct held *held, const struct held_name *name, struct error *err)
{
    HELD_LOCK(held);
    STORED(stored);
    if (open_entry(held, name, &stored, err) < 0)
        return -1;
    int copied = stored_remove_placeholder(&stored, NULL) < 0 ? -1 : copy_original(&stored);
    stored.flags |= HELD_IS_DELETED | HELD_IS_JOURNALED;
    if (copied < 0 || (copied ? stored_save(&stored) : stored_erase(held, &stored)) < 0)
        return error_set(err, errno, "cannot hold the deletion of '%s'", name->path);
    return 0;
}
