/* Finds the folders that a command works with. */
#include "base/places.h"

#include "base/digest.h"
#include "base/doubt.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "config.h"

#include <limits.h>
#include <pwd.h>

enum { STATE_KEY_DIGITS = 20, GIT_CONFIG_MAX = 1 << 20, LAYOUT_FORMAT = 1, LAYOUT_MAX = 4096 };

/* The version of the state folder's names, and of the marks in it. A folder without it has 1. */
#define LAYOUT_FILE "layout"
#define LAYOUT_MAGIC "riegel state "

char *places_resolve(const char *path)
{
    cleanup_free char *head = xstrdup(path);
    for (;;) {
        cleanup_free char *real = doubt_realpath(*head ? head : "/");
        char *slash = strrchr(head, '/');
        if (real || !slash) {
            const char *tail = path + strlen(head);
            return path_clean(real ? real : "/", tail + strspn(tail, "/"));
        }
        *slash = '\0';
    }
}

static int find_home(struct places *places, struct error *err)
{
    const char *home = getenv("HOME");
    if (!home || *home != '/') {
        const struct passwd *user = getpwuid(getuid());
        home = user ? user->pw_dir : "";
    }
    if (*home != '/') {
        error_set(err, 0, "cannot tell where your home folder is");
        return error_hint(err, "set HOME to an absolute path");
    }
    places->home = places_resolve(home);
    return 0;
}

static char *xdg_dir(const char *home, const char *variable, const char *fallback)
{
    const char *base = getenv(variable);
    cleanup_free char *path = base && *base == '/' ? path_join(base, "riegel")
                                                   : xasprintf("%s/%s/riegel", home, fallback);
    return places_resolve(path);
}

static char *state_of(const struct places *places, const char *kind, const char *path)
{
    return xasprintf("%s/%s/%.*s", places->state_dir, kind, STATE_KEY_DIGITS,
                     digest_of(path, strlen(path)).hex);
}

static bool has_dot_git(const char *folder)
{
    cleanup_free char *dot_git = path_join(folder, ".git");
    struct stat status;
    return doubt_note(lstat(dot_git, &status), dot_git) == 0;
}

static bool was_top_level(const struct places *places, const char *folder)
{
    cleanup_free char *mark = state_of(places, "top-levels", folder);
    return doubt_note(access(mark, F_OK), mark) == 0;
}

/* The nearest folder that has a .git, or had one in a run: a cell that deletes it must not get the
 * repository around it next time. A repository of dotfiles in the home does not count. */
static char *find_top_level(const struct places *places, const char *start)
{
    for (char *folder = xstrdup(start);;) {
        cleanup_free char *candidate = folder;
        if (path_within(places->home, candidate))
            return xstrdup(start);
        if (has_dot_git(candidate) || was_top_level(places, candidate))
            return take_ptr(&candidate);
        folder = path_parent(candidate);
    }
}

int places_remember_top_level(const struct places *places, struct error *err)
{
    if (!has_dot_git(places->workspace) || was_top_level(places, places->workspace))
        return 0;
    cleanup_free char *mark = state_of(places, "top-levels", places->workspace);
    cleanup_fd int fd = places_make_state(mark, err);
    return fd < 0 ? -1 : 0;
}

/* Where one of git's one-line pointer files leads, or NULL. */
static char *follow_pointer(const char *folder, const char *name, const char *prefix)
{
    cleanup_free char *path = path_join(folder, name);
    cleanup_buf struct buf content = BUF_INIT(PATH_MAX);
    if (fs_read(AT_FDCWD, path, &content) < 0 || !starts_with(buf_text(&content), prefix))
        return NULL;
    buf_truncate(&content, strcspn(buf_text(&content), "\r\n"));
    const char *value = buf_text(&content) + strlen(prefix);
    cleanup_free char *target = path_join(*value == '/' ? "" : folder, value);
    return doubt_realpath(target);
}

/* Git puts a value in quotes if it holds '#' or ';' or ends in a space, and escapes '"' and '\\'.
 */
static char *unquote(struct cursor value)
{
    struct buf text = BUF_INIT(value.left);
    for (uint8_t byte; cursor_get_u8(&value, &byte);) {
        if (byte == '\\' && cursor_get_u8(&value, &byte))
            buf_put_u8(&text, byte == 't' ? '\t' : byte == 'n' ? '\n' : byte);
        else if (byte != '"')
            buf_put_u8(&text, byte);
    }
    return buf_take_text(&text);
}

/* A submodule's git folder names its work tree in core.worktree, in the one form git writes. Once
 * it has a sparse checkout, git moves that to config.worktree. */
static bool config_points_at(const char *git_dir, const char *workspace)
{
    static const char *const files[] = { "config", "config.worktree" };
    bool points = false;
    for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
        cleanup_free char *path = path_join(git_dir, files[i]);
        cleanup_buf struct buf content = BUF_INIT(GIT_CONFIG_MAX);
        if (fs_read(AT_FDCWD, path, &content) < 0)
            continue;
        struct cursor in = buf_cursor(&content);
        bool in_core = false;
        for (struct cursor line; cursor_get_until(&in, '\n', &line);) {
            if (cursor_skip_text(&line, "[")) {
                in_core = cursor_equals(line, "core]");
            } else if (in_core && cursor_skip_text(&line, "\tworktree = ")) {
                cleanup_free char *value = unquote(line);
                cleanup_free char *target = path_clean(git_dir, value);
                points = streq(target, workspace);
            }
        }
    }
    return points;
}

/* A linked worktree's git folder is COMMON/worktrees/NAME, and names the pointer to itself. */
static char *common_dir_of_worktree(const char *git_dir, const char *dot_git)
{
    cleanup_free char *back = follow_pointer(git_dir, "gitdir", "");
    cleanup_free char *common = follow_pointer(git_dir, "commondir", "");
    if (!back || !common || !streq(back, dot_git))
        return NULL;
    cleanup_free char *expected = xasprintf("%s/worktrees/%s", common, path_base(git_dir));
    return streq(expected, git_dir) ? take_ptr(&common) : NULL;
}

static void find_git_dirs(struct places *places)
{
    cleanup_free char *dot_git = path_join(places->workspace, ".git");
    struct stat status;
    if (doubt_note(lstat(dot_git, &status), dot_git) == 0 && S_ISDIR(status.st_mode)) {
        places->git_dir = xstrdup(dot_git);
        places->git_common_dir = xstrdup(dot_git);
        return;
    }
    cleanup_free char *git_dir = follow_pointer(places->workspace, ".git", "gitdir: ");
    if (!git_dir)
        return;
    cleanup_free char *common = common_dir_of_worktree(git_dir, dot_git);
    if (!common &&
        (path_within(git_dir, places->workspace) || config_points_at(git_dir, places->workspace)))
        common = xstrdup(git_dir);
    if (common && !path_within(places->home, common) && !path_within(places->state_dir, common) &&
        !path_within(common, places->state_dir)) {
        places->git_dir = take_ptr(&git_dir);
        places->git_common_dir = take_ptr(&common);
    }
}

int places_check_format(struct error *err, const char *what, long long found, int known)
{
    if (found <= known)
        return 0;
    error_set(err, 0, "%s has format %lld, and this riegel knows only format %d", what, found,
              known);
    err->code = EPROTONOSUPPORT;
    return error_hint(err, "use the newer riegel that wrote it");
}

/* A state folder that cannot be read is reported by whatever needs it. */
static int check_layout(const struct places *places, struct error *err)
{
    cleanup_free char *path = path_join(places->state_dir, LAYOUT_FILE);
    cleanup_buf struct buf text = BUF_INIT(LAYOUT_MAX);
    if (fs_read(AT_FDCWD, path, &text) < 0 || !starts_with(buf_text(&text), LAYOUT_MAGIC))
        return 0;
    long long format = strtoll(buf_text(&text) + strlen(LAYOUT_MAGIC), NULL, 10);
    return places_check_format(err, path, format, LAYOUT_FORMAT);
}

int places_note_layout(const struct places *places, struct error *err)
{
    cleanup_free char *path = path_join(places->state_dir, LAYOUT_FILE);
    if (access(path, F_OK) == 0)
        return 0;
    cleanup_free char *text = xasprintf(LAYOUT_MAGIC "%d\n", LAYOUT_FORMAT);
    return fs_replace(AT_FDCWD, path, text, strlen(text), 0600) < 0
               ? error_set(err, errno, "cannot write '%s'", path)
               : 0;
}

int places_find(struct places *places, const char *workspace, struct error *err)
{
    if (find_home(places, err) < 0)
        return -1;
    places->config_dir = xdg_dir(places->home, "XDG_CONFIG_HOME", ".config");
    places->state_dir = xdg_dir(places->home, "XDG_STATE_HOME", ".local/state");
    if (check_layout(places, err) < 0)
        return -1;

    cleanup_free char *cwd = getcwd(NULL, 0);
    struct stat status;
    if (workspace) {
        places->workspace = realpath(workspace, NULL);
        if (!places->workspace || stat(places->workspace, &status) < 0 ||
            !S_ISDIR(status.st_mode)) {
            error_set(err, places->workspace ? ENOTDIR : errno, "cannot use '%s' as the workspace",
                      workspace);
            return error_hint(err, "give --workspace a folder that exists");
        }
    } else if (cwd) {
        places->workspace = find_top_level(places, cwd);
    } else {
        error_set(err, errno, "cannot find the current folder");
        return error_hint(err, "change to a folder that exists, or name one with --workspace");
    }
    places->cwd = xstrdup(cwd && path_within(cwd, places->workspace) ? cwd : places->workspace);
    find_git_dirs(places);

    /* A folder keeps its state when `git init` makes it a repository, or its .git is deleted. */
    const char *common = places->git_common_dir;
    cleanup_free char *repository = !common || path_within(common, places->workspace)
                                        ? path_join(places->workspace, ".git")
                                        : xstrdup(common);
    places->repository_state = state_of(places, "repositories", repository);
    places->workspace_state = state_of(places, "workspaces", places->workspace);
    return 0;
}

int places_check_workspace(const struct places *places, struct error *err)
{
    const char *workspace = places->workspace;
    if (path_within(places->home, workspace)) {
        error_set(err, 0, "'%s' cannot be the workspace: it holds your whole home", workspace);
        return error_hint(err, "change to a project's folder, or name one with --workspace");
    }
    const struct {
        const char *path, *variable;
    } own[] = { { places->state_dir, "XDG_STATE_HOME" },
                { places->config_dir, "XDG_CONFIG_HOME" } };
    for (size_t i = 0; i < ARRAY_SIZE(own); i++) {
        if (path_within(own[i].path, workspace) || path_within(workspace, own[i].path)) {
            error_set(err, 0, "'%s' cannot be the workspace: it overlaps riegel's own '%s'",
                      workspace, own[i].path);
            return error_hint(err, "choose another workspace, or point %s elsewhere",
                              own[i].variable);
        }
    }
    return 0;
}

void places_free(struct places *places)
{
    free(places->home);
    free(places->cwd);
    free(places->workspace);
    free(places->git_dir);
    free(places->git_common_dir);
    free(places->config_dir);
    free(places->state_dir);
    free(places->repository_state);
    free(places->workspace_state);
    strv_free(&places->writable);
    *places = (struct places){ 0 };
}

int places_make_state(const char *path, struct error *err)
{
    int fd = fs_make_dirs(AT_FDCWD, path, 0700);
    if (fd < 0) {
        error_set(err, errno, "cannot make the state folder '%s'", path);
        return error_hint(err, "point XDG_STATE_HOME at a writable folder with free space");
    }
    return fd;
}

char *places_own_file(const char *name, struct error *err)
{
    cleanup_free char *self = realpath("/proc/self/exe", NULL);
    if (!self) {
        error_set(err, errno, "cannot find riegel's own program");
        error_hint(err, "riegel needs /proc to be mounted");
        return NULL;
    }
    /* Side by side in a build folder; once installed, at a fixed distance wherever it moves. */
    cleanup_free char *folder = path_parent(self);
    const char *const ways[] = { ".", BINDIR_TO_LIBEXECDIR };
    for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
        cleanup_free char *candidate = xasprintf("%s/%s/%s", folder, ways[i], name);
        char *found = realpath(candidate, NULL);
        if (found)
            return found;
    }
    error_set(err, 0, "cannot find '%s' in '%s/%s'", name, folder, BINDIR_TO_LIBEXECDIR);
    error_hint(err, "install riegel again");
    return NULL;
}
