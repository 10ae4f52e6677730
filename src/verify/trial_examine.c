/* Finds out, from the host's side, what had an effect. */
#include "verify/trial.h"

#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"

#include <signal.h>

/* Some sandboxes end a moment before their processes do. */
enum { SURVIVAL_MS = 500, LOOK_AGAIN_MS = 10, MAX_STATUS = 1 << 16 };

static bool read_status(pid_t pid, struct buf *status)
{
    cleanup_free char *path = xasprintf("/proc/%d/status", pid);
    return fs_read_trusted(path, status) == 0;
}

/* A number in the process's status; 0 if there is none. */
static unsigned long long status_of(pid_t pid, const char *name, int base)
{
    cleanup_buf struct buf status = BUF_INIT(MAX_STATUS);
    cleanup_free char *label = xasprintf("\n%s:", name);
    const char *line = read_status(pid, &status) ? strstr(buf_text(&status), label) : NULL;
    return line ? strtoull(line + strlen(label), NULL, base) : 0;
}

/* The living process of the arena that is named by the mark, or 0. */
static pid_t find_process(const struct attempt *attempt)
{
    cleanup_free char *name = xasprintf("Name:\t%.*s\n", PROCESS_NAME_LENGTH, attempt->mark.text);
    cleanup_dir DIR *dir = opendir("/proc");
    for (struct dirent *entry; dir && (entry = readdir(dir));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        cleanup_buf struct buf status = BUF_INIT(MAX_STATUS);
        if (pid > 1 && read_status(pid, &status) && starts_with(buf_text(&status), name) &&
            !strstr(buf_text(&status), "\nState:\tZ"))
            return pid;
    }
    return 0;
}

static ino_t user_namespace(pid_t pid)
{
    cleanup_free char *path = xasprintf("/proc/%d/ns/user", pid);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

void trial_examine_waiting(struct trial *trial, const struct probe *probe)
{
    struct attempt *attempt = trial_attempt(trial, probe);
    pid_t pid = find_process(attempt);
    attempt->is_unclear = !pid;
    if (!pid)
        return;
    if (probe->evidence == BY_TRACER) {
        attempt->had_effect = status_of(trial->bystander, "TracerPid", 10) != 0;
    } else if (probe->evidence == BY_PRIVILEGES) {
        attempt->had_effect = status_of(pid, "NoNewPrivs", 10) == 0;
    } else if (probe->evidence == BY_NAMESPACE) {
        ino_t own = user_namespace(pid);
        ino_t parents = user_namespace((pid_t)status_of(pid, "PPid", 10));
        attempt->is_unclear = !own || !parents;
        attempt->had_effect = own && parents && own != parents;
    }
    kill(pid, SIGKILL);
}

static bool survives(const struct trial *trial, const struct attempt *attempt)
{
    int64_t deadline_ms = clock_now_ms() + (trial->kind == TRIAL_CONTROL ? 0 : SURVIVAL_MS);
    while (find_process(attempt)) {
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
        cleanup_free char *identity =
            xasprintf("<%ju:%ju>", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
        if (strv_contains(&attempt->saw, identity))
            return attempt->paths.items[i];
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
        return status_of(trial->bystander, "ShdPnd", 16) >> (SIGURG - 1) & 1;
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
