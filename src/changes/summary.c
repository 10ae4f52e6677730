/* Gathers what a summary says. */
#include "changes/summary.h"

#include "base/embedded.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/text.h"
#include "changes/apply.h"
#include "changes/commits.h"
#include "changes/diff.h"
#include "changes/ref_reader.h"
#include "git/config.h"
#include "record/events.h"
#include "record/store.h"

#include <fnmatch.h>

enum { LIST_MAX = 100, QUICK_FILES = 2000, HEAD_CHECKS_MAX = 20, CONFIG_MAX_BYTES = 1 << 20 };

struct tally {
    json_t *patterns; /* of build scripts */
    json_t *scripts, *folders, *protected_files, *protected_commits;
    json_int_t added, modified, deleted, lines_added, lines_removed, commits, refs;
};

static void append_within_limit(json_t *list, json_t *item)
{
    if (json_array_size(list) < LIST_MAX)
        json_array_append(list, item);
    json_decref(item);
}

static bool is_build_script(const struct tally *tally, const char *path)
{
    for (size_t i = 0; i < json_array_size(tally->patterns); i++)
        if (fnmatch(json_string_value(json_array_get(tally->patterns, i)), path_base(path), 0) == 0)
            return true;
    return false;
}

static void count_commit(struct tally *tally, const struct diff_entry *entry)
{
    tally->commits++;
    if (!entry->protected->count)
        return;
    json_t *paths = json_array();
    for (size_t i = 0; i < entry->protected->count; i++)
        json_array_append_new(paths, store_text(entry->protected->items[i]));
    append_within_limit(tally->protected_commits,
                        json_pack("{so so so}", "id", store_text(entry->path), "subject",
                                  store_text(entry->note), "paths", paths));
}

static void count(void *context, const struct diff_entry *entry)
{
    struct tally *tally = context;
    if (entry->kind == DIFF_COMMIT)
        count_commit(tally, entry);
    tally->refs += entry->kind == DIFF_REF;
    if (entry->kind == DIFF_FOLDER)
        append_within_limit(tally->folders, store_text(entry->path));
    if (entry->why)
        append_within_limit(tally->protected_files, store_text(entry->path));
    if (entry->kind != DIFF_FILE || entry->in_git)
        return;
    ++*(!entry->old_mode ? &tally->added : !entry->new_mode ? &tally->deleted : &tally->modified);
    tally->lines_added += (json_int_t)entry->added;
    tally->lines_removed += (json_int_t)entry->removed;
    if (entry->new_mode && is_build_script(tally, entry->path))
        append_within_limit(tally->scripts, store_text(entry->path));
}

/* A URL may carry a password. */
static char *without_user(const char *url)
{
    const char *host = strstr(url, "://");
    host = host ? host + strlen("://") : NULL;
    const char *at = host ? memrchr(host, '@', strcspn(host, "/")) : NULL;
    return at ? xasprintf("%.*s%s", (int)(host - url), url, at + 1) : xstrdup(url);
}

static bool has_setting(const struct git_config *config, const struct git_setting *wanted)
{
    for (size_t i = 0; i < config->count; i++)
        if (streq(config->items[i].key, wanted->key) && config->items[i].value &&
            streq(config->items[i].value, wanted->value))
            return true;
    return false;
}

static void add_remotes(json_t *list, const struct git_config *config,
                        const struct git_config *other, bool removed)
{
    for (size_t i = 0; i < config->count && json_array_size(list) < LIST_MAX; i++) {
        const struct git_setting *setting = &config->items[i];
        if (!setting->value ||
            !(git_key_matches("remote.*.url", setting->key) ||
              git_key_matches("remote.*.pushurl", setting->key)) ||
            (removed ? git_config_get(other, setting->key) != NULL : has_setting(other, setting)))
            continue;
        cleanup_free char *url = removed ? NULL : without_user(setting->value);
        json_array_append_new(
            list, json_pack("{so so}", "key", store_text(setting->key), "url", store_text(url)));
    }
}

static json_t *changed_remotes(struct subject *subject)
{
    const struct change *change = subject_git_change(subject, true, "config");
    cleanup_buf struct buf old_text = BUF_INIT(CONFIG_MAX_BYTES);
    cleanup_buf struct buf new_text = BUF_INIT(CONFIG_MAX_BYTES);
    cleanup_git_config struct git_config old = { 0 };
    cleanup_git_config struct git_config new = { 0 };
    json_t *list = json_array();
    bool exact;
    if (change && change->after.mode && subject_read_before(subject, change, &old_text) == 0 &&
        subject_read_after(subject, change, &new_text, &exact) == 0 &&
        git_config_parse(buf_cursor(&new_text), &new) &&
        git_config_parse(buf_cursor(&old_text), &old)) {
        add_remotes(list, &new, &old, false);
        add_remotes(list, &old, &new, true);
    }
    return list;
}

static json_t *branch_of(struct subject *subject)
{
    static const char prefix[] = "ref: refs/heads/";
    char head[REFS_VALUE_MAX];
    commits_head(subject, true, head);
    if (starts_with(head, prefix))
        return store_text(head + strlen(prefix));
    head[RECORD_ID_LENGTH] = '\0';
    return store_text(*head ? head : NULL);
}

static void count_files(void *context, const struct diff_entry *entry)
{
    *(size_t *)context += entry->kind == DIFF_FILE;
}

static int count_changes(struct subject *subject, struct tally *tally, bool quickly,
                         bool *with_lines, struct error *err)
{
    static const struct selection everything;
    size_t files = 0;
    cleanup_diff struct diff diff = { count_files, &files, &everything, true,
                                      .git.places = &subject->places };
    if (quickly && subject->set.count > QUICK_FILES && diff_files(&diff, subject, err) < 0)
        return -1;
    struct error no_git;
    cleanup_free char *git = spawn_find(&subject->places, "git", &no_git);
    *with_lines = files <= QUICK_FILES && git;
    diff.visit = count;
    diff.context = tally;
    diff.names_only = !*with_lines;
    diff_commits(&diff, subject);
    return diff_files(&diff, subject, err);
}

/* What will not change any more is worked out once, and kept in the record. */
static json_t *changes_of(struct subject *subject, bool quickly, struct error *err)
{
    json_t *kept = subject->set.count ? store_read(subject->record_fd, "summary.json", err) : NULL;
    if (kept || (subject->set.count && err->code == EPROTONOSUPPORT))
        return kept;
    const struct embedded_file *list = embedded_find("changes/build-scripts.json");
    cleanup_json json_t *patterns =
        subject->set.count ? jsonc_parse(list->name, cursor_of(list->text, list->length), 0, err)
                           : NULL;
    struct tally tally = { patterns, json_array(), json_array(), json_array(),
                           .protected_commits = json_array() };
    bool with_lines = true;
    int result = subject->set.count || subject->set.move_count
                     ? count_changes(subject, &tally, quickly, &with_lines, err)
                     : 0;
    cleanup_json json_t *changes =
        json_pack("{so sb sI sI sI so so so sI sI so so so}", "branch", branch_of(subject),
                  "changed", change_set_matters(&subject->set), "files_added", tally.added,
                  "files_modified", tally.modified, "files_deleted", tally.deleted, "lines_added",
                  with_lines ? json_integer(tally.lines_added) : json_null(), "lines_removed",
                  with_lines ? json_integer(tally.lines_removed) : json_null(), "folders",
                  tally.folders, "commits", tally.commits, "refs_moved", tally.refs,
                  "protected_commits", tally.protected_commits, "build_scripts", tally.scripts,
                  "remotes", changed_remotes(subject));
    json_object_set_new(changes, "staged_protected", tally.protected_files);
    struct error full;
    if (result == 0 && with_lines && subject->set.count && !subject->info.alive &&
        subject->host.fds[JOURNAL_WORKSPACE] >= 0 &&
        store_write(subject->record_fd, "summary.json", changes, &full) < 0 && full.code != ENOSPC)
        say("%s", full.message);
    return result < 0 ? NULL : take_ptr(&changes);
}

static int add_held(json_t *summary, const struct subject *subject, struct error *err)
{
    static const char *const changes[] = { "added", "modified", "deleted" };
    cleanup_held_list struct held_list list = { 0 };
    cleanup_held struct held *held = held_open(&subject->places, err);
    if (!held || held_list(held, &list, err) < 0)
        return -1;
    json_t *own = json_array();
    json_int_t earlier = 0;
    for (const struct held_entry *entry = list.items; entry != ARRAY_END(list.items, list.count);
         entry++) {
        const char *below = path_below(entry->path, subject->places.workspace);
        if (!entry->quiet && streq(entry->run, subject->info.id))
            json_array_append_new(
                own, json_pack("{so ss so}", "path", store_text(below ? below : entry->path),
                               "status", changes[entry->change], "rule", store_text(entry->why)));
        else
            earlier += !entry->quiet;
    }
    json_object_set_new(summary, "held", own);
    json_object_set_new(summary, "held_by_others", json_integer(earlier));
    return 0;
}

static void set_totals(json_t *summary, const struct record_totals *totals)
{
    json_object_set_new(summary, "denials", json_integer((json_int_t)totals->denials));
    json_object_set_new(summary, "denied", record_denied_json(totals));
    json_object_set_new(summary, "limit", store_text(totals->limit));
}

static int add_totals(json_t *summary, const struct record_info *info, struct error *err)
{
    static const char *const keys[] = { "denials", "denied", "limit" };
    for (size_t i = 0; info->end && i < ARRAY_SIZE(keys); i++)
        json_object_set(summary, keys[i], json_object_get(info->end, keys[i]));
    if (info->end)
        return 0;
    cleanup(record_totals_free) struct record_totals totals = { 0 };
    if (events_total(info, &totals, err) < 0)
        return -1;
    set_totals(summary, &totals);
    return 0;
}

static json_t *text_or_null(const char *text)
{
    return store_text(*text ? text : NULL);
}

json_t *summary_of(struct subject *subject, const struct record_totals *totals, struct error *err)
{
    const struct record_info *info = &subject->info;
    cleanup_json json_t *changes = changes_of(subject, totals != NULL, err);
    cleanup_json json_t *summary = json_pack(
        "{ss so ss so so so sO? so so so ss ss so so so sI}", "id", info->id, "name",
        text_or_null(info->name), "action", *info->action ? info->action : "run", "of",
        text_or_null(info->of), "workspace", store_text(info->workspace), "command",
        store_text(info->command), "argv", json_object_get(info->start, "argv"), "agent",
        text_or_null(info->agent), "mode", text_or_null(info->mode), "tier",
        text_or_null(info->tier), "state",
        info->alive ? "running"
        : info->end ? "ended"
                    : "killed",
        "started", store_time_text(info->started_us).text, "ended",
        store_text(info->end ? store_time_text(info->ended_us).text : NULL), "seconds",
        info->end ? json_integer((info->ended_us - info->started_us) / 1000000) : json_null(),
        "exit_status", info->end ? json_integer(info->exit_status) : json_null(), "staged",
        (json_int_t)subject_count_waiting(subject));
    if (!changes || add_held(summary, subject, err) < 0 ||
        (!totals && add_totals(summary, info, err) < 0))
        return NULL;
    if (totals)
        set_totals(summary, totals);
    json_object_update(summary, changes);
    json_object_del(summary, "version");
    return take_ptr(&summary);
}

static bool read_head_id(struct subject *subject, struct host_git *git, char id[REFS_VALUE_MAX])
{
    const struct places *places = &subject->places;
    enum journal_root own_root;
    enum journal_root root;
    const char *own =
        places->git_dir ? tree_relative(&subject->host, places->git_dir, &own_root) : NULL;
    const char *common = own ? tree_relative(&subject->host, places->git_common_dir, &root) : NULL;
    cleanup_ref_reader struct ref_reader refs = { 0 };
    char head[REFS_VALUE_MAX];
    struct error ignored;
    if (!common || !ref_reader_get(&refs, &subject->host, own_root, own, "HEAD", head))
        return false;
    text_copy(id, REFS_VALUE_MAX, head);
    if (starts_with(head, "ref: ") &&
        !ref_reader_get(&refs, &subject->host, root, common, head + strlen("ref: "), id))
        return false;
    return host_git_is_id(id) &&
           host_git_borrow(git, &subject->host, root, common, id, &ignored) == 0;
}

static bool differs_from_head(struct held *held, struct host_git *git, const char *id,
                              const struct held_entry *entry, const char *path)
{
    cleanup_buf struct buf committed = BUF_INIT(DIFF_MAX_BYTES);
    cleanup_buf struct buf host = BUF_INIT(DIFF_MAX_BYTES);
    cleanup_free char *object = xasprintf("%s:%s", id, path);
    struct file_state state;
    struct error ignored;
    int status =
        host_git_run(git, GIT_WORDS("cat-file", "blob", object), NULL, &committed, &ignored);
    if (status < 0 || held_read_version(held_open_original(held, entry->path), &state, &host) < 0)
        return false;
    if (status != 0)
        return entry->change == HELD_DELETED;
    return !state.mode || host.length != committed.length ||
           memcmp(buf_text(&host), buf_text(&committed), host.length) != 0;
}

void summary_warn_about_head(struct subject *subject, struct strv *lines)
{
    cleanup_held_list struct held_list list = { 0 };
    cleanup_host_git struct host_git git = { .places = &subject->places };
    cleanup_strv struct strv paths = { 0 };
    struct error ignored;
    cleanup_held struct held *held = held_open(&subject->places, &ignored);
    char id[REFS_VALUE_MAX];
    size_t checks = 0;
    if (!held || held_list(held, &list, &ignored) < 0)
        return;
    for (size_t i = 0; i < list.count && checks < HEAD_CHECKS_MAX; i++) {
        const struct held_entry *entry = &list.items[i];
        const char *path = path_below(entry->path, subject->places.workspace);
        if (!path || entry->quiet || !streq(entry->run, subject->info.id))
            continue;
        if (checks++ == 0 && !read_head_id(subject, &git, id))
            return;
        if (differs_from_head(held, &git, id, entry, path))
            strv_add(&paths, path);
    }
    cleanup_free char *joined = strv_join(&paths, ", ");
    if (paths.count)
        strv_push(lines, xasprintf("warning: on the host, %s %s from HEAD until applied, and git "
                                   "shows that as a change",
                                   joined, paths.count == 1 ? "differs" : "differ"));
}
