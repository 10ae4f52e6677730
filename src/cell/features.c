/* Tries each kernel feature that a cell needs. */
#include "cell/features.h"

#include "base/channel.h"
#include "base/fs.h"
#include "base/landlock.h"
#include "cell/confine.h"
#include "cell/diagnose.h"
#include "cell/launch.h"
#include "cell/loopback.h"
#include "cell/mount_api.h"
#include "cell/root.h"
#include "cell/unix_diag.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

enum { TRIED_WELL = 1, TRIED_IN_VAIN };

static int try_user_namespace(struct error *err)
{
    uid_t uid = geteuid();
    gid_t gid = getegid();
    if (unshare(CLONE_NEWUSER) < 0)
        return error_set(err, errno, "cannot make a user namespace");
    return cell_map_identity(uid, gid, err);
}

static int try_namespaces(struct error *err)
{
    if (try_user_namespace(err) < 0)
        return -1;
    if (unshare(CLONE_NEWPID) < 0)
        return error_set(err, errno, "cannot make a pid namespace");
    return cell_enter_namespaces(err);
}

/* Only a member of the new pid namespace may mount its /proc, so a child takes over. */
static int try_mounts(struct error *err)
{
    if (try_namespaces(err) < 0)
        return -1;
    pid_t pid = fork();
    if (pid < 0)
        return error_set(err, errno, "cannot start a process");
    if (pid > 0)
        _exit(waitpid(pid, NULL, 0) < 0);
    struct root root = { 0 };
    return root_begin(&root, err) < 0 ? -1 : root_enter(&root, err);
}

static int try_loopback(struct error *err)
{
    struct loopback loopback;
    return try_namespaces(err) < 0 ? -1 : loopback_start(&loopback, err);
}

static int try_landlock(struct error *err)
{
    struct landlock domain;
    if (landlock_begin(&domain, true, err) < 0 || landlock_enter(&domain, err) < 0)
        return -1;
    if (open("/", O_RDONLY | O_CLOEXEC) >= 0)
        return error_set(err, 0, "Landlock let a forbidden folder be opened");
    return 0;
}

static int try_seccomp(struct error *err)
{
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return error_set(err, errno, "cannot set no_new_privs");
    return confine_filter_command(&(struct cell_plan){ 0 }, err) < 0 ? -1 : 0;
}

static int try_tracing(struct error *err)
{
    cleanup_buf struct buf scope = BUF_INIT(16);
    if (fs_read_trusted("/proc/sys/kernel/yama/ptrace_scope", &scope) == 0 &&
        buf_text(&scope)[0] == '3') {
        error_set(err, 0, "Yama lets no process read another's memory, which the broker must");
        return error_hint(err, "set kernel.yama.ptrace_scope to 2 or less in /etc/sysctl.d, "
                               "and restart the machine");
    }
    return 0;
}

/* Returns a scratch file system, in namespaces where more may be mounted. */
static int make_scratch(struct error *err)
{
    if (try_namespaces(err) < 0)
        return -1;
    cleanup_fd int fd = mount_new("tmpfs", NULL, MOUNT_PLAIN);
    cleanup_fd int root_fd = fd < 0 ? -1 : fs_open(AT_FDCWD, "/", O_PATH, 0);
    if (root_fd < 0 || mount_restrict(root_fd, 0, true) < 0 || mount_attach(fd, root_fd) < 0 ||
        fchdir(fd) < 0)
        return error_set(err, errno, "cannot mount a scratch folder");
    return take_fd(&fd);
}

static int try_overlay(struct error *err)
{
    const char *options[] = { "lowerdir", "lower",     "upperdir", "upper", "workdir",
                              "work",     "userxattr", NULL,       NULL };
    if (make_scratch(err) < 0)
        return -1;
    if (mkdir("lower", 0700) == 0 && mkdir("upper", 0700) == 0 && mkdir("work", 0700) == 0 &&
        mount_new("overlay", options, MOUNT_PLAIN) >= 0)
        return 0;
    error_set(err, errno, "cannot mount an overlay");
    return error_hint(err, "sudo modprobe overlay");
}

static int try_socket_listing(struct error *err)
{
    const struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = "socket" };
    if (make_scratch(err) < 0)
        return -1;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(fd, (const struct sockaddr *)&address, sizeof address) == 0 && listen(fd, 1) == 0 &&
        unix_diag_is_served_here(open(address.sun_path, O_PATH | O_CLOEXEC)))
        return 0;
    error_set(err, 0, "the kernel does not list unix sockets");
    return error_hint(err, "sudo modprobe unix_diag");
}

const struct feature features[] = {
    { "user namespaces", NULL, try_user_namespace },
    { "mount, pid, network, IPC, UTS and cgroup namespaces", NULL, try_namespaces },
    { "mounts, /proc and /dev", NULL, try_mounts },
    { "loopback network", NULL, try_loopback },
    { "Landlock", NULL, try_landlock },
    { "seccomp listener", NULL, try_seccomp },
    { "reading a caller's memory", NULL, try_tracing },
    { "overlayfs", "staged mode", try_overlay },
    { "unix socket listing", "unix sockets in the workspace and the home", try_socket_listing },
    { 0 },
};

int feature_try(const struct feature *feature, struct error *err)
{
    int ends[2];
    if (channel_pair(ends, err) < 0)
        return -1;
    cleanup_fd int report_fd = ends[0];
    pid_t pid = fork();
    if (pid == 0) {
        bool works = feature->attempt(err) == 0;
        struct buf report = BUF_INIT(CHANNEL_MAX_BODY);
        if (!works)
            error_pack(err, &report);
        _exit(channel_send(ends[1], works ? TRIED_WELL : TRIED_IN_VAIN, &report) < 0);
    }
    close_fd(&ends[1]);
    if (pid < 0)
        return error_set(err, errno, "cannot start a process");
    cleanup_message struct message message;
    int got = channel_receive(report_fd, &message);
    waitpid(pid, NULL, 0);
    if (got > 0 && message.type == TRIED_WELL)
        return 0;
    if (got > 0)
        error_unpack(err, &message.body);
    else
        error_set(err, EPERM, "the process that tried it was killed");
    return diagnose_refusal(err);
}
