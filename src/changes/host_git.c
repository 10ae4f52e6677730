/* Runs git on the host in a scratch repository. */
#include "changes/host_git.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/random.h"
#include "base/spawn.h"
#include "base/strv.h"
#include "base/text.h"
#include "workspace/journal_copy.h"
#include "workspace/journal_refs.h"

enum { GIT_TIMEOUT_MS = 60000, SHALLOW_MAX_BYTES = 16 << 20 };

bool host_git_is_id(const char *text)
{
    return refs_is_value(text) && !starts_with(text, "ref:");
}

void host_git_close(struct host_git *git)
{
    if (git->path) {
        close_fd(&git->fd);
        if (fs_remove_tree(AT_FDCWD, git->path) < 0)
            say("cannot remove '%s': %s", git->path, strerror(errno));
    }
    free(git->program);
    free(git->path);
    *git = (struct host_git){ .places = git->places };
}

int host_git_put(struct host_git *git, const char *name, int fd, const struct buf *bytes,
                 struct error *err)
{
    if (host_git_open(git, err) < 0)
        return -1;
    cleanup_free char *parent = path_parent(name);
    cleanup_fd int parent_fd = fs_make_dirs(git->fd, parent, 0700);
    cleanup_fd int to_fd = fs_open(git->fd, name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (parent_fd < 0 || to_fd < 0 ||
        (bytes ? fs_write_fd(to_fd, bytes->data, bytes->length) : copy_content(fd, to_fd)) < 0)
        return error_set(err, errno, "cannot write to '%s'", git->path);
    return 0;
}

static int put_text(struct host_git *git, const char *name, const char *text, struct error *err)
{
    cleanup_buf struct buf bytes = BUF_INIT(SIZE_MAX);
    buf_put_text(&bytes, text);
    return host_git_put(git, name, -1, &bytes, err);
}

static int write_config(struct host_git *git, struct error *err)
{
    cleanup_free char *config = xasprintf(
        "[core]\nrepositoryformatversion = 1\ncommitGraph = false\nmultiPackIndex = false\n"
        "[pack]\nuseBitmaps = false\n%s",
        git->sha256 ? "[extensions]\nobjectformat = sha256\n" : "");
    return put_text(git, "git/config", config, err);
}

int host_git_open(struct host_git *git, struct error *err)
{
    static const char *const folders[] = { "tree", "git", "git/objects", "git/refs" };
    if (git->path)
        return 0;
    if (!git->program && !(git->program = spawn_find(git->places, "git", err)))
        return error_hint(err, "install git: riegel compares and merges files with it");
    char name[17];
    random_hex(name, sizeof name);
    cleanup_free char *path = xasprintf("%s/scratch/%s", git->places->state_dir, name);
    git->fd = places_make_state(path, err);
    if (git->fd < 0)
        return -1;
    git->path = take_ptr(&path);
    for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
        if (mkdirat(git->fd, folders[i], 0700) < 0)
            return error_set(err, errno, "cannot write to '%s'", git->path);
    return put_text(git, "git/HEAD", "ref: refs/heads/none\n", err) < 0 ? -1
                                                                        : write_config(git, err);
}

/* Links to the packs and loose objects one by one, so as to leave out "info" with its alternates.
 */
static int link_objects(struct host_git *git, int objects_fd, const char *objects,
                        const char *store)
{
    cleanup_fd int store_fd = fs_make_dirs(git->fd, store, 0700);
    cleanup_dir DIR *dir = fs_open_dir(objects_fd, "");
    if (store_fd < 0 || !dir)
        return -1;
    for (const struct dirent *entry; (entry = fs_next_entry(dir));) {
        cleanup_free char *target = path_join(objects, entry->d_name);
        if (entry->d_type == DT_DIR &&
            (strlen(entry->d_name) == 2 || streq(entry->d_name, "pack")) &&
            symlinkat(target, store_fd, entry->d_name) < 0)
            return -1;
    }
    return errno ? -1 : 0;
}

int host_git_borrow(struct host_git *git, struct tree *tree, enum journal_root root,
                    const char *git_dir, const char *id, struct error *err)
{
    cleanup_free char *objects = path_join(git_dir, "objects");
    cleanup_free char *shallow_path = path_join(git_dir, "shallow");
    cleanup_free char *absolute = tree_absolute(tree, root, objects);
    cleanup_free char *store = xasprintf("store%u", git->lenders);
    cleanup_buf struct buf shallow = BUF_INIT(SHALLOW_MAX_BYTES);
    git->sha256 = strlen(id) == 64;
    if (host_git_open(git, err) < 0 || write_config(git, err) < 0)
        return -1;
    cleanup_fd int objects_fd = tree_open_folder(tree, root, objects, false);
    if (objects_fd < 0)
        return 0;
    if (link_objects(git, objects_fd, absolute, store) < 0)
        return error_set(err, errno, "cannot borrow the objects in '%s'", absolute);
    git->lenders++;
    cleanup_buf struct buf stores = BUF_INIT(SIZE_MAX);
    for (unsigned i = 0; i < git->lenders; i++)
        buf_printf(&stores, "../../store%u\n", i);
    if (host_git_put(git, "git/objects/info/alternates", -1, &stores, err) < 0)
        return -1;
    if (tree_read(tree, root, shallow_path, &shallow) < 0)
        return 0;
    return host_git_put(git, "git/shallow", -1, &shallow, err);
}

int host_git_run(struct host_git *git, const char *const *words, const struct buf *input,
                 struct buf *output, struct error *err)
{
    static const char *const fixed[] = {
        "GIT_CONFIG_NOSYSTEM=1",    "GIT_CONFIG_GLOBAL=/dev/null", "GIT_ATTR_NOSYSTEM=1",
        "GIT_NO_REPLACE_OBJECTS=1", "GIT_TERMINAL_PROMPT=0",       "LC_ALL=C",
        "PATH=/nonexistent",
    };
    cleanup_strv struct strv argv = { 0 };
    cleanup_strv struct strv env = { 0 };
    cleanup_buf struct buf ignored = BUF_INIT(1 << 20);
    if (host_git_open(git, err) < 0)
        return -1;
    strv_add(&argv, "git");
    strv_add(&argv, "--no-pager");
    for (; *words; words++)
        strv_add(&argv, *words);
    for (size_t i = 0; i < ARRAY_SIZE(fixed); i++)
        strv_add(&env, fixed[i]);
    strv_push(&env, xasprintf("HOME=%s", git->path));
    strv_push(&env, xasprintf("GIT_DIR=%s/git", git->path));
    cleanup_free char *cwd = path_join(git->path, "tree");
    struct spawn spawn = {
        .path = git->program,
        .argv = (const char *const *)argv.items,
        .envp = (const char *const *)env.items,
        .cwd = cwd,
    };
    return spawn_capture(&spawn, input, output ? output : &ignored, GIT_TIMEOUT_MS, err);
}
