/* Measures a cell where no control group does. */
#include "run/limits_parts.h"

#include "base/fs.h"
#include "base/text.h"

#include <ctype.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/sysinfo.h>

enum { FILE_MAX = 64 * 1024, KIB = 1024 };

/* For lines such as "Threads:\t4". A process may choose its name, but cannot put a line feed in it.
 */
static uint64_t field_of(const struct buf *text, const char *name)
{
    const char *line = strstr(buf_text(text), name);
    return line ? strtoull(line + strlen(name), NULL, 10) : 0;
}

static bool read_about(int proc_fd, const char *pid, const char *file, struct buf *text)
{
    cleanup_free char *path = xasprintf("%s/%s", pid, file);
    buf_reset(text);
    return fs_read(proc_fd, path, text) == 0;
}

pid_t census_parent(pid_t pid)
{
    cleanup_free char *folder = xasprintf("/proc/%d", pid);
    cleanup_buf struct buf status = BUF_INIT(FILE_MAX);
    return read_about(AT_FDCWD, folder, "status", &status) ? (pid_t)field_of(&status, "\nPPid:")
                                                           : -1;
}

static pid_t pid_of(const char *name)
{
    return isdigit((unsigned char)*name) ? (pid_t)strtol(name, NULL, 10) : 0;
}

pid_t census_command(const struct run *run, struct error *err)
{
    cleanup_free char *task = xasprintf("/proc/%d/task/%d", run->cell_pid, run->cell_pid);
    cleanup_buf struct buf children = BUF_INIT(FILE_MAX);
    if (read_about(AT_FDCWD, task, "children", &children) && children.length)
        return pid_of(buf_text(&children));
    /* A kernel may be built without that file. */
    cleanup_dir DIR *dir = opendir("/proc");
    for (const struct dirent *entry; dir && (entry = readdir(dir));)
        if (pid_of(entry->d_name) && census_parent(pid_of(entry->d_name)) == run->cell_pid)
            return pid_of(entry->d_name);
    return error_set(err, 0, "cannot find the command's process to put limits on it");
}

static int open_root(const struct run *run)
{
    cleanup_free char *path = xasprintf("/proc/%d/root", run->cell_pid);
    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static const char *next_process(DIR *proc)
{
    for (const struct dirent *entry; (entry = readdir(proc));)
        if (pid_of(entry->d_name) > 1)
            return entry->d_name;
    return NULL;
}

int census_over_processes(const struct run *run, uint64_t limit)
{
    struct sysinfo machine;
    if (limit < UINT16_MAX && sysinfo(&machine) == 0 && machine.procs <= limit)
        return 0;
    cleanup_fd int root_fd = open_root(run);
    cleanup_dir DIR *proc = root_fd < 0 ? NULL : fs_open_dir(root_fd, "proc");
    if (!proc)
        return -1;
    cleanup_buf struct buf status = BUF_INIT(FILE_MAX);
    uint64_t count = 0;
    for (const char *pid; count <= limit && (pid = next_process(proc));)
        if (read_about(dirfd(proc), pid, "status", &status))
            count += field_of(&status, "\nThreads:");
    return count > limit;
}

/* What files in /tmp and its like take. */
static uint64_t bytes_in_memory_folders(const struct run *run, int root_fd)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < run->plan.mount_count; i++) {
        const struct cell_mount *mount = &run->plan.mounts[i];
        if (mount->kind != CELL_TMPFS || cell_plan_covering(&run->plan, mount->target) != mount)
            continue;
        cleanup_fd int fd = fs_open(root_fd, mount->target + 1, O_PATH | O_DIRECTORY, 0);
        struct statfs status;
        if (fd >= 0 && fstatfs(fd, &status) == 0 && status.f_type == TMPFS_MAGIC)
            bytes += (status.f_blocks - status.f_bfree) * (uint64_t)status.f_bsize;
    }
    return bytes;
}

/* Shared memory may be those very files, so the larger of the two counts. The quick figures count a
 * page once for each process that has it; the careful ones cost a walk through all its pages. */
static uint64_t bytes_in_use(DIR *proc, uint64_t in_files, bool careful)
{
    cleanup_buf struct buf text = BUF_INIT(FILE_MAX);
    uint64_t own = 0;
    uint64_t shared = 0;
    rewinddir(proc);
    for (const char *pid; (pid = next_process(proc));) {
        if (careful && read_about(dirfd(proc), pid, "smaps_rollup", &text)) {
            own += field_of(&text, "\nPss_Anon:") + field_of(&text, "\nSwapPss:");
            shared += field_of(&text, "\nPss_Shmem:");
        } else if (read_about(dirfd(proc), pid, "status", &text)) {
            own += field_of(&text, "\nRssAnon:") + field_of(&text, "\nVmSwap:");
            shared += field_of(&text, "\nRssShmem:");
        }
    }
    return own * KIB + (shared * KIB > in_files ? shared * KIB : in_files);
}

int census_over_memory(const struct run *run, uint64_t limit)
{
    cleanup_fd int root_fd = open_root(run);
    cleanup_dir DIR *proc = root_fd < 0 ? NULL : fs_open_dir(root_fd, "proc");
    if (!proc)
        return -1;
    uint64_t in_files = bytes_in_memory_folders(run, root_fd);
    return bytes_in_use(proc, in_files, false) > limit &&
           bytes_in_use(proc, in_files, true) > limit;
}
