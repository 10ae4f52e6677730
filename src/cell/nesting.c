/* Refuses a sandbox within the cell, and has that recorded. */
#include "cell/nesting.h"

#include "base/channel.h"
#include "cell/control.h"

#include <sys/syscall.h>

/* Once is enough for the record, and a cell cannot flood the supervisor. */
static void on_request(void *context, const struct trap *trap)
{
    static bool told;
    (void)context;
    if (!told)
        told = channel_send(CONTROL_FD, CONTROL_NESTING, NULL) == 0;
    trap_fail(trap, EPERM);
}

void nesting_start(struct trap_loop *loop)
{
    trap_on(loop, SYS_clone, on_request, NULL);
    trap_on(loop, SYS_unshare, on_request, NULL);
}
