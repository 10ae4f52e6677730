/* Reaches names below a workspace and its git folder. */
#include "changes/tree.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/strv.h"
#include "base/text.h"
#include "workspace/journal_copy.h"

struct opened_up {
    struct file_id id;
    uint32_t mode;
};

char *tree_key(enum journal_root root, const char *path)
{
    size_t size = strlen(path) + 1;
    char *key = xmalloc(size + 1);
    key[0] = (char)('0' + root);
    memcpy(key + 1, path, size);
    return key;
}

enum journal_root tree_key_root(const char *key)
{
    return (enum journal_root)(key[0] - '0');
}

char *tree_absolute(const struct tree *tree, enum journal_root root, const char *path)
{
    return path_join(tree->paths[root] ? tree->paths[root] : "/", path);
}

const char *tree_relative(const struct tree *tree, const char *absolute, enum journal_root *root)
{
    for (*root = 0; *root < JOURNAL_ROOTS; ++*root) {
        const char *path = tree->paths[*root] ? path_below(absolute, tree->paths[*root]) : NULL;
        if (path)
            return path;
    }
    *root = JOURNAL_WORKSPACE;
    return NULL;
}

void tree_open(struct tree *tree, const char *workspace, const char *git_dir)
{
    const char *paths[JOURNAL_ROOTS] = { workspace, git_dir };
    *tree = TREE_INIT;
    for (size_t root = 0; root < JOURNAL_ROOTS; root++) {
        if (!paths[root])
            continue;
        tree->paths[root] = xstrdup(paths[root]);
        tree->fds[root] = fs_open(AT_FDCWD, paths[root], O_PATH | O_DIRECTORY, 0);
    }
}

void tree_open_places(struct tree *tree, const struct places *places)
{
    const char *git = places->git_common_dir;
    tree_open(tree, places->workspace, git && !path_within(git, places->workspace) ? git : NULL);
}

/* Does what it can: whoever uses the folder next reports the error. */
static void open_up(struct tree *tree, enum journal_root root, const char *path, int fd,
                    uint32_t needed)
{
    struct file_state state;
    struct journal_place place = { root, path, fd, .name = "" };
    if (tree->hands_off || geteuid() == 0 || file_state_read(fd, "", &state) < 0 ||
        (state.mode & needed) == needed || state.uid != geteuid() ||
        (tree->journal && journal_before_attributes(tree->journal, &place) < 0) ||
        chmod(fs_fd_link(fd).path, state.mode | S_IRWXU) < 0)
        return;
    cleanup_free char *key = tree_key(root, path);
    struct opened_up *note = xmalloc(sizeof *note);
    *note = (struct opened_up){ state.id, state.mode };
    free(map_get(&tree->opened_up, key));
    map_put(&tree->opened_up, key, note);
}

/* The folder itself is left as it is. */
static int reach(struct tree *tree, enum journal_root root, const char *path)
{
    if (tree->fds[root] < 0) {
        errno = ENOENT;
        return -1;
    }
    if (!*path)
        return fcntl(tree->fds[root], F_DUPFD_CLOEXEC, 0);
    int fd = fs_open(tree->fds[root], path, O_PATH | O_DIRECTORY, 0);
    if (fd >= 0 || errno != EACCES)
        return fd;
    cleanup_free char *parent = path_parent(path);
    cleanup_fd int parent_fd = reach(tree, root, parent);
    if (parent_fd < 0)
        return -1;
    open_up(tree, root, parent, parent_fd, S_IXUSR);
    return fs_open(parent_fd, path_base(path), O_PATH | O_DIRECTORY, 0);
}

int tree_open_folder(struct tree *tree, enum journal_root root, const char *path, bool writable)
{
    int fd = reach(tree, root, path);
    if (fd >= 0)
        open_up(tree, root, path, fd, writable ? S_IRWXU : S_IRUSR | S_IXUSR);
    return fd;
}

static void drop_parent(struct tree *tree)
{
    free(take_ptr(&tree->parent_key));
    close_fd(&tree->parent_fd);
}

int tree_place(struct tree *tree, enum journal_root root, const char *path, bool writable,
               struct journal_place *place)
{
    *place = (struct journal_place){ root, path, tree->fds[root], .name = path_base(path) };
    if (!*path) {
        errno = ENOENT;
        return place->dir_fd < 0 ? -1 : 0;
    }
    cleanup_free char *parent = path_parent(path);
    if (!tree->parent_key || tree_key_root(tree->parent_key) != root ||
        !streq(tree->parent_key + 1, parent) || writable > tree->parent_writable) {
        drop_parent(tree);
        tree->parent_fd = tree_open_folder(tree, root, parent, writable);
        if (tree->parent_fd < 0)
            return -1;
        tree->parent_key = tree_key(root, parent);
        tree->parent_writable = writable;
    }
    place->dir_fd = tree->parent_fd;
    return 0;
}

int tree_state(struct tree *tree, enum journal_root root, const char *path,
               struct file_state *state)
{
    struct journal_place place;
    *state = (struct file_state){ 0 };
    if (tree_place(tree, root, path, false, &place) < 0 ||
        file_state_read(place.dir_fd, place.name, state) < 0)
        return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -1;
    if (S_ISDIR(state->mode) && tree->opened_up.count) {
        cleanup_free char *key = tree_key(root, path);
        const struct opened_up *note = map_get(&tree->opened_up, key);
        if (note && file_id_equal(note->id, state->id))
            state->mode = note->mode;
    }
    return 0;
}

int tree_version(struct tree *tree, enum journal_root root, const char *path,
                 struct file_version *version, struct buf *space)
{
    struct journal_place place;
    *version = (struct file_version){ 0 };
    if (tree_state(tree, root, path, &version->state) < 0)
        return -1;
    if (!version->state.mode)
        return 0;
    if (tree_place(tree, root, path, false, &place) < 0)
        return -1;
    return copy_describe(place.dir_fd, place.name, version, space);
}

int tree_open_file(struct tree *tree, enum journal_root root, const char *path)
{
    struct journal_place place;
    if (tree_place(tree, root, path, false, &place) < 0)
        return -1;
    return tree->hands_off ? fs_open_regular(place.dir_fd, place.name)
                           : copy_open(place.dir_fd, place.name);
}

int tree_read(struct tree *tree, enum journal_root root, const char *path, struct buf *out)
{
    cleanup_fd int fd = tree_open_file(tree, root, path);
    return fd < 0 ? -1 : fs_read_fd(fd, out);
}

int tree_list(struct tree *tree, enum journal_root root, const char *path, struct strv *names)
{
    cleanup_fd int fd = tree_open_folder(tree, root, path, false);
    cleanup_dir DIR *dir = fd < 0 ? NULL : fs_open_dir(fd, "");
    if (!dir)
        return -1;
    for (const struct dirent *entry; (entry = fs_next_entry(dir));)
        strv_add(names, entry->d_name);
    return errno ? -1 : 0;
}

void tree_forget(struct tree *tree, enum journal_root root, const char *path)
{
    cleanup_free char *key = tree_key(root, path);
    free(map_remove(&tree->opened_up, key));
    if (tree->parent_key && path_within(tree->parent_key + 1, path))
        drop_parent(tree);
}

static void close_again(struct tree *tree, const char *key)
{
    struct file_state state;
    cleanup_fd int fd = reach(tree, tree_key_root(key), key + 1);
    cleanup_free struct opened_up *note = map_remove(&tree->opened_up, key);
    if (fd >= 0 && note && file_state_read(fd, "", &state) == 0 &&
        file_id_equal(state.id, note->id) && chmod(fs_fd_link(fd).path, note->mode & 07777) < 0)
        say("cannot give '%s' its mode back: %s", key + 1, strerror(errno));
}

void tree_restore_modes(struct tree *tree)
{
    drop_parent(tree);
    /* Deepest first. Getting there may open up a folder above, for the next round. */
    while (tree->opened_up.count) {
        cleanup_strv struct strv keys = { 0 };
        MAP_FOREACH (entry, &tree->opened_up)
            strv_add(&keys, entry->key);
        strv_sort(&keys);
        for (size_t i = keys.count; i-- > 0;)
            close_again(tree, keys.items[i]);
    }
    map_free(&tree->opened_up);
}

void tree_close(struct tree *tree)
{
    tree_restore_modes(tree);
    for (size_t root = 0; root < JOURNAL_ROOTS; root++) {
        free(tree->paths[root]);
        close_fd(&tree->fds[root]);
    }
    *tree = TREE_INIT;
}

bool tree_same_content(int a_fd, int b_fd)
{
    enum { CHUNK = 64 * 1024 };
    cleanup_free char *a = xmalloc(CHUNK);
    cleanup_free char *b = xmalloc(CHUNK);
    for (off_t at = 0;;) {
        ssize_t got = pread(a_fd, a, CHUNK, at);
        if (got < 0 || pread(b_fd, b, CHUNK, at) != got || memcmp(a, b, (size_t)got) != 0)
            return false;
        if (got == 0)
            return true;
        at += got;
    }
}
