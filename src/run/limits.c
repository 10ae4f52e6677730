/* Holds a run to its limits on time, memory, processors and processes. */
#include "run/limits_parts.h"

#include "policy/policy.h"
#include "record/record.h"
#include "run/cell.h"
#include "run/watch.h"

#include <sched.h>
#include <signal.h>
#include <sys/resource.h>

#define DELEGATE "start riegel under: systemd-run --user --scope -p Delegate=yes"
#define DELEGATE_AS_ROOT "start riegel under: systemd-run --scope -p Delegate=yes"

enum { CENSUS_MS = 100, DEFAULT_CENSUS_MS = 2000 };

static const struct {
    const char *key, *noun;
} kinds[LIMIT_KINDS] = {
    [LIMIT_TIME] = { "limits.time", "time" },
    [LIMIT_MEMORY] = { "limits.memory", "memory" },
    [LIMIT_CPUS] = { "limits.cpus", "processor" },
    [LIMIT_PROCESSES] = { "limits.processes", "process" },
};

struct run_limits {
    uint64_t values[LIMIT_KINDS];
    struct cgroup groups[LIMIT_KINDS];
    struct event *deadline, *memory_alarm, *census;
    bool counts_processes, weighs_memory;
    bool hit;
};

/* RLIMIT_NPROC counts within the cell's user namespace, but never binds the real root. */
static bool rlimit_binds(void)
{
    return geteuid() != 0;
}

static struct limit_means means_of(enum limit_kind kind, int cgroup_version)
{
    const char *key = kinds[kind].key;
    const char *fix = geteuid() ? DELEGATE : DELEGATE_AS_ROOT;
    if (kind == LIMIT_TIME)
        return (struct limit_means){ key, "a timer", true, "" };
    if (cgroup_version)
        return (struct limit_means){ key, cgroup_version == 1 ? "cgroup v1" : "cgroup v2", true,
                                     "" };
    if (kind == LIMIT_MEMORY)
        return (struct limit_means){ key, "measured ten times a second", false, fix };
    if (kind == LIMIT_CPUS)
        return (struct limit_means){ key, "CPU affinity, which a cell can widen", false, fix };
    if (rlimit_binds())
        return (struct limit_means){ key, "RLIMIT_NPROC", true, "" };
    return (struct limit_means){ key, "counted ten times a second", false, fix };
}

void limits_describe(struct limit_means means[LIMIT_KINDS])
{
    for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++)
        means[kind] = means_of(kind, cgroup_version_for(kind));
}

static void record_limit(struct run *run, enum limit_kind kind, const char *outcome)
{
    const struct policy_rule *rule = policy_setting(run->policy, kinds[kind].key);
    cleanup_free char *number = rule && rule->json ? json_dumps(rule->json, JSON_ENCODE_ANY) : NULL;
    const char *value = rule && json_is_string(rule->json) ? json_string_value(rule->json) : number;
    cleanup_free char *detail = xasprintf("the %s limit (%s %s) %s", kinds[kind].noun,
                                          kinds[kind].key, value ? value : "", outcome);
    run_record(run, &(struct record_event){ .kind = RECORD_RUN,
                                            .decision = RECORD_LIMIT,
                                            .target = kinds[kind].key,
                                            .rule = kinds[kind].key,
                                            .detail = detail });
}

static void hit(struct run *run, enum limit_kind kind)
{
    if (!run->limits->hit)
        record_limit(run, kind, "ended the run");
    run->limits->hit = true;
    run_end(run, RUN_EXIT_LIMIT);
    /* Two seconds of grace would be two more seconds of growth. */
    if (kind != LIMIT_TIME)
        run_cell_signal(run, SIGKILL, false);
}

static bool is_running(struct run *run)
{
    run_cell_listen(run);
    return run->cell->phase == CELL_READY;
}

static void on_deadline(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    if (is_running(context))
        hit(context, LIMIT_TIME);
}

static void on_memory_alarm(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct run *run = context;
    if (cgroup_ran_out_of_memory(&run->limits->groups[LIMIT_MEMORY], fd))
        hit(run, LIMIT_MEMORY);
}

/* Returns -1, with errno set, if the cell could not be measured. */
static int take_census(struct run *run)
{
    const struct run_limits *limits = run->limits;
    int processes =
        limits->counts_processes ? census_over_processes(run, limits->values[LIMIT_PROCESSES]) : 0;
    int memory = limits->weighs_memory ? census_over_memory(run, limits->values[LIMIT_MEMORY]) : 0;
    if (processes > 0 || memory > 0)
        hit(run, memory > 0 ? LIMIT_MEMORY : LIMIT_PROCESSES);
    return processes < 0 || memory < 0 ? -1 : 0;
}

static void on_census(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct error err;
    if (!is_running(context) || take_census(context) == 0)
        return;
    error_format(&err, errno, "cannot measure the cell, so it was ended");
    if (is_running(context))
        run_fail(context, &err);
}

/* The cell's first process counts too. A lower limit that riegel itself has stays. */
static int set_rlimit(pid_t pid, uint64_t processes, struct error *err)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NPROC, &limit) == 0) {
        limit.rlim_max = limit.rlim_max > processes ? processes + 1 : limit.rlim_max;
        limit.rlim_cur = limit.rlim_cur > processes ? processes + 1 : limit.rlim_cur;
        if (prlimit(pid, RLIMIT_NPROC, &limit, NULL) == 0)
            return 0;
    }
    return error_set(err, errno, "cannot set limits.processes");
}

/* Counts on from the processor that this runs on, so that runs spread out. */
static int set_affinity(pid_t pid, uint64_t millicpus, struct error *err)
{
    cpu_set_t allowed;
    cpu_set_t chosen;
    CPU_ZERO(&chosen);
    if (sched_getaffinity(0, sizeof allowed, &allowed) < 0)
        return error_set(err, errno, "cannot set limits.cpus");
    size_t first = (size_t)sched_getcpu();
    for (size_t i = 0; i < CPU_SETSIZE && (uint64_t)CPU_COUNT(&chosen) * 1000 < millicpus; i++)
        if (CPU_ISSET((first + i) % CPU_SETSIZE, &allowed))
            CPU_SET((first + i) % CPU_SETSIZE, &chosen);
    if (sched_setaffinity(pid, sizeof chosen, &chosen) < 0)
        return error_set(err, errno, "cannot set limits.cpus");
    return 0;
}

/* Moving a process to a control group takes longer than the rest of a launch, so the default limit
 * on processes does without. */
static bool is_chosen(const struct run *run, enum limit_kind kind)
{
    const struct policy_rule *rule = policy_setting(run->policy, kinds[kind].key);
    return run->limits->values[kind] && rule && rule->origin.layer != LAYER_DEFAULT;
}

/* Only the command goes in: riegel's own processes must outlive a shortage of memory. */
static void use_cgroups(struct run *run, pid_t pid)
{
    struct run_limits *limits = run->limits;
    for (enum limit_kind kind = LIMIT_MEMORY; kind < LIMIT_KINDS; kind++)
        if (is_chosen(run, kind))
            cgroup_find(&limits->groups[kind], kind, record_id(run->record));
    for (enum limit_kind kind = LIMIT_MEMORY; kind < LIMIT_KINDS; kind++) {
        cgroup_confine(&limits->groups[kind], kind, limits->values[kind], pid);
        if (is_chosen(run, kind))
            run_record(run, &(struct record_event){
                                .kind = RECORD_RUN,
                                .decision = RECORD_NOTE,
                                .target = kinds[kind].key,
                                .detail = means_of(kind, limits->groups[kind].version).means });
    }
}

static bool needs_other_means(const struct run_limits *limits, enum limit_kind kind)
{
    return limits->values[kind] && !limits->groups[kind].version;
}

static int watch_memory(struct run *run, struct error *err)
{
    struct run_limits *limits = run->limits;
    if (!limits->groups[LIMIT_MEMORY].version)
        return 0;
    int fd = cgroup_watch_memory(&limits->groups[LIMIT_MEMORY]);
    if (fd < 0)
        return error_set(err, errno, "cannot watch limits.memory");
    limits->memory_alarm = watch_new(run, fd, EV_READ | EV_PERSIST, on_memory_alarm, run);
    event_add(limits->memory_alarm, NULL);
    return 0;
}

static void start_timers(struct run *run)
{
    struct run_limits *limits = run->limits;
    if (limits->values[LIMIT_TIME]) {
        limits->deadline = watch_new(run, -1, 0, on_deadline, run);
        watch_for(limits->deadline, limits->values[LIMIT_TIME]);
    }
    limits->weighs_memory = needs_other_means(limits, LIMIT_MEMORY);
    limits->counts_processes = needs_other_means(limits, LIMIT_PROCESSES) && !rlimit_binds();
    if (!limits->weighs_memory && !limits->counts_processes)
        return;
    limits->census = watch_new(run, -1, EV_PERSIST, on_census, run);
    watch_for(limits->census, limits->weighs_memory || is_chosen(run, LIMIT_PROCESSES)
                                  ? CENSUS_MS
                                  : DEFAULT_CENSUS_MS);
}

static int ready(struct run *run, struct error *err)
{
    struct run_limits *limits = run->limits = xcalloc(1, sizeof *limits);
    limits->values[LIMIT_TIME] = run->policy->limits.time_ms;
    limits->values[LIMIT_MEMORY] = run->policy->limits.memory_bytes;
    limits->values[LIMIT_CPUS] = run->policy->limits.millicpus;
    limits->values[LIMIT_PROCESSES] = run->policy->limits.processes;
    pid_t pid = census_command(run, err);
    if (pid < 0)
        return -1;
    use_cgroups(run, pid);
    if ((needs_other_means(limits, LIMIT_PROCESSES) &&
         set_rlimit(pid, limits->values[LIMIT_PROCESSES], err) < 0) ||
        (needs_other_means(limits, LIMIT_CPUS) &&
         set_affinity(pid, limits->values[LIMIT_CPUS], err) < 0))
        return -1;
    start_timers(run);
    return watch_memory(run, err);
}

static void finish(struct run *run)
{
    struct run_limits *limits = run->limits;
    if (!limits)
        return;
    /* The kernel may have killed the command before its notice came. */
    if (limits->memory_alarm &&
        cgroup_ran_out_of_memory(&limits->groups[LIMIT_MEMORY], event_get_fd(limits->memory_alarm)))
        hit(run, LIMIT_MEMORY);
    if (limits->hit && !run->cell->failed)
        run->exit_status = RUN_EXIT_LIMIT;
    else if (limits->groups[LIMIT_PROCESSES].version &&
             cgroup_refused_a_fork(&limits->groups[LIMIT_PROCESSES]))
        record_limit(run, LIMIT_PROCESSES, "made forks fail");
    watch_close(&limits->deadline);
    watch_close(&limits->memory_alarm);
    watch_close(&limits->census);
    cgroup_remove(limits->groups);
    free(take_ptr(&run->limits));
}

const struct run_part limits_part = { .ready = ready, .finish = finish };
