/* Prints the gateway's seccomp filter: IP sockets, memory and the event loop, and nothing else. */
#include "base/bpfgen.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* A name that this architecture lacks is passed over by libseccomp. */
static const char *const always[] = {
    "accept4",        "brk",          "clock_gettime", "clock_gettime64", "close",
    "connect",        "epoll_ctl",    "epoll_pwait",   "epoll_wait",      "exit",
    "exit_group",     "fstat",        "futex",         "getpid",          "getrandom",
    "getsockopt",     "gettid",       "gettimeofday",  "lseek",           "madvise",
    "mremap",         "munmap",       "poll",          "ppoll",           "pread64",
    "read",           "readv",        "recvfrom",      "recvmsg",         "restart_syscall",
    "rt_sigprocmask", "rt_sigreturn", "sendmsg",       "sendto",          "setsockopt",
    "shutdown",       "time",         "write",         "writev",
};

static void allow_if(scmp_filter_ctx filter, int call, struct scmp_arg_cmp test)
{
    bpfgen_check(seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 1, test), "a conditional rule");
}

int main(void)
{
    scmp_filter_ctx filter = bpfgen_begin(SCMP_ACT_ERRNO(ENOSYS));
    for (size_t i = 0; i < COUNT(always); i++)
        bpfgen_check(
            seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(always[i]), 0),
            always[i]);

    static const unsigned families[] = { AF_INET, AF_INET6 };
    for (size_t i = 0; i < COUNT(families); i++)
        bpfgen_check(
            seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(socket), 3,
                             SCMP_A0(SCMP_CMP_EQ, families[i], 0),
                             SCMP_A1(SCMP_CMP_EQ, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
                             SCMP_A2(SCMP_CMP_EQ, 0, 0)),
            "socket");
    allow_if(filter, SCMP_SYS(mmap), SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0));
    allow_if(filter, SCMP_SYS(mprotect), SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0));
    allow_if(filter, SCMP_SYS(fcntl), SCMP_A1(SCMP_CMP_EQ, F_GETFL, 0));
    allow_if(filter, SCMP_SYS(fcntl), SCMP_A1(SCMP_CMP_EQ, F_SETFL, 0));
    bpfgen_print(filter, "sandbox_filter");
    return 0;
}
