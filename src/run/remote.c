/* Reaches a run from outside. */
#include "run/remote.h"

#include "base/door.h"
#include "base/fs.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum { QUICK_MS = 3 * 1000, PATIENT_MS = 60 * 1000 };

struct sockaddr_un remote_address(int record_fd)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof address.sun_path, "%s/" REMOTE_SOCKET,
             fs_fd_link(record_fd).path);
    return address;
}

int remote_find_places(struct places *places, const char *workspace, struct error *err)
{
    if (!door_exists())
        return places_find(places, workspace, err);
    error_set(err, 0, "this command works only outside a cell");
    return error_hint(err, "inside, 'riegel ask' asks the user");
}

int remote_find_run(const struct places *places, const char *word, struct record_info *info,
                    struct error *err)
{
    cleanup_record_list struct record_list list = { 0 };
    if (!word && record_list(places, false, &list, err) < 0)
        return -1;
    for (size_t i = 0; !word && i < list.count; i++)
        if (list.items[i].alive && record_is_run(&list.items[i]))
            word = list.items[i].id;
    if (!word)
        error_set(err, 0, "no run is going on in this workspace");
    else if (record_find(places, word, info, err) < 0)
        return -1;
    else if (!info->alive || !record_is_run(info))
        error_set(err, 0, "run %s is not going on", info->id);
    else
        return 0;
    return error_hint(err, "'riegel runs --all' lists the runs");
}

static int send_request(const struct record_info *info, enum remote_request request,
                        const struct buf *body, struct error *err)
{
    cleanup_fd int folder_fd = fs_open(AT_FDCWD, info->path, O_PATH | O_DIRECTORY, 0);
    cleanup_fd int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const struct sockaddr_un address = remote_address(folder_fd);
    if (folder_fd < 0 || fd < 0 ||
        connect(fd, (const struct sockaddr *)&address, sizeof address) < 0 ||
        channel_send(fd, (uint8_t)request, body) < 0)
        return error_set(err, errno == ENOENT ? ECONNREFUSED : errno, "cannot reach run %s",
                         info->id);
    return take_fd(&fd);
}

static bool await(int fd, int timeout_ms)
{
    return TEMP_FAILURE_RETRY(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, timeout_ms)) > 0;
}

int remote_call(const struct record_info *info, enum remote_request request, const struct buf *body,
                struct buf *reply, struct error *err)
{
    cleanup_fd int fd = send_request(info, request, body, err);
    if (fd < 0)
        return -1;
    if (!await(fd, request == REMOTE_LIST ? QUICK_MS : PATIENT_MS)) {
        error_set(err, 0, "run %s does not answer", info->id);
        return error_hint(err, "if it is suspended, continue it with 'fg'");
    }
    cleanup_message struct message message;
    if (channel_receive(fd, &message) <= 0)
        return error_set(err, ECONNREFUSED, "run %s has ended", info->id);
    if (message.type != REMOTE_OK || message.fd_count != 1)
        return error_unpack(err, &message.body);
    if (reply && fs_read_fd(message.fds[0], reply) < 0)
        return error_set(err, errno, "cannot read the reply of run %s", info->id);
    return 0;
}

/* Returns a pidfd, or -1 for a supervisor in another pid namespace. */
static int open_peer(int fd)
{
    struct ucred peer = { 0 };
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer });
    return (int)syscall(SYS_pidfd_open, peer.pid, 0);
}

int remote_stop(const struct record_info *info, struct error *err)
{
    cleanup_fd int fd = send_request(info, REMOTE_STOP, NULL, err);
    if (fd < 0)
        return -1;
    cleanup_fd int pid_fd = open_peer(fd);
    if (pid_fd >= 0)
        syscall(SYS_pidfd_send_signal, pid_fd, SIGCONT, NULL, 0);
    if (!await(pid_fd >= 0 ? pid_fd : fd, PATIENT_MS))
        return error_set(err, 0, "run %s was told to stop, but has not ended yet", info->id);
    return 0;
}
