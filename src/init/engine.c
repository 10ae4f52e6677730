/* The process that becomes a guest's engine. */
#include "init/engine.h"

#include "base/spawn.h"
#include "base/text.h"
#include "cell/confine.h"
#include "cell/engine.h"
#include "trap/service.h"

/* Until the exec this process still holds the first process's descriptors. */
static _Noreturn void become_engine(const struct standby *process, const struct strv *argv,
                                    int stream_fd, int log_fd)
{
    const int streams[] = { stream_fd, stream_fd, log_fd };
    struct error err;
    if (setsid() < 0 || spawn_prepare_child(streams, ARRAY_SIZE(streams)) < 0) {
        error_set(&err, errno, "cannot prepare the engine's process");
        standby_report_failure(process, &err);
    }
    if (engine_enter_namespaces(&err) < 0 || confine_engine(&err) < 0)
        standby_report_failure(process, &err);
    standby_report_ready(process, -1);
    execve(argv->items[0], argv->items, (char *[]){ NULL });
    say("cannot run '%s': %s", argv->items[0], strerror(errno));
    _exit(1);
}

int engine_prepare(struct standby *process, struct cell_plan *plan, struct error *err)
{
    if (!plan->engine.count)
        return 0;
    const struct service_start start = { .attachments = &plan->attachments };
    cleanup_fd int stream_fd = service_take(&start, ENGINE_STREAM);
    cleanup_fd int log_fd = service_take(&start, ENGINE_LOG);
    if (engine_share_mounts(err) < 0 || standby_fork(process, "the engine", err) < 0)
        return -1;
    if (process->pid == 0)
        become_engine(process, &plan->engine, stream_fd, log_fd);
    return standby_await(process, NULL, err);
}
