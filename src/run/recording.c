/* Keeps a run's record, with no credential in it. */
#include "run/recording.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/text.h"
#include "config.h"
#include "policy/policy.h"
#include "record/record.h"
#include "record/sink.h"
#include "record/store.h"
#include "run/credentials.h"
#include "run/door.h"

#include <sys/utsname.h>

enum { MANIFEST_MAX = 1 << 20, MANIFEST_LEVELS = 3 };

static char *blanked(struct run *run, const char *text)
{
    return text ? run_secrets_blank(run, text) : NULL;
}

void run_record(struct run *run, const struct record_event *event)
{
    cleanup_free char *target = blanked(run, event->target);
    cleanup_free char *hint = blanked(run, event->hint);
    cleanup_free char *detail = blanked(run, event->detail);
    struct record_event clean = *event;
    clean.target = target;
    clean.hint = hint;
    clean.detail = detail;
    struct error err;
    if (run->record &&
        (record_append(run->record, &clean, &err) < 0 || record_sink_pump(run->sink, &err) < 0))
        run_fail(run, &err);
    if (event->decision == RECORD_DENY && event->kind != RECORD_ASK)
        run_door_note_denial(run, &clean);
}

/* Running the agent to ask would cost more than the launch. npm keeps the version in a manifest
 * above the program, and the vendors' installers in a folder's or the program's name. An image may
 * have an agent of its own, whose version is then unknown. */
static json_t *agent_version(const struct run *run)
{
    struct error unused;
    cleanup_free char *program =
        run->agent && !run->policy->image ? spawn_find(&run->places, run->agent, &unused) : NULL;
    cleanup_free char *path = program ? places_resolve(program) : NULL;
    for (int level = 0; path && *path && level < MANIFEST_LEVELS; level++) {
        const char *name = path_base(path);
        if (strchr(name, '.') && !name[strspn(name, "0123456789.")])
            return store_text(name);
        *strrchr(path, '/') = '\0';
        cleanup_free char *manifest = path_join(path, "package.json");
        cleanup_buf struct buf text = BUF_INIT(MANIFEST_MAX);
        if (fs_read(AT_FDCWD, manifest, &text) == 0) {
            cleanup_json json_t *package = json_loads(buf_text(&text), 0, NULL);
            return store_text(store_get_text(package, "version"));
        }
    }
    return json_null();
}

static int note_versions(const struct run *run, struct error *err)
{
    struct utsname system = { .release = "" };
    uname(&system);
    cleanup_json json_t *versions =
        json_pack("{ss so so}", "riegel", RIEGEL_VERSION, "kernel", store_text(system.release),
                  "agent", agent_version(run));
    return store_write(record_fd(run->record), "versions.json", versions, err);
}

int run_recording_start(struct run *run, struct error *err)
{
    cleanup_json json_t *policy = policy_to_json(run->policy);
    cleanup_free char *dumped = json_dumps(policy, JSON_COMPACT);
    cleanup_free char *policy_text = blanked(run, dumped);
    cleanup_strv struct strv argv = { 0 };
    for (size_t i = 0; i < run->plan.argv.count; i++)
        strv_push(&argv, run_secrets_blank(run, run->plan.argv.items[i]));
    const struct record_start start = {
        .places = &run->places,
        .name = run->name,
        .argv = &argv,
        .agent = run->agent,
        .mode = policy_mode_name(run->policy->workspace.mode),
        .tier = policy_tier_name(run->policy->tier),
        .policy_json = policy_text,
    };
    run->record = record_create(&start, err);
    if (!run->record || note_versions(run, err) < 0)
        return -1;
    if (run->policy->record.sink == SINK_NONE)
        return 0;
    run->sink = record_sink_open(run->record, policy_hash(run->policy).hex, err);
    return run->sink ? record_sink_pump(run->sink, err) : -1;
}

int run_recording_end(struct run *run, struct error *err)
{
    int result = record_close(take_ptr(&run->record), run->exit_status, err);
    if (result == 0)
        result = record_sink_pump(run->sink, err);
    record_sink_close(take_ptr(&run->sink));
    return result;
}
