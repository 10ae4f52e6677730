/* Compiles the cell's seccomp filters, at build time.
 *
 * Two filters are stacked, and the stricter answer wins. "refusals" turns down dangerous arguments
 * and binds the first process too. The command also gets one of the allow lists, which differ in
 * what they hand to the first process. */
#include "base/bpfgen.h"
#include "base/cleanup.h"
#include "base/landlock.h"
#include "cell/filter.h"
#include "cell/syscalls.h"
#include "trap/file_calls.h"

#include <linux/netlink.h>
#include <sched.h>
#include <stdbool.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* The kernel reads an int argument from the low half of the register alone. */
#define IS(argument, value) SCMP_CMP64(argument, SCMP_CMP_MASKED_EQ, 0xffffffff, (value))
#define BITS(argument, mask, value) SCMP_CMP64(argument, SCMP_CMP_MASKED_EQ, (mask), (value))
#define HAS(argument, bit) BITS(argument, bit, bit)
#define SOCKET_TYPE(type) BITS(1, 0xf, type)

#define RULE(filter, action, name, ...) \
    add_rule(filter, action, name, (struct scmp_arg_cmp[]){ __VA_ARGS__ }, \
             ARRAY_SIZE(((struct scmp_arg_cmp[]){ __VA_ARGS__ })))

static void add_rule(scmp_filter_ctx filter, uint32_t action, const char *name,
                     const struct scmp_arg_cmp *tests, unsigned count)
{
    int number = seccomp_syscall_resolve_name(name);
    bpfgen_check(number == __NR_SCMP_ERROR ? -1 : 0, name);
    /* libseccomp translates the number. A negative one is a call that the target lacks. */
    if (seccomp_syscall_resolve_name_arch(bpfgen_target(), name) >= 0)
        bpfgen_check(seccomp_rule_add_array(filter, action, number, count, tests), name);
}

static void add_names(scmp_filter_ctx filter, uint32_t action, const char *names)
{
    cleanup_free char *copy = strdup(names);
    char *rest = NULL;
    for (char *name = strtok_r(copy, " ", &rest); name; name = strtok_r(NULL, " ", &rest))
        add_rule(filter, action, name, NULL, 0);
}

static const struct {
    const char *name;
    unsigned mode;
    bool is_chmod;
    unsigned flags; /* if not 0, the mode counts only when this argument creates a file */
} mode_calls[] = {
    { "chmod", 1, true, 0 },  { "fchmod", 1, true, 0 },  { "fchmodat", 2, true, 0 },
    { "creat", 1, false, 0 }, { "mknod", 1, false, 0 },  { "mknodat", 2, false, 0 },
    { "open", 2, false, 1 },  { "openat", 3, false, 2 },
};

/* Or 0 if the call is no chmod. */
static unsigned chmod_mode_argument(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(mode_calls); i++)
        if (mode_calls[i].is_chmod && strcmp(mode_calls[i].name, name) == 0)
            return mode_calls[i].mode;
    return 0;
}

static void refuse_mode_bit(scmp_filter_ctx filter, unsigned bit, bool in_chmod)
{
    for (size_t i = 0; i < ARRAY_SIZE(mode_calls); i++) {
        const char *name = mode_calls[i].name;
        unsigned mode = mode_calls[i].mode;
        unsigned flags = mode_calls[i].flags;
        if (flags) {
            RULE(filter, SCMP_ACT_ERRNO(EPERM), name, HAS(flags, O_CREAT), HAS(mode, bit));
            RULE(filter, SCMP_ACT_ERRNO(EPERM), name, HAS(flags, O_TMPFILE & ~O_DIRECTORY),
                 HAS(mode, bit));
        } else if (in_chmod || !mode_calls[i].is_chmod) {
            RULE(filter, SCMP_ACT_ERRNO(EPERM), name, HAS(mode, bit));
        }
    }
}

#define SANDBOX (CLONE_NEWUSER | CLONE_NEWNS) /* see cell/nesting.h */

static void add_namespace_rule(scmp_filter_ctx filter, uint32_t action, unsigned mask,
                               unsigned flags)
{
    RULE(filter, action, "clone", BITS(0, mask, flags));
    RULE(filter, action, "unshare", BITS(0, mask, flags));
}

/* All but a request for a SANDBOX: the command's allow list traps that, and the first process
 * gets "no_sandbox". */
static void refuse_namespaces(scmp_filter_ctx filter)
{
    static const unsigned others[] = { CLONE_NEWNS,  CLONE_NEWPID, CLONE_NEWNET,
                                       CLONE_NEWIPC, CLONE_NEWUTS, CLONE_NEWCGROUP };
    for (size_t i = 0; i < ARRAY_SIZE(others); i++)
        add_namespace_rule(filter, SCMP_ACT_ERRNO(EPERM), CLONE_NEWUSER | others[i], others[i]);
    add_namespace_rule(filter, SCMP_ACT_ERRNO(EPERM), SANDBOX, CLONE_NEWUSER);
}

static void print_no_sandbox(void)
{
    scmp_filter_ctx filter = bpfgen_begin(SCMP_ACT_ALLOW);
    add_namespace_rule(filter, SCMP_ACT_ERRNO(EPERM), CLONE_NEWUSER, CLONE_NEWUSER);
    bpfgen_print(filter, "no_sandbox");
}

static void print_refusals(const char *name, bool brokered, bool nests)
{
    scmp_filter_ctx filter = bpfgen_begin(SCMP_ACT_ALLOW);
    if (!nests)
        refuse_namespaces(filter);
    RULE(filter, SCMP_ACT_ERRNO(EPERM), "ioctl", IS(1, TIOCSTI));
    RULE(filter, SCMP_ACT_ERRNO(EPERM), "ioctl", IS(1, TIOCLINUX));
    RULE(filter, SCMP_ACT_ERRNO(EPERM), "ioctl", IS(1, TIOCSETD));
    /* Limits on another process of the same user need no privilege: spare the first process. */
    RULE(filter, SCMP_ACT_ERRNO(EPERM), "prlimit64", IS(0, 1), SCMP_A2_64(SCMP_CMP_NE, 0, 0));
    /* A folder may be set-gid, but only the broker can tell a folder from a file. */
    refuse_mode_bit(filter, S_ISUID, true);
    refuse_mode_bit(filter, S_ISGID, !brokered);
    add_names(filter, SCMP_ACT_ERRNO(ENOSYS),
              "clone3 setns bpf perf_event_open userfaultfd io_uring_setup keyctl add_key "
              "request_key open_by_handle_at");
    bpfgen_print(filter, name);
}

/* A unix datagram socket can send to any path without connect(), past the broker. Other families
 * are either not confined to a network namespace (vsock) or needless attack surface. */
static void add_socket_rules(scmp_filter_ctx filter)
{
    static const unsigned connected_types[] = { SOCK_STREAM, SOCK_SEQPACKET };
    for (size_t i = 0; i < ARRAY_SIZE(connected_types); i++) {
        RULE(filter, SCMP_ACT_ALLOW, "socket", IS(0, AF_UNIX), SOCKET_TYPE(connected_types[i]));
        RULE(filter, SCMP_ACT_ALLOW, "socketpair", IS(0, AF_UNIX), SOCKET_TYPE(connected_types[i]));
    }
    RULE(filter, SCMP_ACT_NOTIFY, "socketpair", IS(0, AF_UNIX), SOCKET_TYPE(SOCK_DGRAM));
    RULE(filter, SCMP_ACT_ALLOW, "socket", IS(0, AF_INET));
    RULE(filter, SCMP_ACT_ALLOW, "socket", IS(0, AF_INET6));
    RULE(filter, SCMP_ACT_ALLOW, "socket", IS(0, AF_NETLINK), IS(2, NETLINK_ROUTE));
    RULE(filter, SCMP_ACT_ALLOW, "socket", IS(0, AF_NETLINK), IS(2, NETLINK_SOCK_DIAG));
    add_names(filter, SCMP_ACT_NOTIFY, "connect");
}

static void add_file_call(scmp_filter_ctx filter, const struct file_call *call, bool trapped)
{
    if (!trapped) {
        add_names(filter, SCMP_ACT_ALLOW, call->name);
        return;
    }
    /* The mark never lets a set-gid bit past the broker. */
    struct scmp_arg_cmp marked = SCMP_A5_64(SCMP_CMP_EQ, FILE_CALL_UNTRAPPED, 0);
    struct scmp_arg_cmp unmarked = SCMP_A5_64(SCMP_CMP_NE, FILE_CALL_UNTRAPPED, 0);
    unsigned mode = chmod_mode_argument(call->name);
    if (mode) {
        RULE(filter, SCMP_ACT_NOTIFY, call->name, HAS(mode, S_ISGID));
        RULE(filter, SCMP_ACT_NOTIFY, call->name, BITS(mode, S_ISGID, 0), unmarked);
        RULE(filter, SCMP_ACT_ALLOW, call->name, BITS(mode, S_ISGID, 0), marked);
        return;
    }
    if (!call->bits) {
        RULE(filter, SCMP_ACT_ALLOW, call->name, marked);
        RULE(filter, SCMP_ACT_NOTIFY, call->name, unmarked);
        return;
    }
    /* libseccomp gets rules of unequal depth on one argument wrong; tests/unit/filter.c checks. */
    RULE(filter, SCMP_ACT_ALLOW, call->name, BITS(call->argument, call->bits, 0));
    for (unsigned bit = 1; bit; bit <<= 1) {
        if (call->bits & bit) {
            RULE(filter, SCMP_ACT_ALLOW, call->name, HAS(call->argument, bit), marked);
            RULE(filter, SCMP_ACT_NOTIFY, call->name, HAS(call->argument, bit), unmarked);
        }
    }
}

/* The broker would not honour a process's own Landlock rules, so let it not rely on any. */
static void add_landlock_calls(scmp_filter_ctx filter, bool brokered)
{
    static const char *const names[] = { "landlock_create_ruleset", "landlock_add_rule",
                                         "landlock_restrict_self" };
    struct scmp_arg_cmp marked = SCMP_A5_64(SCMP_CMP_EQ, LANDLOCK_KNOWS_BROKER, 0);
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        add_rule(filter, SCMP_ACT_ALLOW, names[i], &marked, brokered ? 1 : 0);
}

/* A guest's engine may also mount. It is root of a user namespace, so an extended attribute could
 * give a file capabilities. */
static void print_engine_list(void)
{
    scmp_filter_ctx filter = bpfgen_begin(SCMP_ACT_ERRNO(ENOSYS));
    for (size_t i = 0; i < ARRAY_SIZE(allowed_calls); i++)
        add_names(filter, SCMP_ACT_ALLOW, allowed_calls[i]);
    for (size_t i = 0; i < ARRAY_SIZE(file_calls); i++)
        add_names(filter,
                  strstr(file_calls[i].name, "setxattr") ? SCMP_ACT_ERRNO(EOPNOTSUPP)
                                                         : SCMP_ACT_ALLOW,
                  file_calls[i].name);
    RULE(filter, SCMP_ACT_ALLOW, "socket", IS(0, AF_UNIX));
    add_names(filter, SCMP_ACT_ALLOW,
              "socketpair connect listen execve clone unshare mount umount2 pivot_root chroot");
    bpfgen_print(filter, "allow_engine");
}

static void print_allow_list(unsigned traps)
{
    scmp_filter_ctx filter = bpfgen_begin(SCMP_ACT_ERRNO(ENOSYS));
    for (size_t i = 0; i < ARRAY_SIZE(allowed_calls); i++)
        add_names(filter, SCMP_ACT_ALLOW, allowed_calls[i]);
    for (size_t i = 0; i < ARRAY_SIZE(file_calls); i++)
        add_file_call(filter, &file_calls[i], traps & TRAP_FILES);
    add_socket_rules(filter);
    add_namespace_rule(filter, SCMP_ACT_ALLOW, CLONE_NEWUSER, 0);
    add_namespace_rule(filter, SCMP_ACT_ERRNO(EPERM), SANDBOX, CLONE_NEWUSER);
    add_namespace_rule(filter, SCMP_ACT_NOTIFY, SANDBOX, SANDBOX);
    add_names(filter, traps & TRAP_EXEC ? SCMP_ACT_NOTIFY : SCMP_ACT_ALLOW, "execve execveat");
    add_names(filter, traps & TRAP_LISTEN ? SCMP_ACT_NOTIFY : SCMP_ACT_ALLOW, "listen");
    add_landlock_calls(filter, traps & TRAP_FILES);
    char name[32];
    snprintf(name, sizeof name, "allow_%u", traps);
    bpfgen_print(filter, name);
}

/* Error number 0 reports success without running the call. capget then leaves the caller's buffer
 * as it was; with no buffer, it asks for the interface's version and must run. */
static void print_pretence(void)
{
    scmp_filter_ctx filter = bpfgen_begin(SCMP_ACT_ALLOW);
    add_names(filter, SCMP_ACT_ERRNO(0), "chroot setgroups capset");
    RULE(filter, SCMP_ACT_ERRNO(0), "capget", SCMP_A1_64(SCMP_CMP_NE, 0, 0));
    RULE(filter, SCMP_ACT_ERRNO(0), "prctl", IS(0, PR_CAPBSET_DROP));
    bpfgen_print(filter, "pretence");
}

static void print_exec_trap(void)
{
    scmp_filter_ctx filter = bpfgen_begin(SCMP_ACT_ALLOW);
    add_names(filter, SCMP_ACT_NOTIFY, "execve execveat");
    bpfgen_print(filter, "exec_trap");
}

int main(void)
{
    print_pretence();
    print_exec_trap();
    print_no_sandbox();
    print_refusals("refusals_plain", false, false);
    print_refusals("refusals_brokered", true, false);
    print_refusals("refusals_engine", false, true);
    print_engine_list();
    for (unsigned traps = 0; traps < TRAP_CHOICES; traps++)
        print_allow_list(traps);
    printf("static const struct sock_fprog allow_lists[] = {\n");
    for (unsigned traps = 0; traps < TRAP_CHOICES; traps++)
        printf("    { ARRAY_SIZE(allow_%u), (struct sock_filter *)allow_%u },\n", traps, traps);
    printf("};\n");
    return fflush(stdout) != 0;
}
