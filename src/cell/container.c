/* Starts a cell's first process within a container.
 *
 * The cell's user and pid namespaces lie within the container's. Its mount namespace starts as a
 * copy of the host's, as a native cell's does, so the engine is told no path that a cell could
 * have changed. */
#include "cell/container.h"

#include "base/channel.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/random.h"
#include "base/text.h"
#include "cell/control.h"
#include "cell/entry.h"
#include "cell/first.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>

enum { STALE_SECONDS = 3600, FDINFO_MAX = 4096 };

/* Those of launches that were killed. */
static void remove_stale(int folder_fd)
{
    cleanup_dir DIR *dir = fs_open_dir(folder_fd, "");
    struct stat status;
    for (const struct dirent *entry; dir && (entry = fs_next_entry(dir));)
        if (fstatat(folder_fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            status.st_mtime + STALE_SECONDS < time(NULL))
            unlinkat(folder_fd, entry->d_name, 0);
}

int container_listen(struct container *container, const struct places *places, struct error *err)
{
    *container = (struct container){ .listener_fd = -1, .lifeline_fd = -1, .user_fd = -1 };
    random_hex(container->token, sizeof container->token);
    container->entry_path = places_own_file("riegel-entry", err);
    cleanup_free char *folder = path_join(places->state_dir, "containers");
    cleanup_fd int folder_fd = container->entry_path ? places_make_state(folder, err) : -1;
    if (folder_fd < 0)
        return -1;
    remove_stale(folder_fd);

    /* The folder's own path may be too long for an address. */
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof address.sun_path, "%s/%s", fs_fd_link(folder_fd).path,
             container->token);
    container->socket_path = path_join(folder, container->token);
    int fd = container->listener_fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, 1) < 0)
        return error_set(err, errno, "cannot listen at '%s'", container->socket_path);
    return 0;
}

static bool is_same_file(int dir_fd, const char *path, const char *other_path)
{
    struct stat one;
    struct stat other;
    return fstatat(dir_fd, path, &one, 0) == 0 && stat(other_path, &other) == 0 &&
           one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

static bool has_only_our_groups(int fd)
{
    cleanup_free gid_t *groups = xcalloc(NGROUPS_MAX, sizeof *groups);
    socklen_t size = NGROUPS_MAX * sizeof *groups;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
        return false;
    for (size_t i = 0; i < size / sizeof *groups; i++)
        if (groups[i] != getegid() && !group_member(groups[i]))
            return false;
    return true;
}

/* The peer is about to be given the host's files. Returns its folder in /proc. */
static int open_peer(const struct container *container, struct error *err)
{
    struct ucred peer;
    int fd = container->lifeline_fd;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer }) < 0)
        return error_set(err, errno, "cannot tell who the container runs as");
    if (peer.uid != geteuid() || peer.gid != getegid() || !has_only_our_groups(fd)) {
        error_set(err, 0, "the container runs as %u:%u, not as you with your groups", peer.uid,
                  peer.gid);
        return error_hint(err, "look for a setting of the engine that maps users or adds groups");
    }
    cleanup_free char *path = xasprintf("/proc/%d", peer.pid);
    cleanup_fd int process_fd = fs_open(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0);
    if (process_fd < 0 || !is_same_file(process_fd, "exe", container->entry_path)) {
        error_set(err, 0, "the program that answered from the container is not riegel's own");
        return error_hint(err, "the engine must run on this machine, and riegel must be able to "
                               "see its processes");
    }
    return take_fd(&process_fd);
}

static int make_namespaces(int user_fd, struct error *err)
{
    uid_t uid = geteuid();
    gid_t gid = getegid();
    if (user_fd >= 0 && setns(user_fd, CLONE_NEWUSER) < 0)
        return error_set(err, errno, "cannot join the container's user namespace");
    uid_t outer_uid = geteuid();
    gid_t outer_gid = getegid();
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0)
        return error_set(err, errno, "cannot make the cell's user and mount namespaces");
    return cell_map_identity_from(uid, gid, outer_uid, outer_gid, err);
}

static int send_start(int lifeline_fd, const char *program, int control_fd, struct error *err)
{
    cleanup_fd int user_fd = open("/proc/self/ns/user", O_RDONLY | O_CLOEXEC);
    cleanup_fd int mount_fd = user_fd < 0 ? -1 : open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
    const int fds[ENTRY_FDS] = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO,
                                 control_fd,   user_fd,       mount_fd };
    cleanup_buf struct buf body = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_string(&body, program);
    entry_put_limits(&body);
    if (mount_fd < 0 || channel_send_fds(lifeline_fd, ENTRY_START, &body, fds, ENTRY_FDS) < 0)
        return error_set(err, errno, "cannot hand the cell's namespaces to the container");
    return 0;
}

/* From a child, since making a namespace means entering it. Takes control_fd. */
static int hand_over(int lifeline_fd, int user_fd, int control_fd, struct error *err)
{
    cleanup_fd int fd = control_fd;
    cleanup_free char *program = places_own_file("riegel-cell", err);
    if (!program)
        return -1;
    pid_t pid = fork();
    if (pid < 0)
        return error_set(err, errno, "cannot make the cell's namespaces");
    if (pid == 0) {
        if (make_namespaces(user_fd, err) < 0 || send_start(lifeline_fd, program, fd, err) < 0)
            first_give_up(fd, err);
        _exit(0);
    }
    (void)TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    return 0;
}

static pid_t pid_behind(int pid_fd)
{
    cleanup_free char *path = xasprintf("/proc/self/fdinfo/%d", pid_fd);
    cleanup_buf struct buf text = BUF_INIT(FDINFO_MAX);
    const char *line = fs_read_trusted(path, &text) < 0 ? NULL : strstr(buf_text(&text), "\nPid:");
    return line ? (pid_t)strtol(line + strlen("\nPid:"), NULL, 10) : -1;
}

static void stop_listening(struct container *container)
{
    close_fd(&container->listener_fd);
    cleanup_free char *path = take_ptr(&container->socket_path);
    if (path)
        unlink(path);
}

int container_accept(struct container *container, struct error *err)
{
    container->lifeline_fd = accept4(container->listener_fd, NULL, NULL, SOCK_CLOEXEC);
    if (container->lifeline_fd < 0)
        return error_set(err, errno, "cannot hear from the container");
    stop_listening(container);
    cleanup_fd int process_fd = open_peer(container, err);
    if (process_fd < 0)
        return -1;
    /* A rootless engine has a user namespace of its own, in which the user is root. */
    if (!is_same_file(process_fd, "ns/user", "/proc/self/ns/user") &&
        (container->user_fd = openat(process_fd, "ns/user", O_RDONLY | O_CLOEXEC)) < 0)
        return error_set(err, errno, "cannot open the container's user namespace");
    return 0;
}

int container_launch(struct container *container, struct cell *cell, struct error *err)
{
    int ends[2];
    if (channel_pair(ends, err) < 0)
        return -1;
    cleanup_fd int control_fd = ends[0];
    if (hand_over(container->lifeline_fd, container->user_fd, ends[1], err) < 0)
        return -1;

    cleanup_message struct message answer;
    bool answered = channel_receive(control_fd, &answer) > 0;
    if (answered && answer.type == CONTROL_FAILED)
        return error_unpack(err, &answer.body);
    bool started = answered && answer.type == CONTROL_STARTED && answer.fd_count == 2;
    pid_t pid = started ? pid_behind(answer.fds[0]) : -1;
    if (pid <= 0)
        return error_set(err, 0, "the container ended before the cell could start");
    *cell = (struct cell){ pid, take_fd(&answer.fds[0]), take_fd(&control_fd) };
    return take_fd(&answer.fds[1]);
}

void container_close(struct container *container)
{
    stop_listening(container);
    close_fd(&container->lifeline_fd);
    close_fd(&container->user_fd);
    free(take_ptr(&container->entry_path));
}
