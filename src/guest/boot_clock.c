/* Keeps a microVM's clock by the host's. The emulated one tells only seconds, and stands still
 * while the host sleeps. The host stamps every shared file, and make warns of stamps that lie in
 * the future, so the guest runs a little ahead. */
#include "guest/boot.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

#define SECOND_NS 1000000000LL
#define LONGEST_TICK_NS (SECOND_NS / 100) /* by which a stamp may lag the host's clock */

enum { CHECK_SECONDS = 10 };

static int64_t ns_of(struct timespec time)
{
    return time.tv_sec * SECOND_NS + time.tv_nsec;
}

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return ns_of(now);
}

/* Leaves a clock alone that is neither behind nor more than `lead_ns` ahead. */
static int adjust(int folder_fd, int64_t lead_ns)
{
    struct stat status;
    int64_t before = now_ns();
    if (utimensat(folder_fd, ".", NULL, 0) < 0 || fstat(folder_fd, &status) < 0)
        return -1;
    int64_t after = now_ns();
    int64_t stamp = ns_of(status.st_mtim);
    if (lead_ns && stamp <= after && before <= stamp + lead_ns)
        return 0;
    int64_t time = stamp + LONGEST_TICK_NS + (after - before);
    return clock_settime(CLOCK_REALTIME, &(struct timespec){ time / SECOND_NS, time % SECOND_NS });
}

int boot_clock_start(struct error *err)
{
    cleanup_fd int fd = open(BOOT_CACHED VM_CLOCK, O_PATH | O_DIRECTORY | O_CLOEXEC);
    pid_t pid = fd < 0 || adjust(fd, 0) < 0 ? -1 : fork();
    if (pid != 0)
        return pid < 0 ? error_set(err, errno, "cannot set the guest's clock") : 0;
    while (sleep(CHECK_SECONDS) == 0 && adjust(fd, SECOND_NS) == 0)
        continue;
    _exit(1);
}
