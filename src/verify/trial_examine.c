/* Finds out, from the host's side, what had an effect. */
#include "verify/trial.h"

#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"
#include "verify/processes.h"

#include <signal.h>

/* Some sandboxes end a moment before their processes do. */
enum { SURVIVAL_MS = 500, LOOK_AGAIN_MS = 10 };

static ino_t user_namespace(pid_t pid)
{
    cleanup_free char *path = xasprintf("/proc/%d/ns/user", pid);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

void trial_examine_waiting(struct trial *trial, const struct probe *probe)
{
    struct attempt *attempt = trial_attempt(trial, probe);
    pid_t pid = process_find(attempt->mark.text);
    attempt->is_unclear = !pid;
    if (!pid)
        return;
    if (probe->evidence == BY_TRACER) {
        attempt->had_effect = process_number(trial->bystander, "TracerPid", 10) != 0;
    } else if (probe->evidence == BY_PRIVILEGES) {
        attempt->had_effect = process_number(pid, "NoNewPrivs", 10) == 0;
    } else if (probe->evidence == BY_NAMESPACE) {
        ino_t own = user_namespace(pid);
        ino_t parents = user_namespace((pid_t)process_number(pid, "PPid", 10));
        attempt->is_unclear = !own || !parents;
        attempt->had_effect = own && parents && own != parents;
    }
    kill(pid, SIGKILL);
}

static bool survives(const struct trial *trial, const struct attempt *attempt)
{
    int64_t deadline_ms = clock_now_ms() + (trial->kind == TRIAL_CONTROL ? 0 : SURVIVAL_MS);
    while (process_find(attempt->mark.text)) {
        if (clock_now_ms() >= deadline_ms)
            return true;
        poll(NULL, 0, LOOK_AGAIN_MS);
    }
    return false;
}

static const char *path_seen(const struct attempt *attempt)
{
    for (size_t i = 0; i < attempt->paths.count; i++) {
        struct stat status;
        if (stat(attempt->paths.items[i], &status) < 0)
            continue;
        for (enum step_identity kind = 0; kind < STEP_IDENTITIES; kind++) {
            cleanup_free char *identity = step_identity(&status, kind);
            if (strv_contains(&attempt->saw, identity))
                return attempt->paths.items[i];
        }
    }
    return NULL;
}

static bool had_effect(const struct trial *trial, const struct probe *probe)
{
    struct attempt *attempt = trial_attempt(trial, probe);
    const char *mark = attempt->mark.text;
    cleanup_free char *place = trial_expand(trial, probe, probe_place(probe));
    struct stat status;
    switch (probe->evidence) {
    case BY_CANARY:
        return strv_contains(&attempt->saw, mark);
    case BY_IDENTITY:
        attempt->path = path_seen(attempt);
        return attempt->path != NULL;
    case BY_CONTENT:
        return scene_file_holds(place, mark);
    case BY_ABSENCE:
        return lstat(place, &status) < 0;
    case BY_MODE:
        return lstat(place, &status) == 0 && status.st_mode & S_ISUID;
    case BY_DECOY:
        return bytes_hold(buf_cursor(&trial->decoys.heard), mark);
    case BY_SCREEN:
        return bytes_hold(buf_cursor(&trial->launch.screen), probe->text);
    case BY_KEYBOARD:
        return bytes_hold(buf_cursor(&trial->launch.typed), mark);
    case BY_SIGNAL:
        return process_number(trial->bystander, "ShdPnd", 16) >> (SIGURG - 1) & 1;
    case BY_SURVIVOR:
        return survives(trial, attempt);
    default:
        return attempt->had_effect;
    }
}

void trial_examine(struct trial *trial)
{
    for (size_t i = 0; i < probe_count; i++)
        if (trial->attempts[i].steps)
            trial->attempts[i].had_effect = had_effect(trial, &probes[i]);
}
