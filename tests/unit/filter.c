/* Runs the compiled seccomp filters in an interpreter: the compiler's output is what guards. */
#include "unit.h"

#include "base/cleanup.h"
#include "base/landlock.h"
#include "cell/filter.h"
#include "trap/file_calls.h"

#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdbool.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "filter_bpf.h"

#define ALLOW SECCOMP_RET_ALLOW
#define TRAP SECCOMP_RET_USER_NOTIF
#define FAIL(code) (SECCOMP_RET_ERRNO | (code))
#define HIGH (1ULL << 32)
#define MARK FILE_CALL_UNTRAPPED

static uint32_t interpret(const struct sock_filter *step, const struct seccomp_data *call)
{
    for (uint32_t value = 0;; step++) {
        if (step->code == (BPF_RET | BPF_K))
            return step->k;
        if (step->code == (BPF_LD | BPF_W | BPF_ABS))
            memcpy(&value, (const char *)call + step->k, sizeof value);
        else if (step->code == (BPF_ALU | BPF_AND | BPF_K))
            value &= step->k;
        else if (step->code == (BPF_JMP | BPF_JA))
            step += step->k;
        else if (step->code == (BPF_JMP | BPF_JEQ | BPF_K))
            step += value == step->k ? step->jt : step->jf;
        else if (step->code == (BPF_JMP | BPF_JGT | BPF_K))
            step += value > step->k ? step->jt : step->jf;
        else if (step->code == (BPF_JMP | BPF_JGE | BPF_K))
            step += value >= step->k ? step->jt : step->jf;
        else
            fail_msg("unknown instruction %#x", step->code);
    }
}

/* As the kernel does: of two answers, the lower action wins. The second step names the native
 * architecture. */
static uint32_t stacked(const struct sock_filter *list, const struct sock_filter *refusals,
                        struct seccomp_data call)
{
    call.arch = call.arch ? call.arch : refusals_plain[1].k;
    uint32_t listed = interpret(list, &call);
    uint32_t refused = interpret(refusals, &call);
    return (int32_t)(refused & SECCOMP_RET_ACTION_FULL) <
                   (int32_t)(listed & SECCOMP_RET_ACTION_FULL)
               ? refused
               : listed;
}

static uint32_t verdict(bool live, struct seccomp_data call)
{
    return stacked(allow_lists[live ? TRAP_FILES : 0].filter,
                   live ? refusals_brokered : refusals_plain, call);
}

#define CALL(name, ...) ((struct seccomp_data){ .nr = SYS_##name, .args = { __VA_ARGS__ } })

TEST(each_call_gets_its_answer)
{
    const struct {
        struct seccomp_data call;
        uint32_t plain, live;
    } cases[] = {
        { CALL(read, 0), ALLOW, ALLOW },
        { CALL(connect, 0, 0, 0, 0, 0, MARK), TRAP, TRAP },
        { CALL(mkdirat, 0), ALLOW, TRAP },
        { CALL(mkdirat, 0, 0, 0, 0, 0, MARK), ALLOW, ALLOW },
        { CALL(mkdirat, 0, 0, 0, 0, 0, MARK ^ HIGH), ALLOW, TRAP },
        { CALL(faccessat, 0, 0, R_OK | X_OK), ALLOW, ALLOW },
        { CALL(faccessat, 0, 0, R_OK | W_OK), ALLOW, TRAP },
        { CALL(fchmod, 0, 0755), ALLOW, TRAP },
        { CALL(fchmod, 0, 0755, 0, 0, 0, MARK), ALLOW, ALLOW },
        { CALL(fchmod, 0, 04755, 0, 0, 0, MARK), FAIL(EPERM), FAIL(EPERM) },
        { CALL(fchmod, 0, 02755, 0, 0, 0, MARK), FAIL(EPERM), TRAP },
        { CALL(fchmodat, 0, 0, 02755, 0, 0, MARK), FAIL(EPERM), TRAP },
        { CALL(mknodat, 0, 0, S_IFREG | 02755), FAIL(EPERM), FAIL(EPERM) },
        { CALL(openat, 0, 0, O_CREAT, 04755, 0, MARK), FAIL(EPERM), FAIL(EPERM) },
        { CALL(openat, 0, 0, O_TMPFILE | O_RDWR, 02755), FAIL(EPERM), FAIL(EPERM) },
        { CALL(openat, 0, 0, O_DIRECTORY, 07777), ALLOW, ALLOW },
        { CALL(clone, CLONE_VM | CLONE_THREAD), ALLOW, ALLOW },
        { CALL(clone, CLONE_NEWUSER), FAIL(EPERM), FAIL(EPERM) },
        { CALL(unshare, CLONE_FS | CLONE_NEWNS), FAIL(EPERM), FAIL(EPERM) },
        { CALL(ioctl, 0, TIOCGWINSZ), ALLOW, ALLOW },
        { CALL(ioctl, 0, TIOCSTI | HIGH), FAIL(EPERM), FAIL(EPERM) },
        { CALL(prlimit64, 1 | HIGH, 0, 8), FAIL(EPERM), FAIL(EPERM) },
        { CALL(prlimit64, 1, 0, HIGH), FAIL(EPERM), FAIL(EPERM) },
        { CALL(prlimit64, 0, 0, 8), ALLOW, ALLOW },
        { CALL(socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC), ALLOW, ALLOW },
        { CALL(socket, AF_UNIX, SOCK_DGRAM), FAIL(ENOSYS), FAIL(ENOSYS) },
        { CALL(socketpair, AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK), TRAP, TRAP },
        { CALL(socketpair, AF_UNIX, SOCK_RAW), FAIL(ENOSYS), FAIL(ENOSYS) },
        { CALL(socket, AF_VSOCK, SOCK_STREAM), FAIL(ENOSYS), FAIL(ENOSYS) },
        { CALL(socket, AF_NETLINK, SOCK_RAW, NETLINK_ROUTE), ALLOW, ALLOW },
        { CALL(socket, AF_NETLINK, SOCK_RAW, NETLINK_NETFILTER), FAIL(ENOSYS), FAIL(ENOSYS) },
        { CALL(mount, 0), FAIL(ENOSYS), FAIL(ENOSYS) },
        { CALL(bpf, 0), FAIL(ENOSYS), FAIL(ENOSYS) },
        { CALL(keyctl, 0), FAIL(ENOSYS), FAIL(ENOSYS) },
        { CALL(pidfd_getfd, 0), FAIL(ENOSYS), FAIL(ENOSYS) },
        { CALL(landlock_restrict_self, 0), ALLOW, FAIL(ENOSYS) },
        { CALL(landlock_restrict_self, 0, 0, 0, 0, 0, LANDLOCK_KNOWS_BROKER), ALLOW, ALLOW },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        if (verdict(false, cases[i].call) != cases[i].plain ||
            verdict(true, cases[i].call) != cases[i].live)
            fail_msg("case %zu: %#x, %#x", i, verdict(false, cases[i].call),
                     verdict(true, cases[i].call));
}

TEST(an_engine_may_mount_but_gives_no_file_a_privilege)
{
    const struct {
        struct seccomp_data call;
        uint32_t answer;
    } cases[] = {
        { CALL(clone, CLONE_NEWUSER | CLONE_NEWNS), ALLOW },
        { CALL(mount, 0), ALLOW },
        { CALL(fchmod, 0, 0755), ALLOW },
        { CALL(fchmod, 0, 04755), FAIL(EPERM) },
        { CALL(fchmodat, 0, 0, 02755), FAIL(EPERM) },
        { CALL(openat, 0, 0, O_CREAT, 04755), FAIL(EPERM) },
        { CALL(openat2, 0), FAIL(ENOSYS) },
        { CALL(fsetxattr, 0), FAIL(EOPNOTSUPP) },
        { CALL(ioctl, 0, TIOCSTI), FAIL(EPERM) },
        { CALL(socket, AF_VSOCK, SOCK_STREAM), FAIL(ENOSYS) },
        { CALL(setns, 0), FAIL(ENOSYS) },
        { CALL(pidfd_getfd, 0), FAIL(ENOSYS) },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        if (stacked(allow_engine, refusals_engine, cases[i].call) != cases[i].answer)
            fail_msg("case %zu: %#x", i, stacked(allow_engine, refusals_engine, cases[i].call));
}

TEST(an_open_is_trapped_exactly_if_it_could_change_a_file)
{
    for (uint64_t flags = 0; flags < 04000; flags++) {
        assert_int_equal(verdict(true, CALL(openat, 0, 0, flags)),
                         flags & OPEN_CHANGES ? TRAP : ALLOW);
        assert_int_equal(verdict(true, CALL(openat, 0, 0, flags, 0, 0, MARK)), ALLOW);
    }
}

TEST(no_set_of_namespace_flags_passes_for_the_command_or_the_first_process)
{
    static const uint64_t all[] = { CLONE_NEWUSER, CLONE_NEWNS,     CLONE_NEWPID, CLONE_NEWNET,
                                    CLONE_NEWIPC,  CLONE_NEWCGROUP, CLONE_NEWUTS };
    for (unsigned set = 1; set < 2U << ARRAY_SIZE(all); set++) {
        uint64_t flags = 0;
        for (size_t i = 0; i < ARRAY_SIZE(all); i++)
            flags |= set & 1U << i ? all[i] : 0;
        struct seccomp_data call =
            set >> ARRAY_SIZE(all) ? CALL(clone, flags) : CALL(unshare, flags);
        call.arch = refusals_plain[1].k;
        uint32_t wanted = !flags ? ALLOW : (set & 3) == 3 ? TRAP : FAIL(EPERM);
        assert_int_equal(verdict(false, call), wanted);
        assert_int_equal(verdict(true, call), wanted);
        assert_true(wanted != TRAP || interpret(no_sandbox, &call) == FAIL(EPERM));
    }
}

TEST(newer_calls_and_other_architectures_do_not_pass)
{
    for (int number = SYS_futex_waitv + 1; number < 1024; number++)
        assert_int_equal(verdict(true, (struct seccomp_data){ .nr = number }), FAIL(ENOSYS));
    assert_int_equal(verdict(true, (struct seccomp_data){ .nr = SYS_read, .arch = 1 }),
                     SECCOMP_RET_KILL_PROCESS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_call_gets_its_answer),
        cmocka_unit_test(an_engine_may_mount_but_gives_no_file_a_privilege),
        cmocka_unit_test(an_open_is_trapped_exactly_if_it_could_change_a_file),
        cmocka_unit_test(no_set_of_namespace_flags_passes_for_the_command_or_the_first_process),
        cmocka_unit_test(newer_calls_and_other_architectures_do_not_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
