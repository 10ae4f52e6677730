/* Runs the command gate in a guest. If it dies, its listener closes and every exec fails. */
#include "guest/gatekeeper.h"

#include "base/door.h"
#include "base/spawn.h"
#include "cell/confine.h"
#include "cell/plan.h"
#include "guest/roles.h"
#include "steer/gate.h"
#include "steer/rules.h"

#include <fcntl.h>
#include <signal.h>

enum { KEEPER_READY = 1, KEEPER_FAILED, KEEPER_LISTENER };
enum { COMMAND_FD = 3, HOST_FD };

static int start_gate(struct trap_loop *loop, struct error *err)
{
    static struct cell_plan plan;
    int rules_fd = open(INSIDE_RULES, O_RDONLY | O_CLOEXEC);
    if (rules_fd < 0 || channel_send(HOST_FD, DOOR_GATE, NULL) < 0)
        return error_set(err, errno, "cannot start the command gate");
    cell_plan_attach(&plan, GATE_RULES, rules_fd);
    cell_plan_attach(&plan, GATE_CHANNEL, HOST_FD);
    return gate_start(&(struct service_start){ loop, NULL, &plan.attachments }, err);
}

static void keep_gate(void)
{
    struct trap_loop *loop = trap_loop_new();
    struct error err;
    if (start_gate(loop, &err) < 0) {
        cleanup_buf struct buf report = BUF_INIT(CHANNEL_MAX_BODY);
        error_pack(&err, &report);
        (void)!channel_send(COMMAND_FD, KEEPER_FAILED, &report);
        return;
    }
    struct message message;
    if (channel_send(COMMAND_FD, KEEPER_READY, NULL) < 0 ||
        channel_receive(COMMAND_FD, &message) <= 0 || message.fd_count != 1)
        return;
    trap_listen(loop, message.fds[0]);
    if (trap_run(loop, &err) < 0)
        error_print(&err);
}

int gatekeeper_start(struct mux *mux, int *reports_fd, struct error *err)
{
    int host[2];
    int command[2];
    if (channel_pair(host, err) < 0 || channel_pair(command, err) < 0)
        return -1;
    pid_t pid = fcntl(host[0], F_SETFL, O_NONBLOCK) < 0 ? -1 : fork();
    if (pid == 0) {
        const int fds[] = { -1, -1, STDERR_FILENO, [COMMAND_FD] = command[1], [HOST_FD] = host[1] };
        /* Whoever reads a pipe of the command's must not wait for this process. */
        if (setpgid(0, 0) == 0 && spawn_prepare_child(fds, ARRAY_SIZE(fds)) == 0 &&
            close_range(ARRAY_SIZE(fds), ~0U, 0) == 0 && signal(SIGPIPE, SIG_IGN) != SIG_ERR &&
            signal(SIGTTOU, SIG_IGN) != SIG_ERR)
            keep_gate();
        _exit(GUEST_EXIT_FAILED);
    }
    close(command[1]);
    if (pid < 0)
        return error_set(err, errno, "cannot start the command gate");
    mux_open(mux, STREAM_DOOR, NULL, host[0], MUX_BOTH);
    *reports_fd = host[1];
    return command[0];
}

int gatekeeper_submit(int gate_fd, struct error *err)
{
    cleanup_message struct message message;
    if (channel_receive(gate_fd, &message) <= 0)
        return error_set(err, 0, "the command gate has died");
    if (message.type != KEEPER_READY)
        return error_unpack(err, &message.body);
    cleanup_fd int listener_fd = confine_trap_exec(err);
    if (listener_fd < 0)
        return -1;
    if (channel_send_fds(gate_fd, KEEPER_LISTENER, NULL, &listener_fd, 1) < 0)
        return error_set(err, errno, "cannot reach the command gate");
    return 0;
}
