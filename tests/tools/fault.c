/* Makes one system call of riegel's set-up fail: fault PROCESS N ERRNO REPORT-FD COMMAND...
 *
 * PROCESS is supervisor, first, command or gateway, and N counts its calls that can fail, from 1.
 * With ERRNO 0 the supervisor is killed at that call instead. The call's number is written to
 * REPORT-FD; nothing is if the set-up has fewer calls. Tracing ends at the fault, or when the
 * command is executed. COMMAND keeps this process's id, and the tracer is its grandchild. */
#include "base/cleanup.h"

#include <elf.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

enum role { SUPERVISOR, FIRST, COMMAND, GATEWAY, ROLES };
enum { SYSCALL_STOP = SIGTRAP | 0x80, MAX_TRACEES = 64 };

static const char *const role_names[] = { "supervisor", "first", "command", "gateway" };

struct tracee {
    pid_t pid;
    enum role role;
    bool failing;
};

static struct tracee tracees[MAX_TRACEES];
static enum role wanted;
static long calls_left;
static int fault;
static int report_fd;

static _Noreturn void die(const char *what)
{
    perror(what);
    _exit(99);
}

/* Of the supervisor's children, only the first process is in another pid namespace. */
static enum role role_of(pid_t pid)
{
    char line[256];
    snprintf(line, sizeof line, "/proc/%d/task/%d", tracees[0].pid, pid);
    if (access(line, F_OK) == 0)
        return SUPERVISOR;
    snprintf(line, sizeof line, "/proc/%d/status", pid);
    FILE *status = fopen(line, "re");
    while (status && fgets(line, sizeof line, status) && strncmp(line, "NSpid:", 6) != 0)
        continue;
    if (status)
        fclose(status);
    const char *inner = strrchr(line, '\t');
    if (inner == strchr(line, '\t'))
        return GATEWAY;
    return strcmp(inner, "\t1\n") == 0 ? FIRST : COMMAND;
}

static struct tracee *tracee_of(pid_t pid)
{
    struct tracee *tracee = tracees;
    while (tracee->pid && tracee->pid != pid)
        if (++tracee == tracees + MAX_TRACEES)
            die("too many processes");
    if (!tracee->pid)
        *tracee = (struct tracee){ .pid = pid, .role = role_of(pid) };
    return tracee;
}

static bool can_fail(uint64_t number)
{
    static const uint64_t certain[] = {
        SYS_brk,    SYS_exit,   SYS_exit_group,  SYS_getegid,      SYS_geteuid,
        SYS_getgid, SYS_getpid, SYS_getppid,     SYS_gettid,       SYS_getuid,
        SYS_umask,  SYS_rseq,   SYS_sched_yield, SYS_rt_sigreturn, SYS_set_tid_address,
    };
    for (size_t i = 0; i < ARRAY_SIZE(certain); i++)
        if (certain[i] == number)
            return false;
    return true;
}

/* At a call's entry this cancels the call; at its exit it sets the result. */
static void rewrite(pid_t pid, bool at_entry)
{
    struct user_regs_struct registers;
    struct iovec vector = { &registers, sizeof registers };
    ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &vector);
#if defined(__x86_64__)
    *(at_entry ? &registers.orig_rax : &registers.rax) = at_entry ? -1 : -fault;
#elif defined(__aarch64__)
    if (at_entry)
        ptrace(PTRACE_SETREGSET, pid, NT_ARM_SYSTEM_CALL,
               &(struct iovec){ &(int){ -1 }, sizeof(int) });
    registers.regs[0] = -fault;
#else
#error "teach rewrite() this architecture's registers"
#endif
    if (ptrace(PTRACE_SETREGSET, pid, NT_PRSTATUS, &vector) < 0 && errno != ESRCH)
        kill(tracees[0].pid, SIGABRT);
}

/* Returns whether the fault has been made. */
static bool on_call(struct tracee *tracee)
{
    if (tracee->failing) {
        rewrite(tracee->pid, false);
        return true;
    }
    struct __ptrace_syscall_info call;
    if (ptrace(PTRACE_GET_SYSCALL_INFO, tracee->pid, sizeof call, &call) < 0 ||
        call.op != PTRACE_SYSCALL_INFO_ENTRY || !can_fail(call.entry.nr) || --calls_left != 0)
        return false;
    dprintf(report_fd, "%llu\n", (unsigned long long)call.entry.nr);
    if (!fault)
        return kill(tracees[0].pid, SIGKILL) == 0;
    /* Linux releases the descriptor even when close fails. */
    if (call.entry.nr != SYS_close)
        rewrite(tracee->pid, true);
    tracee->failing = true;
    return false;
}

/* Each tracee is let go at its next stop. If the tracer merely exited, one that waits in a call's
 * stop would take that for a signal. */
static void trace(void)
{
    bool begun = false;
    bool done = false;
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, __WALL)) > 0;) {
        if (!WIFSTOPPED(status))
            continue;
        struct tracee *tracee = tracee_of(pid);
        int event = status >> 16;
        int signal_number = event || WSTOPSIG(status) == SYSCALL_STOP ? 0 : WSTOPSIG(status);
        begun |= event == PTRACE_EVENT_EXEC;
        if (!done && ((event == PTRACE_EVENT_EXEC && tracee->role == COMMAND) ||
                      (WSTOPSIG(status) == SYSCALL_STOP && on_call(tracee)))) {
            done = true;
            close(report_fd);
        }
        int request = begun && tracee->role == wanted ? PTRACE_SYSCALL : PTRACE_CONT;
        ptrace(done ? PTRACE_DETACH : request, pid, 0, signal_number);
    }
}

static _Noreturn void become_tracer(pid_t supervisor, int ready_fd)
{
    if (fork() != 0)
        _exit(0);
    const long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                         PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC;
    if (ptrace(PTRACE_SEIZE, supervisor, 0, options) < 0 || write(ready_fd, "", 1) != 1)
        die("cannot trace");
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    tracees[0] = (struct tracee){ .pid = supervisor, .role = SUPERVISOR };
    trace();
    _exit(0);
}

int main(int argc, char **argv)
{
    while (argc > 5 && wanted < ROLES && strcmp(argv[1], role_names[wanted]) != 0)
        wanted++;
    if (argc <= 5 || wanted == ROLES) {
        fputs("usage: fault supervisor|first|command|gateway N ERRNO REPORT-FD COMMAND...\n",
              stderr);
        return 99;
    }
    calls_left = strtol(argv[2], NULL, 10);
    fault = (int)strtol(argv[3], NULL, 10);
    report_fd = (int)strtol(argv[4], NULL, 10);

    int ready[2];
    pid_t self = getpid();
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* fails where Yama is absent, and not needed */
    if (pipe(ready) < 0)
        die("pipe");
    pid_t child = fork();
    if (child == 0)
        become_tracer(self, ready[1]);
    close(ready[1]);
    if (child < 0 || waitpid(child, NULL, 0) < 0 || read(ready[0], &(char){ 0 }, 1) != 1)
        die("cannot start the tracer");
    close(ready[0]);
    close(report_fd);
    execvp(argv[5], argv + 5);
    die(argv[5]);
}
