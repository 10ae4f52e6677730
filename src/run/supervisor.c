/* Takes a run through its steps. */
#include "run/run.h"

#include "base/doubt.h"
#include "base/fs.h"
#include "base/signals.h"
#include "base/text.h"
#include "policy/policy.h"
#include "record/record.h"
#include "run/cell.h"
#include "run/door.h"
#include "run/guest.h"
#include "run/home.h"
#include "run/image.h"
#include "run/links.h"
#include "run/paste.h"
#include "run/publish.h"
#include "run/recording.h"
#include "run/sign.h"
#include "run/terminal.h"
#include "run/tier.h"

#include <event2/event.h>
#include <signal.h>
#include <stddef.h>
#include <sys/wait.h>

enum { HOSTS_NAMED = 3 };

static const struct run_part *const parts[] = {
    &image_part,       &door_part,    &terminal_part, &home_part,    &changes_part, &workspace_part,
    &credentials_part, &presets_part, &agent_part,    &network_part, &steer_part,   &asks_part,
    &publish_part,     &links_part,   &sign_part,     &paste_part,   &limits_part,
};

typedef int run_step(struct run *run, struct error *err);

static int take_step(struct run *run, run_step *step, struct error *err)
{
    return step ? step(run, err) : 0;
}

/* `step` is the offset of one of the steps in struct run_part. */
static int each_part(struct run *run, size_t step, struct error *err)
{
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
        if (take_step(run, *(run_step *const *)((const char *)parts[i] + step), err) < 0)
            return -1;
    return 0;
}

void run_hold(struct run *run)
{
    run->holds++;
}

void run_release(struct run *run)
{
    run->holds--;
}

static void say_opening_line(const struct run *run)
{
    cleanup_strv struct strv hosts = { 0 };
    size_t more = 0;
    POLICY_FOREACH (rule, &run->policy->network.allow) {
        if (strv_contains(&hosts, rule->text))
            continue;
        if (hosts.count < HOSTS_NAMED)
            strv_add(&hosts, rule->text);
        else
            more++;
    }
    if (more)
        strv_push(&hosts, xasprintf("%zu more", more));
    cleanup_free char *named = strv_join(&hosts, ", ");
    say("%s cell, %s workspace; %s%s; %zu hidden file%s", policy_tier_name(run->policy->tier),
        policy_mode_name(run->policy->workspace.mode), hosts.count ? "hosts: " : "no hosts", named,
        run->hidden_count, run->hidden_count == 1 ? "" : "s");
}

/* Whoever is at the other end of a pipe must notice when the command closes it. */
static void let_go_of_pipes(void)
{
    cleanup_fd int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; null_fd >= 0 && fd <= STDOUT_FILENO; fd++)
        if (!isatty(fd))
            dup2(null_fd, fd);
}

static int take_steps(struct run *run, struct error *err)
{
    /* The poll back end starts faster than epoll, and the supervisor watches few descriptors. */
    struct event_config *config = event_config_new();
    if (config && event_config_avoid_method(config, "epoll") == 0 &&
        event_config_set_flag(config, EVENT_BASE_FLAG_IGNORE_ENV | EVENT_BASE_FLAG_NOLOCK) == 0)
        run->events = event_base_new_with_config(config);
    if (config)
        event_config_free(config);
    if (!run->events)
        return error_set(err, errno, "cannot start the event loop");

    if (run_tier_admit(run, err) < 0)
        return -1;
    const struct run_part *tier = &run->tier->part;
    if (take_step(run, tier->begin, err) < 0 ||
        each_part(run, offsetof(struct run_part, begin), err) < 0 ||
        run_recording_start(run, err) < 0 ||
        each_part(run, offsetof(struct run_part, prepare), err) < 0)
        return -1;
    if (run_home_seal(run, err) < 0 || take_step(run, tier->prepare, err) < 0 ||
        doubt_check(err) < 0 || run_cell_build(run, err) < 0 ||
        each_part(run, offsetof(struct run_part, ready), err) < 0 ||
        take_step(run, tier->ready, err) < 0 || run_signals_start(run, err) < 0)
        return -1;
    if (run->on_terminal && !run->quiet)
        say_opening_line(run);
    let_go_of_pipes();
    run_terminal_refresh(run);
    return run_cell_execute(run, err);
}

int run_open(struct run *run, struct error *err)
{
    /* A closed standard stream would be taken by the next file that is opened. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
            return error_set(err, errno, "cannot open /dev/null");
    run->on_terminal = isatty(STDERR_FILENO);
    run->home_fd = -1;
    run->plan.ignored_signals = signals_ignored();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    run->cell = xcalloc(1, sizeof *run->cell);
    run->cell->process = (struct cell){ .pid_fd = -1, .control_fd = -1 };
    run->cell->forced_status = -1;
    return run_cell_open(run, err);
}

static int exit_status_of(const struct run_cell *cell)
{
    if (cell->failed)
        return RUN_EXIT_REFUSED;
    if (cell->forced_status >= 0)
        return cell->forced_status;
    return WIFSIGNALED(cell->wait_status) ? 128 + WTERMSIG(cell->wait_status)
                                          : WEXITSTATUS(cell->wait_status);
}

static void release(struct run *run)
{
    run_serve_close(run);
    /* The first process has reported that it is the last, and is exiting. The kernel takes
     * milliseconds to dismantle its namespaces, and nothing depends on that. */
    if (run->cell_pid > 0)
        waitpid(run->cell_pid, NULL, WNOHANG);
    if (run->events)
        event_base_free(run->events);
    cell_plan_free(&run->plan);
    policy_free(run->policy);
    places_free(&run->places);
    map_free_with(&run->cell->bound, free);
    free(run->cell);
}

int run_supervise(struct run *run)
{
    struct run_cell *cell = run->cell;
    struct error err;
    if (take_steps(run, &err) < 0)
        run_fail(run, &err);
    run_cell_close(run);
    run_terminal_close(run);
    run_catch_up(run);
    while (run->holds && event_base_loop(run->events, EVLOOP_ONCE) == 0)
        continue;
    run_signals_stop();
    if (cell->failed) {
        error_print(&cell->failure);
        run_record(run, &(struct record_event){ .kind = RECORD_RUN,
                                                .decision = RECORD_NOTE,
                                                .target = "failure",
                                                .detail = cell->failure.message });
    }
    run->exit_status = exit_status_of(cell);
    bool by_signal = !cell->failed && cell->forced_status < 0 && WIFSIGNALED(cell->wait_status);

    if (run->tier && run->tier->part.finish)
        run->tier->part.finish(run);
    run_guest_close(run);
    for (size_t i = ARRAY_SIZE(parts); i-- > 0;)
        if (parts[i]->finish)
            parts[i]->finish(run);
    if (run_recording_end(run, &err) < 0)
        error_print(&err);
    release(run);
    if (by_signal && run->exit_status > 128) /* a limit may have turned out to be the cause */
        signals_die_by(run->exit_status - 128);
    return run->exit_status;
}
