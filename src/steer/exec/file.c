/* Finds the file that an exec names. */
#include "steer/exec/file.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "trap/resolve.h"

#include <sys/statvfs.h>

enum { MAX_KNOWN = 256 };

struct known_file {
    struct stat status;
    struct exec_file file;
};

int exec_real_path(int fd, char path[PATH_MAX])
{
    ssize_t length = readlink(fs_fd_link(fd).path, path, PATH_MAX - 1);
    path[length < 0 ? 0 : length] = '\0';
    return length < 0 ? -1 : 0;
}

bool exec_names_descriptor(const char *path)
{
    return !path[0] || starts_with(path, "/proc/") || starts_with(path, "/dev/fd/");
}

static void read_first_line(int path_fd, struct exec_file *file)
{
    char line[sizeof file->interpreter] = "";
    file->interpreter[0] = file->interpreter_arg[0] = '\0';
    cleanup_fd int fd = open(fs_fd_link(path_fd).path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 || read(fd, line, sizeof line - 1) < 2 || !starts_with(line, "#!"))
        return;
    size_t length = strcspn(line, "\n");
    while (line[length - 1] == ' ' || line[length - 1] == '\t')
        length--;
    line[length] = '\0';
    char *name = line + 2 + strspn(line + 2, " \t");
    char *end = name + strcspn(name, " \t");
    text_copy(file->interpreter_arg, sizeof file->interpreter_arg, end + strspn(end, " \t"));
    *end = '\0';
    text_copy(file->interpreter, sizeof file->interpreter, name);
}

/* A live workspace is mounted read-only too, and written through the broker. */
static bool is_out_of_reach(int fd, const char *real_path, const char *workspace)
{
    struct statvfs mount;
    return real_path[0] && !path_within(real_path, workspace) && fstatvfs(fd, &mount) == 0 &&
           (mount.f_flag & ST_RDONLY);
}

static bool is_link_out_of_reach(const struct trap *trap, int dir_fd, const char *path,
                                 const char *workspace)
{
    if (exec_names_descriptor(path))
        return true;
    cleanup_fd int fd = resolve_path(trap, dir_fd, path, false);
    char real_path[PATH_MAX];
    return fd >= 0 && exec_real_path(fd, real_path) == 0 &&
           is_out_of_reach(fd, real_path, workspace);
}

static int examine(const char *workspace, const struct trap *trap, int dir_fd, const char *path,
                   uint64_t flags, struct known_file *found)
{
    cleanup_fd int fd = !path[0] && (flags & AT_EMPTY_PATH)
                            ? resolve_start(trap, dir_fd)
                            : resolve_path(trap, dir_fd, path, !(flags & AT_SYMLINK_NOFOLLOW));
    if (fd < 0 || fstat(fd, &found->status) < 0)
        return -1;
    errno = S_ISLNK(found->status.st_mode) ? ELOOP : EACCES;
    if (!S_ISREG(found->status.st_mode) || access(fs_fd_link(fd).path, X_OK) < 0)
        return -1;
    struct exec_file *file = &found->file;
    file->installed = exec_real_path(fd, file->real_path) == 0 &&
                      is_out_of_reach(fd, file->real_path, workspace) &&
                      is_link_out_of_reach(trap, dir_fd, path, workspace);
    read_first_line(fd, file);
    return 0;
}

/* Such a path means the same to every process of the cell, and only the host can change it. */
static bool is_system_path(const char *path)
{
    return (starts_with(path, "/usr/") || starts_with(path, "/bin/")) && !strstr(path, "/../");
}

static bool is_unchanged(const char *path, const struct stat *old)
{
    struct stat now;
    return stat(path, &now) == 0 && now.st_dev == old->st_dev && now.st_ino == old->st_ino &&
           now.st_ctim.tv_sec == old->st_ctim.tv_sec && now.st_ctim.tv_nsec == old->st_ctim.tv_nsec;
}

int exec_file_find(struct exec_files *files, const struct trap *trap, int dir_fd, const char *path,
                   uint64_t flags, struct exec_file *file)
{
    bool may_keep = flags == 0 && is_system_path(path);
    const struct known_file *known = may_keep ? map_get(&files->known, path) : NULL;
    if (known && is_unchanged(path, &known->status)) {
        *file = known->file;
        return 0;
    }
    cleanup_free struct known_file *found = xmalloc(sizeof *found);
    if (examine(files->workspace, trap, dir_fd, path, flags, found) < 0)
        return -1;
    *file = found->file;
    if (may_keep && file->installed) {
        free(map_remove(&files->known, path));
        if (files->known.count == MAX_KNOWN)
            map_free_with(&files->known, free);
        map_put(&files->known, path, take_ptr(&found));
    }
    return 0;
}
