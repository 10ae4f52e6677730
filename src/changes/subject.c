/* Opens a record, with its workspace and its changes. */
#include "changes/subject.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/git_paths.h"
#include "changes/guard.h"
#include "record/store.h"
#include "workspace/held.h"
#include "workspace/journal_copy.h"

#include <sys/file.h>

enum { LATER_MAX = 64 };

#define DROPPED "-" /* in "settled", before the key of a change that was discarded */

/* The records that came after it in the same workspace, oldest first, opened as needed. */
struct subject_later {
    struct record_list list;
    struct subject *opened;
    size_t opened_count, next;
};

void subject_close(struct subject *subject)
{
    struct subject_later *later = subject->later;
    if (later) {
        for (size_t i = 0; i < later->opened_count; i++)
            subject_close(&later->opened[i]);
        free(later->opened);
        record_list_free(&later->list);
        free(later);
    }
    change_set_free(&subject->set);
    map_free(&subject->settled);
    tree_close(&subject->upper);
    tree_close(&subject->host);
    close_fd(&subject->journal_fd);
    close_fd(&subject->record_fd);
    places_free(&subject->places);
    record_info_free(&subject->info);
    *subject = SUBJECT_INIT;
}

char *subject_overlay_path(const char *record_path, enum journal_root root)
{
    return xasprintf("%s/staged/%s", record_path, root == JOURNAL_GIT ? "git" : "workspace");
}

bool subject_has_traces(const char *record_path)
{
    cleanup_free char *log = path_join(record_path, "journal/log");
    cleanup_free char *staged = path_join(record_path, "staged");
    return access(log, F_OK) == 0 || access(staged, F_OK) == 0;
}

static void replace_path(char **path, const json_t *start, const char *key)
{
    free(*path);
    *path = store_get_path(start, key);
    if (!**path)
        free(take_ptr(path));
}

/* The git folders are those of the launch: the run may have deleted or redirected .git since. */
static int find_places(struct subject *subject, const struct places *places, struct error *err)
{
    struct places *own = &subject->places;
    struct error ignored;
    if (*subject->info.workspace != '/')
        return error_set(err, 0, "run.json is damaged");
    if (places_find(own, subject->info.workspace, &ignored) < 0 ||
        !streq(own->workspace, subject->info.workspace)) {
        places_free(own);
        *own = (struct places){
            .home = xstrdup(places->home),
            .cwd = xstrdup(subject->info.workspace),
            .workspace = xstrdup(subject->info.workspace),
            .config_dir = xstrdup(places->config_dir),
            .state_dir = xstrdup(places->state_dir),
            .repository_state = path_join(subject->info.path, "gone"),
            .workspace_state = path_join(subject->info.path, "gone"),
        };
    }
    replace_path(&own->git_dir, subject->info.start, "git_dir");
    replace_path(&own->git_common_dir, subject->info.start, "git_common_dir");
    tree_open_places(&subject->host, own);
    return 0;
}

static void open_staged(struct subject *subject)
{
    cleanup_free char *workspace = subject_overlay_path(subject->info.path, JOURNAL_WORKSPACE);
    cleanup_free char *git = subject_overlay_path(subject->info.path, JOURNAL_GIT);
    cleanup_free char *workspace_upper = path_join(workspace, "upper");
    cleanup_free char *git_upper = path_join(git, "upper");
    tree_open(&subject->upper, workspace_upper, git_upper);
    subject_reload_settled(subject);
}

void subject_reload_settled(struct subject *subject)
{
    cleanup_buf struct buf keys = BUF_INIT(SIZE_MAX);
    if (!subject->staged || fs_read(subject->record_fd, "settled", &keys) < 0)
        return;
    struct cursor in = buf_cursor(&keys);
    for (struct cursor key; cursor_get_until(&in, '\0', &key);) {
        bool dropped = cursor_skip_text(&key, DROPPED);
        map_insert(&subject->settled, key.at, key.left)->value = dropped ? DROPPED : NULL;
    }
}

static int work_out(struct subject *subject, enum seal_moment moment, struct buf *bytes,
                    struct error *err)
{
    change_set_begin(bytes);
    if (subject->staged)
        return seal_staged(&subject->upper, subject->journal_fd, &subject->host,
                           subject->info.started_us * 1000, moment, bytes, err);
    cleanup_log_reader struct log_reader log = { .fd = -1 };
    int found = log_reader_open(&log, subject->journal_fd, moment != SEAL_PEEK, err);
    if (found <= 0)
        return found;
    if (moment == SEAL_LATE) {
        /* This takes away what stood in for held names when the run was killed. */
        cleanup_held struct held *held = held_open(&subject->places, err);
        if (!held)
            return -1;
    }
    return seal_journal(&log, subject->journal_fd, &subject->host, moment, bytes, err);
}

static int add_table_moves(struct subject *subject, struct error *err)
{
    cleanup_buf struct buf moves = BUF_INIT(SIZE_MAX);
    cleanup_buf struct buf whole = BUF_INIT(SIZE_MAX);
    seal_tables(subject, &moves);
    if (!moves.length)
        return 0;
    buf_put(&whole, subject->set.bytes.data, subject->set.bytes.length);
    buf_put(&whole, moves.data, moves.length);
    change_set_free(&subject->set);
    return change_set_parse(&subject->set, &whole, err);
}

/* The journal's format is that of the saved files too, so it counts even once the list is made. */
static int check_journal_format(const struct subject *subject, struct error *err)
{
    cleanup_log_reader struct log_reader log = { .fd = -1 };
    return log_reader_open(&log, subject->journal_fd, false, err) < 0 &&
                   err->code == EPROTONOSUPPORT
               ? -1
               : 0;
}

static int load_set(struct subject *subject, enum seal_moment moment, struct error *err)
{
    cleanup_buf struct buf bytes = BUF_INIT(SIZE_MAX);
    cleanup_fd int lock_fd = fs_open(subject->journal_fd, "", O_RDONLY | O_DIRECTORY, 0);
    if (lock_fd < 0 || TEMP_FAILURE_RETRY(flock(lock_fd, LOCK_EX)) < 0)
        return error_set(err, errno, "cannot lock the journal");
    int found = fs_read(subject->record_fd, "changes", &bytes);
    /* A power cut can leave it empty. */
    if (found == 0 && bytes.length)
        return check_journal_format(subject, err) < 0
                   ? -1
                   : change_set_parse(&subject->set, &bytes, err);
    if (found < 0 && errno != ENOENT)
        return error_set(err, errno, "cannot read the list of changes");
    if (work_out(subject, moment, &bytes, err) < 0 ||
        change_set_parse(&subject->set, &bytes, err) < 0 || add_table_moves(subject, err) < 0)
        return -1;
    /* On a full disk the list is simply worked out again next time, and undo still works. */
    bool keep = moment != SEAL_PEEK && subject->host.fds[JOURNAL_WORKSPACE] >= 0;
    if (keep &&
        fs_replace(subject->record_fd, "changes", subject->set.bytes.data,
                   subject->set.bytes.length, 0600) < 0 &&
        errno != ENOSPC && errno != EDQUOT)
        return error_set(err, errno, "cannot write the list of changes");
    return 0;
}

int subject_open(struct subject *subject, const struct places *places, const char *id,
                 bool just_ended, struct error *err)
{
    if (record_load(places, id, &subject->info, err) < 0 || find_places(subject, places, err) < 0)
        return -1;
    subject->record_fd = fs_open(AT_FDCWD, subject->info.path, O_PATH | O_DIRECTORY, 0);
    if (subject->record_fd < 0)
        return error_set(err, errno, "cannot open '%s'", subject->info.path);
    subject->info.alive = subject->info.alive && !just_ended;
    subject->staged = streq(subject->info.mode, "staged");
    if (subject->staged)
        open_staged(subject);
    subject->host.hands_off = subject->upper.hands_off = subject->info.alive;
    if (!subject_has_traces(subject->info.path))
        return 0;
    subject->journal_fd = fs_open(subject->record_fd, "journal", O_PATH | O_DIRECTORY, 0);
    enum seal_moment moment = just_ended            ? SEAL_AT_END
                              : subject->info.alive ? SEAL_PEEK
                                                    : SEAL_LATE;
    if (load_set(subject, moment, err) < 0)
        return error_wrap(err, "cannot tell what run %s changed", id);
    if (just_ended && subject->staged && subject->set.count)
        guard_survey_ahead(subject);
    return 0;
}

static bool holds_something(const struct held_list *held, const char *id)
{
    for (size_t i = 0; i < held->count; i++)
        if (!held->items[i].quiet && streq(held->items[i].run, id))
            return true;
    return false;
}

int subject_choose(struct subject *subject, const struct places *places, const char *word,
                   struct error *err)
{
    if (word) {
        cleanup_record_info struct record_info info = { 0 };
        if (record_find(places, word, &info, err) < 0)
            return -1;
        return subject_open(subject, places, info.id, false, err) < 0 ? -1 : 1;
    }
    cleanup_held_list struct held_list held = { 0 };
    cleanup_record_list struct record_list list = { 0 };
    cleanup_held struct held *store = held_open(places, err);
    if (!store || held_list(store, &held, err) < 0 || record_list(places, false, &list, err) < 0 ||
        record_list_check_whole(&list, err) < 0)
        return -1;
    held_close(take_ptr(&store));
    for (size_t i = 0; i < list.count; i++) {
        const struct record_info *info = &list.items[i];
        /* What a direct run changed is unknown; passing it over would pick a run nobody means. */
        bool counts = holds_something(&held, info->id) || streq(info->mode, "direct");
        if (!record_is_run(info) || (!counts && !subject_has_traces(info->path)))
            continue;
        if (subject_open(subject, places, info->id, false, err) < 0)
            return -1;
        if (counts || change_set_matters(&subject->set))
            return 1;
        subject_close(subject);
    }
    return 0;
}

/* Finds the later record that saved this version of the changed file. */
static const struct change *find_saved(struct subject *subject, const struct change *change,
                                       const struct file_state *version, struct subject **keeper)
{
    struct error ignored;
    if (!subject->later) {
        subject->later = xcalloc(1, sizeof *subject->later);
        if (record_list(&subject->places, false, &subject->later->list, &ignored) < 0)
            return NULL;
        subject->later->next = subject->later->list.count;
    }
    struct subject_later *later = subject->later;
    for (size_t i = 0; i < LATER_MAX; i++) {
        while (i == later->opened_count && later->next > 0) {
            const struct record_info *info = &later->list.items[--later->next];
            if (info->started_us <= subject->info.started_us || !subject_has_traces(info->path))
                continue;
            struct subject *opened = ARRAY_PUSH(later->opened, later->opened_count);
            *opened = SUBJECT_INIT;
            if (subject_open(opened, &subject->places, info->id, false, &ignored) < 0)
                subject_close(opened);
        }
        if (i == later->opened_count)
            break;
        *keeper = &later->opened[i];
        const struct change *saved = change_find(&(*keeper)->set, change->root, change->path);
        if (saved && !(*keeper)->staged && change_same_stamp(&saved->before.state, version))
            return saved;
    }
    return NULL;
}

int subject_open_before(struct subject *subject, const struct change *change)
{
    int fd = copy_open(subject->journal_fd, copy_blob_name(change->before.blob).text);
    if (fd >= 0 || errno != ENOENT || !change->source)
        return fd;
    const struct change *source = change_find(&subject->set, change->source_root, change->source);
    bool exact;
    if (source && !subject->staged)
        return subject_open_after(subject, source, &exact);
    struct subject *keeper;
    fd = tree_open_file(&subject->host, change->source_root, change->source);
    const struct change *saved =
        fd < 0 ? find_saved(subject, change, &change->before.state, &keeper) : NULL;
    return saved ? subject_open_before(keeper, saved) : fd;
}

/* Returns NULL if the tree itself is the best there is. */
static const struct change *locate_after(struct subject *subject, const struct change *change,
                                         struct subject **keeper, bool *exact)
{
    struct file_state now;
    *exact = subject->staged || subject->info.alive ||
             (tree_state(&subject->host, change->root, change->path, &now) == 0 &&
              change_same_stamp(&now, &change->after) &&
              (file_id_equal(now.id, change->after.id) ||
               !change_same_stamp(&now, &change->before.state)));
    const struct change *saved =
        *exact ? NULL : find_saved(subject, change, &change->after, keeper);
    *exact = *exact || saved;
    return saved;
}

int subject_open_after(struct subject *subject, const struct change *change, bool *exact)
{
    struct subject *keeper;
    const struct change *saved = locate_after(subject, change, &keeper, exact);
    if (saved)
        return subject_open_before(keeper, saved);
    return tree_open_file(subject->staged ? &subject->upper : &subject->host, change->root,
                          change->path);
}

int subject_read_before(struct subject *subject, const struct change *change, struct buf *out)
{
    buf_put(out, change->before.link_text.at, change->before.link_text.left);
    if (!S_ISREG(change->before.state.mode))
        return 0;
    cleanup_fd int fd = subject_open_before(subject, change);
    return fd < 0 ? -1 : fs_read_fd(fd, out);
}

int subject_read_after(struct subject *subject, const struct change *change, struct buf *out,
                       bool *exact)
{
    *exact = true;
    if (S_ISREG(change->after.mode)) {
        cleanup_fd int fd = subject_open_after(subject, change, exact);
        return fd < 0 ? -1 : fs_read_fd(fd, out);
    }
    if (!S_ISLNK(change->after.mode))
        return 0;
    struct subject *keeper;
    const struct change *saved = locate_after(subject, change, &keeper, exact);
    if (saved)
        return subject_read_before(keeper, saved, out);
    cleanup_buf struct buf space = BUF_INIT(COPY_XATTRS_MAX);
    struct file_version now;
    if (tree_version(subject->staged ? &subject->upper : &subject->host, change->root, change->path,
                     &now, &space) < 0)
        return -1;
    buf_put(out, now.link_text.at, now.link_text.left);
    return S_ISLNK(now.state.mode) ? 0 : -1;
}

const struct change *subject_git_change(const struct subject *subject, bool common,
                                        const char *name)
{
    const char *folder = common ? subject->places.git_common_dir : subject->places.git_dir;
    cleanup_free char *absolute = folder ? path_join(folder, name) : NULL;
    enum journal_root root;
    const char *path = absolute ? tree_relative(&subject->host, absolute, &root) : NULL;
    return path ? change_find(&subject->set, root, path) : NULL;
}

const struct ref_move *subject_head_move(const struct subject *subject)
{
    const char *git_dir = subject->places.git_dir;
    enum journal_root root;
    const char *path = git_dir ? tree_relative(&subject->host, git_dir, &root) : NULL;
    return path ? ref_move_find(&subject->set, root, path, "HEAD") : NULL;
}

struct index_site subject_index_site(struct subject *subject, const struct change *change)
{
    return (struct index_site){ &subject->host, &subject->upper, change->root, change->path };
}

void subject_visit_index(struct subject *subject, int fd, git_index_visitor *visit, void *context)
{
    const char *git_dir = subject->places.git_dir;
    cleanup_free char *absolute = git_dir ? path_join(git_dir, "index") : NULL;
    struct index_site site = { .host = &subject->host, .upper = &subject->upper };
    site.path = absolute ? tree_relative(&subject->host, absolute, &site.root) : NULL;
    bool whole = site.path && index_visit(site, fd, visit, context);
    (void)whole;
}

bool subject_in_own_git(const struct subject *subject, enum journal_root root, const char *path)
{
    const char *git_dir = subject->places.git_common_dir;
    const char *inside = git_dir ? path_below(git_dir, subject->places.workspace) : NULL;
    return root == JOURNAL_GIT || (git_dir && path_within(path, inside ? inside : ".git"));
}

bool subject_in_shared_git(const struct subject *subject, const struct change *change)
{
    if (subject_in_own_git(subject, change->root, change->path))
        return true;
    if (git_path_of(change->root, change->path).role == GIT_ROLE_NONE)
        return false;
    for (char *path = xstrdup(change->path);;) {
        cleanup_free char *folder = path;
        if (streq(path_base(folder), ".git")) {
            const struct change *top = change_find(&subject->set, change->root, folder);
            return !top || top->before.state.mode;
        }
        path = path_parent(folder);
    }
}

bool subject_is_waiting(const struct subject *subject, const struct change *change)
{
    cleanup_free char *key = tree_key(change->root, change->path);
    return subject->staged && !map_has(&subject->settled, key) &&
           !subject_in_shared_git(subject, change);
}

bool subject_git_is_waiting(const struct subject *subject)
{
    if (!subject->staged || map_has(&subject->settled, SUBJECT_GIT_KEY))
        return false;
    const struct change *index = subject_git_change(subject, false, "index");
    return subject->set.move_count || subject_git_change(subject, false, "HEAD") ||
           (index && change_matters(index));
}

size_t subject_count_waiting(const struct subject *subject)
{
    size_t count = subject_git_is_waiting(subject);
    for (size_t i = 0; subject->staged && i < subject->set.count; i++)
        count += subject_is_waiting(subject, &subject->set.items[i]);
    return count;
}

bool subject_is_dropped(const struct subject *subject, const char *key)
{
    return map_get(&subject->settled, key) != NULL;
}

int subject_settle(struct subject *subject, const char *key, bool dropped, struct error *err)
{
    cleanup_free char *line = xasprintf("%s%s", dropped ? DROPPED : "", key);
    cleanup_fd int fd = fs_open(subject->record_fd, "settled", O_WRONLY | O_CREAT | O_APPEND, 0600);
    off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
    if (size < 0 || fs_write_fd(fd, line, strlen(line) + 1) < 0) {
        error_set(err, errno, "cannot write to the record of run %s", subject->info.id);
        /* Part of a key would run into the next one. */
        return size >= 0 && ftruncate(fd, size) < 0 ? error_wrap(err, "'settled' is damaged") : -1;
    }
    map_put(&subject->settled, key, dropped ? DROPPED : NULL);
    return 0;
}
