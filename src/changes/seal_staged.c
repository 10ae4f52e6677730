/* Compares an overlay's upper folder with the host's, to give a staged run's set of changes. */
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/git_index.h"
#include "changes/git_paths.h"
#include "changes/seal.h"
#include "workspace/journal_copy.h"
#include "workspace/journal_refs.h"

#include <sys/xattr.h>

enum { BASE_MAX_BYTES = 16 << 20 }; /* nothing larger is merged, so no base is kept for it */

struct staging {
    struct tree *upper, *host;
    enum journal_root root;
    int journal_fd;
    int64_t started_ns;
    enum seal_moment moment;
    uint64_t blobs;
    struct map touched_refs; /* git folder -> struct strv of the names that the run touched */
    struct buf *out;
    struct buf space;
};

static bool is_opaque(struct staging *staging, const char *path)
{
    char value = 0;
    cleanup_fd int fd = tree_open_folder(staging->upper, staging->root, path, false);
    return fd >= 0 && getxattr(fs_fd_link(fd).path, "user.overlay.opaque", &value, 1) == 1 &&
           value == 'y';
}

/* Opening a file for writing copies it up, whether or not anything is written. */
static bool is_unchanged(struct staging *staging, const struct change *change)
{
    const struct file_state *before = &change->before.state;
    if (before->mode != change->after.mode || !before->mode || S_ISDIR(before->mode))
        return before->mode == change->after.mode;
    if (before->size != change->after.size)
        return false;
    if (S_ISLNK(before->mode)) {
        cleanup_buf struct buf space = BUF_INIT(COPY_XATTRS_MAX);
        struct file_version after;
        return tree_version(staging->upper, change->root, change->path, &after, &space) == 0 &&
               cursor_equals(change->before.link_text, buf_text(&space));
    }
    cleanup_fd int old_fd = tree_open_file(staging->host, change->root, change->path);
    cleanup_fd int new_fd = tree_open_file(staging->upper, change->root, change->path);
    return !S_ISREG(before->mode) || tree_same_content(old_fd, new_fd);
}

/* The overlay keeps no copy of what a change started from, and a merge needs that. */
static void keep_base(struct staging *staging, struct change *change, enum git_role role)
{
    change->before.blob = CHANGES_LATE_BLOB + staging->blobs++;
    change->source_root = change->root;
    change->source = change->path;
    if (staging->moment == SEAL_PEEK)
        return;
    /* An earlier attempt, cut short, may have used the number for another file. */
    unlinkat(staging->journal_fd, copy_blob_name(change->before.blob).text, 0);
    if (!change->after.mode || role == GIT_ROLE_OBJECT ||
        change->before.state.size > BASE_MAX_BYTES)
        return;
    cleanup_fd int fd = tree_open_file(staging->host, change->root, change->path);
    if (fd < 0 || copy_to_blob(fd, staging->journal_fd, change->before.blob) < 0)
        change->source = NULL;
}

static void note_ref(struct staging *staging, const char *path)
{
    const char *name = refs_name_in(staging->root, path);
    if (!name || ends_with(name, ".lock"))
        return;
    size_t length = name > path ? (size_t)(name - path) - 1 : 0;
    struct map_entry *slot = map_insert(&staging->touched_refs, path, length);
    if (!slot->value)
        slot->value = xcalloc(1, sizeof(struct strv));
    strv_add(slot->value, name);
}

static void emit(struct staging *staging, struct change *change)
{
    enum git_role role = git_path_of(change->root, change->path).role;
    const struct file_state *before = &change->before.state;
    if (role == GIT_ROLE_REF && !S_ISDIR(change->after.mode))
        note_ref(staging, change->path);
    if (is_unchanged(staging, change))
        return;
    if (before->mode && !S_ISDIR(before->mode) && before->changed_ns >= staging->started_ns)
        change->flags |= CHANGE_FOREIGN;
    if (S_ISREG(before->mode))
        keep_base(staging, change, role);
    if (role == GIT_ROLE_INDEX) {
        cleanup_fd int old_fd = tree_open_file(staging->host, change->root, change->path);
        cleanup_fd int new_fd = tree_open_file(staging->upper, change->root, change->path);
        const struct index_site site = { staging->host, staging->upper, change->root,
                                         change->path };
        change->fingerprint = index_fingerprint(site, new_fd);
        if (change->fingerprint && change->fingerprint == index_fingerprint(site, old_fd))
            change->flags |= CHANGE_SAME_INDEX;
    }
    change_pack(change, staging->out);
}

static void list_once(struct tree *tree, enum journal_root root, const char *path,
                      struct map *names)
{
    cleanup_strv struct strv found = { 0 };
    if (tree_list(tree, root, path, &found) < 0 && !tree->hands_off)
        say("cannot list '%s': %s", path, strerror(errno));
    for (size_t i = 0; i < found.count; i++)
        map_put(names, found.items[i], NULL);
}

/* `covered`: the host's entries in the parent folder do not show through. The length of a path
 * bounds the recursion. */
static int visit(struct staging *staging, char *path, bool covered, struct error *err)
{
    cleanup_free struct change *change = xcalloc(1, sizeof *change);
    *change = (struct change){ .root = staging->root, .path = path };
    if (strlen(path) >= PATH_MAX) {
        say("'%.200s...' is left out: its path is too long", path);
        return 0;
    }
    if (tree_state(staging->upper, change->root, path, &change->after) < 0 ||
        tree_version(staging->host, change->root, path, &change->before, &staging->space) < 0)
        return staging->moment == SEAL_PEEK ? 0
                                            : error_set(err, errno, "cannot look at '%s'", path);
    if (S_ISCHR(change->after.mode)) /* a whiteout: the cell can make no other device */
        change->after = (struct file_state){ 0 };
    emit(staging, change);

    bool has_folder = S_ISDIR(change->after.mode);
    covered = covered || !has_folder || is_opaque(staging, path);
    struct map names = { 0 };
    if (has_folder)
        list_once(staging->upper, change->root, path, &names);
    if (covered && S_ISDIR(change->before.state.mode))
        list_once(staging->host, change->root, path, &names);
    int result = 0;
    MAP_FOREACH (name, &names) {
        cleanup_free char *below = path_join(path, name->key);
        if (result == 0)
            result = visit(staging, below, covered, err);
    }
    map_free(&names);
    return result;
}

struct ref_views {
    char *git_dir;
    int host_fd, upper_fd;
    struct refs_cache host;
    struct map packed; /* as the cell saw it */
    struct map loose;  /* the names whose own file the run wrote or removed */
};

static void compare_ref(struct staging *staging, struct ref_views *views, char *name)
{
    char old[REFS_VALUE_MAX];
    char new[REFS_VALUE_MAX];
    struct file_state own;
    bool touched = map_has(&views->loose, name);
    if (!refs_read(&views->host, views->host_fd, name, old) ||
        !refs_read_loose(touched ? views->upper_fd : views->host_fd, name, new))
        new[0] = '\0';
    if (!*new &&map_has(&views->packed, name))
        text_copy(new, sizeof new, map_get(&views->packed, name));
    cleanup_free char *path = path_join(views->git_dir, name);
    if (streq(old, new) || (*old && !refs_is_value(old)) || strlen(path) >= PATH_MAX ||
        tree_state(staging->host, staging->root, path, &own) < 0)
        return;
    bool foreign = S_ISREG(own.mode) && own.changed_ns >= staging->started_ns;
    ref_move_pack(&(struct ref_move){ staging->root, views->git_dir, name, old, new, foreign },
                  staging->out);
}

static void compare_refs(struct staging *staging, struct ref_views *views, bool repacked)
{
    struct map names = { 0 };
    if (refs_read_packed(repacked ? views->upper_fd : views->host_fd, "packed-refs",
                         &views->packed) &&
        repacked) {
        if (!refs_read_packed(views->host_fd, "packed-refs", &names))
            map_free_with(&names, free);
        MAP_FOREACH (entry, &views->packed)
            map_insert(&names, entry->key, entry->length);
    }
    MAP_FOREACH (entry, &views->loose)
        if (starts_with(entry->key, "refs/"))
            map_insert(&names, entry->key, entry->length);
    MAP_FOREACH (entry, &names)
        compare_ref(staging, views, entry->key);
    map_free_with(&names, free);
}

/* A git folder that only the cell has is applied as files; one that it deleted is left alone. */
static void emit_moves(struct staging *staging, char *git_dir, const struct strv *touched)
{
    cleanup_fd int host_fd = tree_open_folder(staging->host, staging->root, git_dir, false);
    cleanup_fd int upper_fd = tree_open_folder(staging->upper, staging->root, git_dir, false);
    if (host_fd < 0 || upper_fd < 0)
        return;
    struct ref_views views = { .git_dir = git_dir, .host_fd = host_fd, .upper_fd = upper_fd };
    for (size_t i = 0; i < touched->count; i++)
        map_put(&views.loose, touched->items[i], NULL);
    compare_refs(staging, &views, map_has(&views.loose, "packed-refs"));
    refs_cache_free(&views.host);
    map_free_with(&views.packed, free);
    map_free(&views.loose);
}

static void free_names(void *names)
{
    strv_free(names);
    free(names);
}

int seal_staged(struct tree *upper, int journal_fd, struct tree *host, int64_t started_ns,
                enum seal_moment moment, struct buf *out, struct error *err)
{
    struct staging staging = {
        .upper = upper,
        .host = host,
        .journal_fd = journal_fd,
        .started_ns = started_ns,
        .moment = moment,
        .out = out,
        .space = BUF_INIT(COPY_XATTRS_MAX),
    };
    int result = 0;
    for (; result == 0 && staging.root < JOURNAL_ROOTS; staging.root++) {
        char top[] = "";
        if (upper->fds[staging.root] >= 0)
            result = visit(&staging, top, false, err);
        MAP_FOREACH (entry, &staging.touched_refs)
            emit_moves(&staging, entry->key, entry->value);
        map_free_with(&staging.touched_refs, free_names);
    }
    buf_free(&staging.space);
    return result;
}
