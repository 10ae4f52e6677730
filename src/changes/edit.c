/* Changes files for undo or apply, through the journal. */
#include "changes/edit.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/random.h"
#include "base/text.h"
#include "changes/subject.h"
#include "workspace/journal_copy.h"
#include "workspace/survey.h"

#include <sys/file.h>

#define TEMPORARY_PREFIX ".riegel-" /* with 16 digits, a name that no cell may write */

static bool is_leftover(const struct change *change)
{
    const char *name = path_base(change->path);
    return !change->before.state.mode && change->after.mode && !S_ISDIR(change->after.mode) &&
           !(change->flags & CHANGE_FOREIGN) &&
           (starts_with(name, TEMPORARY_PREFIX) || streq(name, "packed-refs.new") ||
            (ends_with(name, ".lock") && change->after.id.inode && !change->source &&
             (change->root == JOURNAL_GIT || strstr(change->path, ".git/"))));
}

/* A lock that is left in a git folder would stop git, and the next attempt too. */
static int clear_leftovers(const struct places *places, const struct record_info *info,
                           struct error *err)
{
    cleanup_free char *mark = path_join(info->path, "cleared");
    cleanup_subject struct subject killed = SUBJECT_INIT;
    if (access(mark, F_OK) == 0)
        return 0;
    if (subject_open(&killed, places, info->id, false, err) < 0)
        return -1;
    for (size_t i = 0; i < killed.set.count; i++) {
        const struct change *change = &killed.set.items[i];
        struct journal_place place;
        struct file_state now;
        if (is_leftover(change) &&
            tree_place(&killed.host, change->root, change->path, true, &place) == 0 &&
            file_state_read(place.dir_fd, place.name, &now) == 0 &&
            file_id_equal(now.id, change->after.id) && unlinkat(place.dir_fd, place.name, 0) < 0)
            return error_set(err, errno, "cannot remove '%s'", change->path);
    }
    if (fs_replace(killed.record_fd, "cleared", "", 0, 0600) < 0)
        return error_set(err, errno, "cannot write to '%s'", info->path);
    return 0;
}

int edit_lock(const struct places *places, struct error *err)
{
    cleanup_fd int dir_fd = places_make_state(places->workspace_state, err);
    if (dir_fd < 0)
        return -1;
    cleanup_fd int fd = fs_open(dir_fd, "edit.lock", O_RDWR | O_CREAT, 0600);
    if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0)
        return error_set(err, errno, "cannot lock '%s'", places->workspace_state);
    cleanup_record_list struct record_list list = { 0 };
    if (record_list(places, false, &list, err) < 0)
        return -1;
    for (size_t i = 0; i < list.count; i++)
        if (!record_is_run(&list.items[i]) && !list.items[i].end &&
            clear_leftovers(places, &list.items[i], err) < 0)
            return -1;
    return take_fd(&fd);
}

int edit_start(struct edit *edit, struct error *err)
{
    if (edit->journal)
        return 0;
    struct record_start start = { .places = edit->places, .action = edit->action, .of = edit->of };
    if (!edit->record && !(edit->record = record_create(&start, err)))
        return -1;
    int fd = fs_make_dirs(record_fd(edit->record), "journal", 0700);
    if (fd < 0)
        return error_set(err, errno, "cannot make the journal in '%s'", record_path(edit->record));
    tree_restore_modes(edit->tree); /* the journal must see them as they really are */
    edit->tree->journal = edit->journal = journal_open(fd);
    return 0;
}

int edit_finish(struct edit *edit, int exit_status, char *id, struct error *err)
{
    tree_close(edit->tree);
    reftable_free(&edit->stack);
    strv_free(&edit->table_refs);
    journal_close(take_ptr(&edit->journal));
    if (!edit->record)
        return 0;
    text_copy(id, RECORD_ID_LENGTH + 1, record_id(edit->record));
    cleanup_subject struct subject own = SUBJECT_INIT;
    int sealed = subject_open(&own, edit->places, id, true, err);
    return record_close(take_ptr(&edit->record), exit_status, err) < 0 ? -1 : sealed;
}

int edit_note(struct edit *edit, const char *what, const char *path, struct error *err)
{
    struct record_event event = { RECORD_FILE, RECORD_ALLOW, path, edit->action, .detail = what };
    return edit_start(edit, err) < 0 ? -1 : record_append(edit->record, &event, err);
}

int edit_failed(struct edit *edit, const char *path, struct error *err)
{
    const struct error *failure = journal_failure(edit->journal);
    if (!failure)
        return error_set(err, errno, "cannot change '%s'", *path ? path : ".");
    *err = *failure;
    return -1;
}

/* The length of a path bounds the recursion. */
int edit_place(struct edit *edit, enum journal_root root, const char *path,
               struct journal_place *place, struct error *err)
{
    if (edit_start(edit, err) < 0)
        return -1;
    if (tree_place(edit->tree, root, path, true, place) == 0)
        return 0;
    if (errno == ENOENT && strchr(path, '/')) {
        cleanup_free char *parent = path_parent(path);
        if (edit_make_folder(edit, root, parent, 0777, err) < 0)
            return -1;
        if (tree_place(edit->tree, root, path, true, place) == 0)
            return 0;
    }
    return error_set(err, errno == ELOOP ? ENOTDIR : errno, "cannot reach '%s'", path);
}

int edit_make_folder(struct edit *edit, enum journal_root root, const char *path, mode_t mode,
                     struct error *err)
{
    struct journal_place place;
    if (edit_place(edit, root, path, &place, err) < 0)
        return -1;
    if (journal_before_create(edit->journal, &place) < 0)
        return edit_failed(edit, path, err);
    int made = mkdirat(place.dir_fd, place.name, mode);
    journal_created(edit->journal, &place, made == 0, -1);
    return made < 0 ? edit_failed(edit, path, err) : 0;
}

static int empty_folder(struct edit *edit, enum journal_root root, const char *path,
                        struct error *err)
{
    cleanup_strv struct strv names = { 0 };
    if (tree_list(edit->tree, root, path, &names) < 0)
        return error_set(err, errno, "cannot list '%s'", path);
    for (size_t i = 0; i < names.count; i++) {
        cleanup_free char *below = path_join(path, names.items[i]);
        if (edit_remove(edit, root, below, true, err) < 0)
            return -1;
    }
    return 0;
}

int edit_remove(struct edit *edit, enum journal_root root, const char *path, bool whole,
                struct error *err)
{
    struct file_state state;
    struct journal_place place;
    if (edit_start(edit, err) < 0)
        return -1;
    if (tree_state(edit->tree, root, path, &state) < 0)
        return error_set(err, errno, "cannot look at '%s'", path);
    if (!state.mode)
        return 0;
    bool folder = S_ISDIR(state.mode);
    if ((folder && whole && empty_folder(edit, root, path, err) < 0) ||
        edit_place(edit, root, path, &place, err) < 0)
        return -1;
    if (journal_unlink(edit->journal, &place, folder ? AT_REMOVEDIR : 0) < 0)
        return edit_failed(edit, path, err);
    if (folder)
        tree_forget(edit->tree, root, path);
    return 0;
}

int edit_create(struct edit *edit, const struct journal_place *place, mode_t mode)
{
    if (journal_before_create(edit->journal, place) < 0)
        return -1;
    int fd = fs_open(place->dir_fd, place->name, O_WRONLY | O_CREAT | O_EXCL, mode);
    journal_created(edit->journal, place, fd >= 0, fd);
    return fd;
}

/* Returns the new thing, open. */
static int create_special(struct edit *edit, const struct journal_place *place,
                          const struct file_version *version)
{
    char text[PATH_MAX];
    if (!cursor_to_text(version->link_text, text, sizeof text)) {
        errno = EINVAL;
        return -1;
    }
    if (journal_before_create(edit->journal, place) < 0)
        return -1;
    int made = S_ISLNK(version->state.mode)
                   ? symlinkat(text, place->dir_fd, place->name)
                   : mknodat(place->dir_fd, place->name, (version->state.mode & S_IFMT) | 0600, 0);
    journal_created(edit->journal, place, made == 0, -1);
    return made < 0 ? -1 : fs_open(place->dir_fd, place->name, O_PATH | O_NOFOLLOW, 0);
}

static int fill(struct edit *edit, const struct journal_place *place,
                const struct file_version *version, int content_fd)
{
    if (!version) {
        if (journal_before_link(edit->journal, NULL, place) < 0)
            return -1;
        int made = linkat(AT_FDCWD, fs_fd_link(content_fd).path, place->dir_fd, place->name,
                          AT_SYMLINK_FOLLOW);
        journal_created(edit->journal, place, made == 0, -1);
        return made;
    }
    bool regular = S_ISREG(version->state.mode);
    cleanup_fd int fd =
        regular ? edit_create(edit, place, 0600) : create_special(edit, place, version);
    if (fd < 0 || (regular && copy_content(content_fd, fd) < 0))
        return -1;
    return copy_attributes(fd, version);
}

/* Without a version, makes a hard link. */
int edit_put(struct edit *edit, enum journal_root root, const char *path,
             const struct file_version *version, int content_fd, struct error *err)
{
    struct journal_place place;
    if (edit_place(edit, root, path, &place, err) < 0)
        return -1;
    if (version &&
        (S_ISLNK(version->state.mode) || streq(place.name, "config") || streq(place.name, ".git")))
        survey_forget_leads(edit->places);
    char name[] = TEMPORARY_PREFIX "XXXXXXXXXXXXXXXX";
    random_hex(strchr(name, 'X'), 17);
    cleanup_free char *folder = path_parent(path);
    cleanup_free char *temporary_path = path_join(folder, name);
    struct journal_place temporary = { root, temporary_path, place.dir_fd, .name = name };
    if (fill(edit, &temporary, version, content_fd) == 0 &&
        journal_rename(edit->journal, &temporary, &place, 0) == 0)
        return 0;
    int result = edit_failed(edit, path, err);
    unlinkat(place.dir_fd, name, 0);
    return result;
}

int edit_link(struct edit *edit, enum journal_root root, const char *path, int fd,
              struct error *err)
{
    return edit_put(edit, root, path, NULL, fd, err);
}

int edit_attributes(struct edit *edit, enum journal_root root, const char *path,
                    const struct file_version *version, struct error *err)
{
    struct journal_place place;
    struct stat status;
    if (edit_place(edit, root, path, &place, err) < 0)
        return -1;
    if (journal_before_attributes(edit->journal, &place) < 0)
        return edit_failed(edit, path, err);
    cleanup_fd int fd = *path ? fs_open(place.dir_fd, place.name, O_PATH | O_NOFOLLOW, 0)
                              : fcntl(place.dir_fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0 || fstat(fd, &status) < 0)
        return edit_failed(edit, path, err);
    if ((status.st_mode & S_IFMT) != (version->state.mode & S_IFMT))
        return error_set(err, ESTALE, "'%s' changed just now", path);
    if (copy_attributes(fd, version) < 0)
        return edit_failed(edit, path, err);
    if (S_ISDIR(status.st_mode))
        tree_forget(edit->tree, root, path);
    return 0;
}

struct file_version edit_fresh_version(uint32_t mode)
{
    return (struct file_version){
        .state = {
            .mode = mode & (S_IFMT | 0777),
            .uid = COPY_UNKNOWN_ID,
            .gid = COPY_UNKNOWN_ID,
            .accessed.tv_nsec = UTIME_NOW,
            .modified.tv_nsec = UTIME_NOW,
        },
    };
}
