/* Removes old records. */
#include "changes/prune.h"

#include "base/clock.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/subject.h"
#include "record/store.h"
#include "workspace/held.h"

#include <sys/file.h>

enum {
    HOUR_MS = 3600 * 1000,
    DEBRIS_AGE_S = 24 * 3600,
    AUTOMATIC_BUDGET_MS = 250,
    SIZE_DEPTH = 128,
    SIZE_SHARE = 50, /* a run that saves this part of the limit makes pruning due */
};

#define DOOMED_PREFIX "gone-"

static uint64_t disk_usage(int dir_fd, const char *name, int depth)
{
    struct stat status;
    if (fstatat(dir_fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return 0;
    uint64_t bytes = (uint64_t)status.st_blocks * 512;
    cleanup_dir DIR *dir = S_ISDIR(status.st_mode) && depth ? fs_open_dir(dir_fd, name) : NULL;
    for (const struct dirent *entry; dir && (entry = fs_next_entry(dir));)
        bytes += disk_usage(dirfd(dir), entry->d_name, depth - 1);
    return bytes;
}

/* A project, a --policy file or a flag speaks for its own workspace only. */
static bool is_general(const struct policy *policy, const char *key)
{
    const struct policy_rule *rule = policy_setting(policy, key);
    return !rule || rule->origin.layer <= LAYER_USER;
}

/* Whatever cannot be told counts as waiting. */
static bool has_waiting(const struct places *places, const struct record_info *info)
{
    cleanup_subject struct subject subject = SUBJECT_INIT;
    cleanup_held_list struct held_list list = { 0 };
    struct error err;
    if (subject_open(&subject, places, info->id, false, &err) < 0)
        return streq(info->mode, "staged") || err.code == EPROTONOSUPPORT;
    cleanup_held struct held *held = held_open(&subject.places, &err);
    if (!held || held_list(held, &list, &err) < 0)
        return true;
    for (size_t i = 0; i < list.count; i++)
        if (!list.items[i].quiet && streq(list.items[i].run, info->id))
            return true;
    return subject_count_waiting(&subject) > 0;
}

/* Renamed first, so that nobody finds half a record. */
static int remove_record(int runs_fd, const char *id, struct error *err)
{
    cleanup_free char *doomed = xasprintf(DOOMED_PREFIX "%s", id);
    if (renameat(runs_fd, id, runs_fd, doomed) < 0 && errno != ENOSPC)
        return errno == ENOENT ? 0
                               : error_set(err, errno, "cannot remove the record of run %s", id);
    if (fs_remove_tree(runs_fd, doomed) < 0 || fs_remove_tree(runs_fd, id) < 0)
        return error_set(err, errno, "cannot remove the record of run %s", id);
    return 0;
}

/* What killed commands have left: half-removed and half-made records, and git's scratch folders. */
static void sweep(const struct places *places, const char *folder)
{
    cleanup_free char *path = path_join(places->state_dir, folder);
    cleanup_dir DIR *dir = fs_open_dir(AT_FDCWD, path);
    for (const struct dirent *entry; dir && (entry = fs_next_entry(dir));) {
        cleanup_free char *start = path_join(entry->d_name, "run.json");
        struct stat status;
        bool debris = starts_with(entry->d_name, DOOMED_PREFIX) ||
                      (faccessat(dirfd(dir), start, F_OK, 0) < 0 && errno == ENOENT &&
                       fstatat(dirfd(dir), entry->d_name, &status, 0) == 0 &&
                       status.st_mtime < time(NULL) - DEBRIS_AGE_S);
        if (debris && fs_remove_tree(dirfd(dir), entry->d_name) < 0)
            say("cannot remove '%s/%s': %s", path, entry->d_name, strerror(errno));
    }
}

struct candidate {
    uint64_t bytes;
    bool counts; /* towards the size limit */
    bool latest; /* the latest run in its workspace that changed something */
};

static bool changed_something(const struct places *places, const struct record_info *info)
{
    cleanup_subject struct subject subject = SUBJECT_INIT;
    struct error ignored;
    cleanup_free char *sealed = path_join(info->path, "changes");
    /* The run that prunes is itself still alive. */
    return record_is_run(info) && (!info->alive || access(sealed, F_OK) == 0) &&
           subject_has_traces(info->path) &&
           (subject_open(&subject, places, info->id, false, &ignored) < 0 ||
            change_set_matters(&subject.set));
}

/* Returns the size of all that count. */
static uint64_t measure(const struct places *places, const struct policy *policy, int runs_fd,
                        const struct record_list *list, struct candidate *candidates)
{
    cleanup(map_free) struct map seen = { 0 };
    uint64_t total = 0;
    for (size_t i = 0; i < list->count; i++) {
        candidates[i].bytes = disk_usage(runs_fd, list->items[i].id, SIZE_DEPTH);
        candidates[i].counts = is_general(policy, "record.max_size") ||
                               streq(list->items[i].workspace, places->workspace);
        total += candidates[i].counts ? candidates[i].bytes : 0;
    }
    for (size_t i = 0; total > policy->record.max_bytes && i < list->count; i++) {
        const struct record_info *info = &list->items[i];
        candidates[i].latest = !map_has(&seen, info->workspace) && changed_something(places, info);
        if (candidates[i].latest)
            map_put(&seen, info->workspace, NULL);
    }
    return total;
}

static bool is_too_old(const struct places *places, const struct policy *policy,
                       const struct record_info *info)
{
    cleanup_free char *log = path_join(info->path, "events.jsonl");
    struct stat status;
    int64_t ended_us = info->ended_us ? info->ended_us : info->started_us;
    if (!info->ended_us && stat(log, &status) == 0 && status.st_mtime > ended_us / 1000000)
        ended_us = (int64_t)status.st_mtime * 1000000;
    int64_t age_ms = (store_now_us() - ended_us) / 1000;
    return policy->record.keep_ms && age_ms > 0 && (uint64_t)age_ms > policy->record.keep_ms &&
           (is_general(policy, "record.keep") || streq(info->workspace, places->workspace));
}

/* Returns 1 if the budget ran out first. A budget of 0 is none. */
static int prune(const struct places *places, const struct policy *policy, struct pruning *pruning,
                 int64_t budget_ms, struct error *err)
{
    cleanup_record_list struct record_list list = { 0 };
    cleanup_free char *runs = path_join(places->state_dir, "runs");
    cleanup_fd int runs_fd = fs_open(AT_FDCWD, runs, O_PATH | O_DIRECTORY, 0);
    if (record_list(places, true, &list, err) < 0)
        return -1;
    cleanup_free struct candidate *candidates = xcalloc(list.count + 1, sizeof *candidates);
    uint64_t total = measure(places, policy, runs_fd, &list, candidates);
    int64_t deadline_ms = clock_now_ms() + budget_ms;
    for (size_t i = list.count; i-- > 0;) {
        const struct record_info *info = &list.items[i];
        const struct candidate *candidate = &candidates[i];
        bool too_much = policy->record.max_bytes && total > policy->record.max_bytes &&
                        candidate->counts && !candidate->latest;
        bool due = !info->alive && (too_much || is_too_old(places, policy, info));
        if (!due || has_waiting(places, info)) {
            pruning->kept++;
            pruning->waiting += due;
            pruning->kept_bytes += candidate->bytes;
            continue;
        }
        if (!pruning->dry_run && remove_record(runs_fd, info->id, err) < 0)
            return -1;
        strv_add(&pruning->removed, info->id);
        pruning->removed_bytes += candidate->bytes;
        total -= candidate->counts ? candidate->bytes : 0;
        if (budget_ms && clock_now_ms() > deadline_ms)
            return 1;
    }
    if (!pruning->dry_run) {
        sweep(places, "runs");
        sweep(places, "scratch");
    }
    return 0;
}

int prune_records(const struct places *places, const struct policy *policy, struct pruning *pruning,
                  struct error *err)
{
    return prune(places, policy, pruning, 0, err);
}

void prune_if_due(const struct places *places, const struct policy *policy, uint64_t saved_bytes)
{
    cleanup_free char *path = path_join(places->state_dir, "pruned");
    uint64_t keep_ms = policy->record.keep_ms;
    int64_t interval_ms = keep_ms && keep_ms < HOUR_MS ? (int64_t)keep_ms : HOUR_MS;
    struct stat stamp;
    int64_t age_ms = stat(path, &stamp) < 0 ? INT64_MAX
                                            : store_now_us() / 1000 - stamp.st_mtim.tv_sec * 1000 -
                                                  stamp.st_mtim.tv_nsec / 1000000;
    if (age_ms >= 0 && age_ms < interval_ms &&
        (!policy->record.max_bytes || saved_bytes < policy->record.max_bytes / SIZE_SHARE))
        return;
    cleanup_fd int fd = fs_open(AT_FDCWD, path, O_WRONLY | O_CREAT, 0600);
    if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0)
        return;
    struct pruning pruning = { 0 };
    struct error err;
    int result = prune(places, policy, &pruning, AUTOMATIC_BUDGET_MS, &err);
    if (result < 0)
        error_print(&err);
    static const struct timespec long_ago[2];
    futimens(fd, result > 0 ? long_ago : NULL);
    strv_free(&pruning.removed);
}
