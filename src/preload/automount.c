/* Preloaded in a gVisor guest. Before March 2023 its statx refuses AT_NO_AUTOMOUNT, which `ls -l`
 * and `stat` pass. The flag means nothing there. */
#include "preload/shim.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

REPLACE(int, statx, int dir_fd, const char *path, int flags, unsigned mask, void *status)
{
    return (int)syscall(SYS_statx, dir_fd, path, flags & ~AT_NO_AUTOMOUNT, mask, status);
}
