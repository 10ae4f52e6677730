/* Starts a cell's first process in new namespaces. */
#include "cell/launch.h"

#include "base/channel.h"
#include "base/idmap.h"
#include "base/places.h"
#include "cell/first.h"

#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

int cell_map_identity_from(uid_t uid, gid_t gid, uid_t outer_uid, gid_t outer_gid,
                           struct error *err)
{
    if (idmap_write(uid, gid, outer_uid, outer_gid) < 0)
        return error_set(err, errno, "cannot map your user into a user namespace");
    return 0;
}

int cell_map_identity(uid_t uid, gid_t gid, struct error *err)
{
    return cell_map_identity_from(uid, gid, uid, gid, err);
}

int cell_enter_namespaces(struct error *err)
{
    static const struct {
        int flag;
        const char *name;
    } namespaces[] = {
        { CLONE_NEWNS, "mount" }, { CLONE_NEWNET, "network" },   { CLONE_NEWIPC, "IPC" },
        { CLONE_NEWUTS, "UTS" },  { CLONE_NEWCGROUP, "cgroup" },
    };
    for (size_t i = 0; i < ARRAY_SIZE(namespaces); i++)
        if (unshare(namespaces[i].flag) < 0)
            return error_set(err, errno, "cannot make the cell's %s namespace", namespaces[i].name);
    return 0;
}

static _Noreturn void become_first_process(const char *program, int control_fd, uid_t uid,
                                           gid_t gid)
{
    struct error err;
    if (cell_map_identity(uid, gid, &err) < 0)
        first_give_up(control_fd, &err);
    first_execute(program, (const int[]){ STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, control_fd });
}

int cell_launch(struct cell *cell, struct error *err)
{
    cleanup_free char *program = places_own_file("riegel-cell", err);
    int ends[2];
    if (!program || channel_pair(ends, err) < 0)
        return -1;
    cleanup_fd int control_fd = ends[0];
    cleanup_fd int inner_fd = ends[1];
    uid_t uid = geteuid();
    gid_t gid = getegid();

    /* The other namespaces take longer to make, so the child makes them while we plan. */
    int pid_fd = -1;
    pid_t pid = (pid_t)syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWPID | CLONE_PIDFD | SIGCHLD,
                               NULL, &pid_fd, NULL, NULL);
    if (pid == 0)
        become_first_process(program, inner_fd, uid, gid);
    if (pid < 0)
        return error_set(err, errno, "cannot make the cell's user and pid namespaces");
    *cell = (struct cell){ .pid = pid, .pid_fd = pid_fd, .control_fd = take_fd(&control_fd) };
    return 0;
}
