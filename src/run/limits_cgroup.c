/* Holds limits with control groups, of either version, below the ones that riegel is in. */
#include "run/limits_parts.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"

#include <inttypes.h>
#include <linux/magic.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/statfs.h>
#include <time.h>

#define MOUNT "/sys/fs/cgroup"
#define PREFIX "riegel-"

enum {
    FILE_MAX = 1 << 20,
    STALE_SECONDS = 60,
    MAX_ANCESTORS = 4,
    MIN_QUOTA_US = 1000,
    EXIT_MS = 1000
};

/* Indexed by version. A quota is for the default period, of 100 ms. */
static const struct {
    const char *name, *file[3];
} controllers[LIMIT_KINDS] = {
    [LIMIT_MEMORY] = { "memory", { NULL, "memory.limit_in_bytes", "memory.max" } },
    [LIMIT_CPUS] = { "cpu", { NULL, "cpu.cfs_quota_us", "cpu.max" } },
    [LIMIT_PROCESSES] = { "pids", { NULL, "pids.max", "pids.max" } },
};

static void read_words(const char *folder, const char *file, struct strv *words)
{
    cleanup_free char *path = path_join(folder, file);
    cleanup_buf struct buf text = BUF_INIT(FILE_MAX);
    if (fs_read_trusted(path, &text) < 0)
        return;
    cleanup_free char *copy = buf_take_text(&text);
    char *rest = copy;
    for (const char *word; (word = strsep(&rest, " \n"));)
        if (*word)
            strv_add(words, word);
}

static bool lists(const char *folder, const char *file, const char *word)
{
    cleanup_strv struct strv words = { 0 };
    read_words(folder, file, &words);
    return strv_contains(&words, word);
}

static bool has_counted(const char *folder, const char *file, const char *counter)
{
    cleanup_strv struct strv words = { 0 };
    read_words(folder, file, &words);
    for (size_t i = 0; i + 1 < words.count; i++)
        if (streq(words.items[i], counter))
            return !streq(words.items[i + 1], "0");
    return false;
}

static printf_like(3, 4) bool put(const char *folder, const char *file, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    cleanup_free char *text = xvasprintf(format, args);
    va_end(args);
    cleanup_free char *path = path_join(folder, file);
    cleanup_fd int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && fs_write_fd(fd, text, strlen(text)) == 0;
}

static bool is_ours(pid_t pid)
{
    for (int i = 0; i < MAX_ANCESTORS && pid > 0 && pid != getpid(); i++)
        pid = census_parent(pid);
    return pid == getpid();
}

/* In version 2 a group that has processes cannot pass a controller on, so they must all move down.
 * That is ours to do only if they are all ours. */
static bool can_pass_on(const char *folder, const char *controller)
{
    if (lists(folder, "cgroup.subtree_control", controller))
        return true;
    cleanup_strv struct strv pids = { 0 };
    read_words(folder, "cgroup.procs", &pids);
    for (size_t i = 0; i < pids.count; i++)
        if (!is_ours((pid_t)strtol(pids.items[i], NULL, 10)))
            return false;
    return lists(folder, "cgroup.controllers", controller);
}

/* A container may show a group other than the one that /proc names. */
static bool is_usable(const char *folder, int version, const char *controller)
{
    struct statfs status;
    cleanup_free char *self = xasprintf("%d", getpid());
    return statfs(folder, &status) == 0 &&
           status.f_type == (version == 1 ? CGROUP_SUPER_MAGIC : CGROUP2_SUPER_MAGIC) &&
           access(folder, W_OK) == 0 && lists(folder, "cgroup.procs", self) &&
           (version == 1 || can_pass_on(folder, controller));
}

/* Returns the version, and the folder of the group that riegel is in; or 0. */
static int find_own(const char *controller, char **folder)
{
    cleanup_buf struct buf table = BUF_INIT(FILE_MAX);
    if (fs_read_trusted("/proc/self/cgroup", &table) < 0)
        return 0;
    struct cursor in = buf_cursor(&table);
    for (struct cursor id, names, path; cursor_get_until(&in, ':', &id) &&
                                        cursor_get_until(&in, ':', &names) &&
                                        cursor_get_until(&in, '\n', &path);) {
        cleanup_free char *list = xasprintf(",%.*s,", (int)names.left, (const char *)names.at);
        cleanup_free char *wanted = xasprintf(",%s,", controller);
        int version = names.left ? 1 : 2;
        cleanup_free char *own =
            xasprintf(MOUNT "%s%s%.*s", version == 1 ? "/" : "", version == 1 ? controller : "",
                      (int)path.left, (const char *)path.at);
        if ((version == 2 || strstr(list, wanted)) && is_usable(own, version, controller)) {
            *folder = take_ptr(&own);
            return version;
        }
    }
    return 0;
}

int cgroup_version_for(enum limit_kind kind)
{
    cleanup_free char *folder = NULL;
    return controllers[kind].name ? find_own(controllers[kind].name, &folder) : 0;
}

/* Those of runs that were killed. The kernel refuses to remove a group that is in use. */
static void remove_stale(const char *folder)
{
    cleanup_dir DIR *dir = opendir(folder);
    struct stat status;
    for (const struct dirent *entry; dir && (entry = readdir(dir));)
        if (starts_with(entry->d_name, PREFIX) &&
            fstatat(dirfd(dir), entry->d_name, &status, 0) == 0 &&
            status.st_mtime + STALE_SECONDS < time(NULL))
            unlinkat(dirfd(dir), entry->d_name, AT_REMOVEDIR);
}

static void move_all(const char *from, const char *to)
{
    cleanup_strv struct strv pids = { 0 };
    read_words(from, "cgroup.procs", &pids);
    for (size_t i = 0; i < pids.count; i++)
        put(to, "cgroup.procs", "%s", pids.items[i]);
}

static bool pass_on(struct cgroup *group, const char *folder, const char *controller)
{
    if (lists(folder, "cgroup.subtree_control", controller))
        return true;
    group->refuge = xasprintf("%s.supervisor", group->path);
    if (mkdir(group->refuge, 0755) < 0 && errno != EEXIST)
        return false;
    move_all(folder, group->refuge);
    return put(folder, "cgroup.subtree_control", "+%s", controller);
}

static bool set_limit(const struct cgroup *group, enum limit_kind kind, uint64_t value)
{
    if (kind == LIMIT_CPUS)
        value = value * 100 < MIN_QUOTA_US ? MIN_QUOTA_US : value * 100;
    if (!put(group->path, controllers[kind].file[group->version], "%" PRIu64, value))
        return false;
    /* These are missing where swap is not counted. */
    if (kind == LIMIT_MEMORY && group->version == 1)
        put(group->path, "memory.memsw.limit_in_bytes", "%" PRIu64, value);
    else if (kind == LIMIT_MEMORY)
        put(group->path, "memory.swap.max", "0");
    return true;
}

void cgroup_find(struct cgroup *group, enum limit_kind kind, const char *name)
{
    cleanup_free char *folder = NULL;
    group->version = find_own(controllers[kind].name, &folder);
    if (!group->version)
        return;
    remove_stale(folder);
    group->path = xasprintf("%s/" PREFIX "%s", folder, name);
}

void cgroup_confine(struct cgroup *group, enum limit_kind kind, uint64_t value, pid_t pid)
{
    if (!group->version)
        return;
    cleanup_free char *folder = path_parent(group->path);
    /* The kernel keeps a group's time, for remove_stale, only once it has been set. */
    if ((group->version == 2 && !pass_on(group, folder, controllers[kind].name)) ||
        (mkdir(group->path, 0755) < 0 && errno != EEXIST) ||
        utimensat(AT_FDCWD, group->path, NULL, 0) < 0 || !set_limit(group, kind, value) ||
        !put(group->path, "cgroup.procs", "%d", pid))
        group->version = 0;
}

int cgroup_watch_memory(const struct cgroup *group)
{
    cleanup_free char *path =
        path_join(group->path, group->version == 1 ? "memory.oom_control" : "memory.events");
    if (group->version == 2) {
        cleanup_fd int fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
        return fd < 0 || inotify_add_watch(fd, path, IN_MODIFY) < 0 ? -1 : take_fd(&fd);
    }
    cleanup_fd int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    cleanup_fd int control_fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || control_fd < 0 ||
        !put(group->path, "cgroup.event_control", "%d %d", fd, control_fd))
        return -1;
    return take_fd(&fd);
}

bool cgroup_ran_out_of_memory(const struct cgroup *group, int watch_fd)
{
    char notices[256];
    bool notified = false;
    while (watch_fd >= 0 && read(watch_fd, notices, sizeof notices) > 0)
        notified = true;
    if (group->version == 1)
        return notified || has_counted(group->path, "memory.oom_control", "oom_kill");
    return has_counted(group->path, "memory.events", "oom");
}

bool cgroup_refused_a_fork(const struct cgroup *group)
{
    return has_counted(group->path, "pids.events", "max");
}

/* A process that is exiting can no longer be moved, and keeps its group busy for a moment. */
static void remove_group(const char *path)
{
    for (int waited_ms = 0; rmdir(path) < 0 && errno == EBUSY && waited_ms < EXIT_MS; waited_ms++)
        usleep(1000);
}

void cgroup_remove(struct cgroup groups[LIMIT_KINDS])
{
    for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++) {
        cleanup_free char *folder = groups[kind].path ? path_parent(groups[kind].path) : NULL;
        if (folder)
            remove_group(groups[kind].path);
        if (groups[kind].refuge)
            put(folder, "cgroup.subtree_control", "-%s", controllers[kind].name);
    }
    for (struct cgroup *group = groups; group < groups + LIMIT_KINDS; group++) {
        if (group->refuge) {
            cleanup_free char *folder = path_parent(group->refuge);
            move_all(group->refuge, folder);
            remove_group(group->refuge);
        }
        free(group->path);
        free(group->refuge);
        *group = (struct cgroup){ 0 };
    }
}
