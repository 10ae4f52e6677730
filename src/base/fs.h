/* File operations that a hostile folder cannot steer. All return -1 (or NULL) with errno set.
 *
 * Wherever a function takes (dir_fd, path), no part of the path may be a symlink, and a relative
 * path may not leave dir_fd. An absolute path ignores dir_fd, and "" is dir_fd itself. */
#pragma once

#include "base/buf.h"

#include <fcntl.h>
#include <sys/stat.h>

/* openat2 with the given RESOLVE_ flags; adds O_CLOEXEC. Not available inside a cell. */
must_check int fs_open_how(int dir_fd, const char *path, int flags, mode_t mode, uint64_t resolve);
must_check int fs_open(int dir_fd, const char *path, int flags, mode_t mode);
/* Opens a regular file for reading; anything else gives EINVAL and never blocks. */
must_check int fs_open_regular(int dir_fd, const char *path);
/* Opens the parent folder with O_PATH, and points *name at the last name within `path`. */
must_check int fs_open_parent(int dir_fd, const char *path, const char **name);
must_check DIR *fs_open_dir(int dir_fd, const char *path);
/* The next entry other than "." and "..", with d_type always known. At the end errno is 0. */
struct dirent *fs_next_entry(DIR *dir);

/* Makes the folder and its missing parents, and returns it opened with O_PATH. */
must_check int fs_make_dirs(int dir_fd, const char *path, mode_t mode);

/* Append all there is to `out`; EFBIG if it passes the buffer's limit. */
must_check int fs_read_fd(int fd, struct buf *out);
must_check int fs_read(int dir_fd, const char *path, struct buf *out);
/* The same for a file of the user's own, whose path may hold symlinks. */
must_check int fs_read_trusted(const char *path, struct buf *out);

must_check int fs_write_fd(int fd, const void *data, size_t length);
/* Replaces the file in one step, by renaming a new one over it. Does not sync. */
must_check int fs_replace(int dir_fd, const char *path, const void *data, size_t length,
                          mode_t mode);
/* Copies the whole file into an empty one: by reflink if possible, always in bounded memory. */
must_check int fs_copy_fd(int from_fd, int to_fd);
/* Returns a sealed memory file with this content, positioned at its start. */
must_check int fs_memory_file(const char *name, const void *data, size_t length);

/* Removes a file or a whole tree of any depth, unwritable folders too. Missing is success. */
must_check int fs_remove_tree(int dir_fd, const char *path);

/* Lets this process open as many descriptors as it may. */
void fs_raise_descriptor_limit(void);

/* The magic link in /proc that stands for a descriptor of this process. */
struct fd_link {
    char path[32];
};
struct fd_link fs_fd_link(int fd);
