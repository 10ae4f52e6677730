/* riegel-cell: a cell's first process. It builds the cell, starts the command in it, and serves
 * the calls that the command may not make by itself. When it dies, the kernel ends the cell. */
#include "base/channel.h"
#include "base/fs.h"
#include "base/inside.h"
#include "base/text.h"
#include "cell/confine.h"
#include "cell/connect.h"
#include "cell/control.h"
#include "cell/launch.h"
#include "cell/listeners.h"
#include "cell/nesting.h"
#include "cell/privileges.h"
#include "cell/target.h"
#include "init/engine.h"
#include "init/session.h"
#include "steer/gate.h"
#include "workspace/broker.h"

#include <sys/prctl.h>
#include <sys/un.h>

enum { DOOR_BACKLOG = 128 };

/* Static, like the services' own state: all of it lives as long as the process. */
static struct cell_plan plan;
static struct root root;
static struct loopback loopback;
static struct session session;

/* Returns the listening socket. The root is still writable, and not yet the process's own. */
static int open_door(struct error *err)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = "." INSIDE_DOOR };
    cleanup_fd int folder_fd = target_open(root.fd, INSIDE_DIR, true, true);
    cleanup_fd int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (folder_fd < 0 || fd < 0 || fchdir(root.fd) < 0 ||
        bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, DOOR_BACKLOG) < 0)
        return error_set(err, errno, "cannot make '%s' in the cell", INSIDE_DOOR);
    return take_fd(&fd);
}

static int start_services(struct error *err)
{
    struct landlock domain;
    session.loop = trap_loop_new();
    const struct service_start start = { session.loop, &domain, &plan.attachments };
    if (confine_begin(&domain, &root, err) < 0 ||
        connect_start(&start, &root, &loopback, err) < 0 || broker_start(&start, err) < 0 ||
        gate_start(&start, err) < 0)
        return -1;
    listeners_start(&start);
    nesting_start(session.loop);
    return confine_self(&domain, &plan, err);
}

static int run_cell(struct error *err)
{
    mode_t user_mask = umask(0);
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || privileges_hold_back(true) < 0)
        return error_set(err, errno, "cannot shield the cell's first process");
    if (cell_enter_namespaces(err) < 0 || loopback_start(&loopback, err) < 0 ||
        root_begin(&root, err) < 0 || cell_plan_receive(&plan, CONTROL_FD, err) < 0 ||
        root_fill(&root, &plan, err) < 0)
        return -1;
    cleanup_fd int door_fd = open_door(err);
    if (door_fd < 0 || root_enter(&root, err) < 0 || session_open(&session, &plan, err) < 0 ||
        engine_prepare(&session.engine, &plan, err) < 0 || start_services(err) < 0)
        return -1;

    int listener_fd = command_prepare(&session.command, &plan, &root, user_mask, err);
    if (listener_fd < 0)
        return -1;
    trap_listen(session.loop, listener_fd);
    /* Calls that wait hold descriptors here, more than the command's own limit may allow. */
    fs_raise_descriptor_limit();
    if (channel_send_fds(CONTROL_FD, CONTROL_READY, NULL, &door_fd, 1) < 0)
        return error_set(err, errno, "cannot reach the supervisor");
    close_fd(&door_fd);
    return session_serve(&session, &plan, err);
}

int main(void)
{
    if (getpid() != 1) {
        say("riegel-cell is a part of riegel, and cannot run by itself");
        return 2;
    }
    struct error err;
    cleanup_buf struct buf report = BUF_INIT(CHANNEL_MAX_BODY);
    bool failed = run_cell(&err) < 0;
    if (failed)
        error_pack(&err, &report);
    else
        buf_put_u32(&report, (uint32_t)session.status);
    _exit(channel_send(CONTROL_FD, failed ? CONTROL_FAILED : CONTROL_EXITED, &report) < 0);
}
