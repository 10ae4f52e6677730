/* Makes a denied exec look like a command that said why and exited with 126. */
#include "steer/exec/refuse.h"

#include "base/alloc.h"
#include "trap/caller.h"

#include <elf.h>
#include <poll.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

enum { EXIT_CANNOT_RUN = 126 };

void refuse_tell(const struct trap *trap, const char *text)
{
    cleanup_fd int fd = caller_get_fd(trap, STDERR_FILENO);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || !trap_is_waiting(trap))
        return;
    cleanup_free char *line = xasprintf("riegel: %.1000s\n", text);
    struct iovec bytes = { line, strlen(line) };
    /* O_NONBLOCK is not ours to set: the caller shares it. */
    if (!S_ISREG(status.st_mode) &&
        (pwritev2(fd, &bytes, 1, -1, RWF_NOWAIT) >= 0 || errno != EOPNOTSUPP))
        return;
    struct pollfd room = { .fd = fd, .events = POLLOUT };
    if (poll(&room, 1, 0) == 1 && room.revents == POLLOUT)
        (void)!writev(fd, &bytes, 1);
}

/* Winds the stopped thread back to its system call, which is now exit_group. */
#if defined(__x86_64__)
static bool turn_into_exit(const struct trap *trap)
{
    enum { SYSCALL_BYTES = 2 };
    struct user_regs_struct regs;
    if (ptrace(PTRACE_GETREGS, trap->tid, NULL, &regs) < 0 ||
        regs.orig_rax != (unsigned)trap->number)
        return false;
    regs.rip -= SYSCALL_BYTES;
    regs.rax = SYS_exit_group;
    regs.rdi = EXIT_CANNOT_RUN;
    regs.orig_rax = -1ULL;
    return ptrace(PTRACE_SETREGS, trap->tid, NULL, &regs) == 0;
}
#elif defined(__aarch64__)
static bool is_system_call(pid_t tid, uint64_t address)
{
    return (uint32_t)ptrace(PTRACE_PEEKTEXT, tid, address, NULL) == 0xd4000001; /* svc #0 */
}

static bool turn_into_exit(const struct trap *trap)
{
    enum { INSTRUCTION_BYTES = 4, NUMBER_REGISTER = 8 };
    struct user_regs_struct regs;
    struct iovec bytes = { &regs, sizeof regs };
    if (ptrace(PTRACE_GETREGSET, trap->tid, NT_PRSTATUS, &bytes) < 0 ||
        (uint32_t)regs.regs[NUMBER_REGISTER] != (unsigned)trap->number)
        return false;
    /* If the stop interrupted the call, the kernel has wound it back already. */
    if (is_system_call(trap->tid, regs.pc - INSTRUCTION_BYTES))
        regs.pc -= INSTRUCTION_BYTES;
    regs.regs[NUMBER_REGISTER] = SYS_exit_group;
    regs.regs[0] = EXIT_CANNOT_RUN;
    return is_system_call(trap->tid, regs.pc) &&
           ptrace(PTRACE_SETREGSET, trap->tid, NT_PRSTATUS, &bytes) == 0;
}
#else
static bool turn_into_exit(const struct trap *trap)
{
    (void)trap;
    return false;
}
#endif

/* With an error alone, a shell would add a line of its own or try the rest of PATH, and Python or
 * Node would report that the program could not be started. */
bool refuse_exec(const struct trap *trap)
{
    bool traced = trap_is_waiting(trap) && ptrace(PTRACE_SEIZE, trap->tid, NULL, NULL) == 0;
    bool stops = traced && ptrace(PTRACE_INTERRUPT, trap->tid, NULL, NULL) == 0;
    trap_fail(trap, EPERM);
    /* The thread stops before it runs another instruction. A death is left to the reaper. */
    siginfo_t event;
    const int events = WSTOPPED | WEXITED | WNOWAIT | __WALL;
    if (!stops || TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)trap->tid, &event, events)) < 0 ||
        event.si_code != CLD_TRAPPED)
        return false;
    bool exits = turn_into_exit(trap);
    (void)ptrace(PTRACE_DETACH, trap->tid, NULL, NULL);
    return exits;
}
