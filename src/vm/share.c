/* Serves the cell's own view of the files to the guest, through virtiofsd. */
#include "base/landlock.h"
#include "base/text.h"
#include "cell/confine.h"
#include "vm/engine.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

/* All that virtiofsd needs to read in /proc. The cell has it read-only. */
#define FILE_MAX "/proc/sys/fs/file-max"

/* The cell is virtiofsd's sandbox, and its chroot would be to "/". Its own seccomp filter stays. */
static int confine(const struct vm_settings *settings, struct error *err)
{
    /* It holds a descriptor for each file that the guest remembers. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
    if (confined_restrict(settings, LANDLOCK_READ | LANDLOCK_WRITE,
                          (const char *[]){ FILE_MAX, NULL }, err) < 0)
        return -1;
    return confine_pretend_privileges(err);
}

/* The server takes one connection from a listening socket; ours is waiting there already. */
static int connect_pair(int listener_fd, int client_fd)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    socklen_t length = sizeof address;
    if (bind(listener_fd, (struct sockaddr *)&address, sizeof address.sun_family) < 0 ||
        listen(listener_fd, 1) < 0 ||
        getsockname(listener_fd, (struct sockaddr *)&address, &length) < 0)
        return -1;
    return connect(client_fd, (struct sockaddr *)&address, length);
}

pid_t share_start(struct share *share, const struct vm_settings *settings, struct error *err)
{
    /* Landlock knows a file by its inode, and /proc keeps one only while it is open. */
    share->pinned_fd = open(FILE_MAX, O_PATH | O_CLOEXEC);
    cleanup_fd int listener_fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    share->socket_fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener_fd < 0 || share->socket_fd < 0 || connect_pair(listener_fd, share->socket_fd) < 0)
        return error_set(err, errno, "cannot make a socket for virtiofsd");
    /* It gives up its bounding set only while it believes that it has CAP_SETPCAP. */
    const char *argv[] = {
        settings->virtiofsd,
        "--fd=3",
        "--rlimit-nofile=0",
        "-osource=/,sandbox=chroot,modcaps=+setpcap,announce_submounts,log_level=err",
        streq(share->tag, VM_SHARE_EXACT) ? "-ocache=auto,timeout=0,no_readdirplus"
                                          : "-ocache=always,timeout=1",
        NULL,
    };
    return confined_start(&(struct confined){ argv, &listener_fd, 1, confine }, settings, err);
}
