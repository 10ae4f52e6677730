/* Confines the gateway. */
#include "gateway/sandbox.h"

#include "base/landlock.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "sandbox_bpf.h"

static int drop_capabilities(void)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
    return (int)syscall(SYS_capset, &header, none);
}

int sandbox_enter(struct error *err)
{
    if (drop_capabilities() < 0)
        return error_set(err, errno, "cannot drop capabilities");
    if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
        return error_set(err, errno, "cannot forbid tracing");

    struct landlock domain;
    if (landlock_begin(&domain, true, err) < 0 || landlock_enter(&domain, err) < 0)
        return -1;
    cleanup_fd int root_fd = open("/", O_RDONLY | O_CLOEXEC);
    if (root_fd >= 0)
        return error_set(err, 0, "Landlock has no effect");

    const struct sock_fprog program = { ARRAY_SIZE(sandbox_filter),
                                        (struct sock_filter *)sandbox_filter };
    if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) < 0)
        return error_set(err, errno, "cannot install the seccomp filter");
    cleanup_fd int socket_fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return socket_fd >= 0 ? error_set(err, 0, "the seccomp filter has no effect") : 0;
}
