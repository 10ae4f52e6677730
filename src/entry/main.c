/* riegel-entry: a container's entry point. It starts a cell's first process within the container,
 * and keeps the container alive for as long as the supervisor lives. It is static and opens no
 * file of the image, which is hostile. */
#include "base/channel.h"
#include "base/fs.h"
#include "base/text.h"
#include "cell/control.h"
#include "cell/entry.h"
#include "cell/first.h"
#include "cell/mount_api.h"
#include "cell/privileges.h"

#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>

static int connect_to(const char *path)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    text_copy(address.sun_path, sizeof address.sun_path, path);
    cleanup_fd int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    return fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0 ? -1
                                                                                  : take_fd(&fd);
}

/* Returns the image's files, as a read-only mount that is attached nowhere. */
static int join_namespaces(const int fds[ENTRY_FDS])
{
    /* Only a mount namespace that the cell's user namespace owns may be copied from. */
    if (setns(fds[ENTRY_USER_NAMESPACE], CLONE_NEWUSER) < 0 || unshare(CLONE_NEWNS) < 0)
        return -1;
    cleanup_fd int root_fd = fs_open(AT_FDCWD, "/", O_PATH | O_DIRECTORY, 0);
    cleanup_fd int image_fd = root_fd < 0 ? -1 : mount_copy(root_fd, MOUNT_READ_ONLY);
    return image_fd < 0 || setns(fds[ENTRY_MOUNT_NAMESPACE], CLONE_NEWNS) < 0 ? -1
                                                                              : take_fd(&image_fd);
}

/* Returns 0 in the cell's first process, and ends the process that called it. */
static int enter_cell(struct message *start, char program[PATH_MAX], struct error *err)
{
    if (!privileges_are_gone())
        return error_set(err, 0, "the engine left the container privileges that it should not");
    if (!cursor_get_string(&start->body, program, PATH_MAX) || !entry_take_limits(&start->body))
        return error_set(err, errno, "cannot carry your resource limits into the container");
    cleanup_fd int image_fd = join_namespaces(start->fds);
    if (image_fd < 0)
        return error_set(err, errno, "cannot join the cell's namespaces from the container");
    pid_t pid =
        (pid_t)syscall(SYS_clone, CLONE_NEWPID | CLONE_PARENT | SIGCHLD, NULL, NULL, NULL, NULL);
    if (pid < 0)
        return error_set(err, errno, "cannot make the cell's pid namespace");
    if (pid > 0)
        _exit(0);
    cleanup_fd int pid_fd = (int)syscall(SYS_pidfd_open, 1, 0);
    if (pid_fd < 0 || channel_send_fds(start->fds[ENTRY_CONTROL], CONTROL_STARTED, NULL,
                                       (const int[]){ pid_fd, image_fd }, 2) < 0)
        return error_set(err, errno, "cannot reach the supervisor");
    return 0;
}

static _Noreturn void become_first_process(struct message *start)
{
    struct error err;
    char program[PATH_MAX];
    if (enter_cell(start, program, &err) < 0)
        first_give_up(start->fds[ENTRY_CONTROL], &err);
    first_execute(program, start->fds);
}

int main(int argc, char **argv)
{
    if (argc != 2 || getpid() != 1) {
        say("riegel-entry is a part of riegel, and runs only as a container's first process");
        return 2;
    }
    struct message start;
    int lifeline_fd = connect_to(argv[1]);
    if (lifeline_fd < 0 || channel_receive(lifeline_fd, &start) <= 0 || start.type != ENTRY_START ||
        start.fd_count != ENTRY_FDS) {
        say("the container cannot reach riegel; the engine must run on the same machine");
        return 1;
    }
    /* This process joins nothing, and so never sees the host's files. It never reaps the cell's
     * first process either: the supervisor knows that by its pid, which must not become another's.
     */
    pid_t pid = fork();
    if (pid == 0)
        become_first_process(&start);
    message_close(&start);
    return pid < 0 || waitpid(pid, NULL, 0) < 0 || channel_receive(lifeline_fd, &start) != 0;
}
