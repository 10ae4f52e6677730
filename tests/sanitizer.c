/* Brings the sanitizers' reports out of every riegel process. Linked into sanitized test builds.
 *
 * A confined process has no environment, opens no file, and may have no standard error. So each
 * process maps the tests' log as it starts, and a report then needs neither a descriptor nor a
 * system call: no guard is loosened for it. tests/e2e/common.bash makes and reads the log. */
#include "base/cleanup.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define LOG "/var/tmp/sanitizer-reports"

enum { LOG_SIZE = 1 << 16 };

const char *__asan_default_options(void);
const char *__ubsan_default_options(void);
int __lsan_is_turned_off(void);
void __sanitizer_on_print(const char *text);

static char *shared_log;
static char home_log[PATH_MAX];

/* A small quarantine and untouched core limits keep the programs as the tests expect them. */
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0:disable_coredump=0:quarantine_size_mb=16:"
           "detect_stack_use_after_return=1:strict_string_checks=1";
}

const char *__ubsan_default_options(void)
{
    return "halt_on_error=1:print_stacktrace=1";
}

/* The leak check traces its own process, which fails under strace or another sandbox's filter. */
int __lsan_is_turned_off(void)
{
    char status[4096] = "";
    cleanup_fd int fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    return fd < 0 || read(fd, status, sizeof status - 1) < 0 || !strstr(status, "TracerPid:\t0\n");
}

/* The runtime asks for this before each call that does not return, and aborts if the gateway's
 * filter refuses. */
int sigaltstack(const stack_t *restrict stack, stack_t *restrict old)
{
    if (syscall(SYS_sigaltstack, stack, old) == 0)
        return 0;
    if (errno != ENOSYS || stack)
        return -1;
    *old = (stack_t){ .ss_flags = SS_DISABLE };
    return 0;
}

static __attribute__((constructor)) void map_log(void)
{
    cleanup_fd int fd = open(LOG, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0 && lseek(fd, 0, SEEK_END) == LOG_SIZE) {
        void *memory = mmap(NULL, LOG_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        shared_log = memory == MAP_FAILED ? NULL : memory;
    }
    /* A program that starts inside a cell has another /var/tmp, but its home lasts. */
    const char *home = getenv("HOME");
    if (home)
        snprintf(home_log, sizeof home_log, "%s/sanitizer-reports", home);
}

/* Runs in the middle of a report, so it calls nothing that the runtime intercepts. */
__attribute__((no_sanitize("address", "undefined"))) void __sanitizer_on_print(const char *text)
{
    volatile size_t length = 0;
    while (text[length])
        length++;
    if (!shared_log) {
        long fd = syscall(SYS_openat, AT_FDCWD, home_log, O_WRONLY | O_CREAT | O_APPEND, 0600);
        syscall(SYS_write, fd, text, length);
        syscall(SYS_close, fd);
        return;
    }
    volatile char *at = shared_log;
    volatile char *end = at + LOG_SIZE;
    while (at < end && *at)
        at++;
    while (at < end && *text)
        *at++ = *text++;
}
