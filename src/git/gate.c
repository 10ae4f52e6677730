/* Judges a change to one of git's own files. */
#include "git/gate.h"

#include "base/embedded.h"
#include "base/map.h"
#include "base/path.h"
#include "base/text.h"
#include "git/config.h"

#include <limits.h>
#include <strings.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

typedef bool value_check(const struct git_change *change, const char *value);

static bool is_one_of(const char *word, const char *words)
{
    cleanup_strv struct strv list = { 0 };
    strv_split(&list, words, ' ');
    return strv_contains(&list, word);
}

static bool has_control(const char *text)
{
    for (; *text; text++)
        if ((unsigned char)*text < ' ')
            return true;
    return false;
}

/* Where a path leads from the file's own folder. NULL if that cannot be told from the text: after
 * a symlink, ".." leads elsewhere. */
static char *destination(const struct git_change *change, const char *value)
{
    const char *rest = value;
    while (starts_with(rest, "../"))
        rest += strlen("../");
    if (!*value || has_control(value) || strstr(rest, "/../") || ends_with(rest, "/.."))
        return NULL;
    cleanup_free char *folder = path_parent(change->path);
    return path_clean(folder, value);
}

static bool is_ours(const struct git_change *change, const char *path)
{
    return path_within(path, change->workspace) ||
           (change->git_common_dir && path_within(path, change->git_common_dir));
}

static bool check_word(const struct git_change *change, const char *value)
{
    (void)change;
    return !value[strspn(value, LETTERS)];
}

/* "updateInstead" would let a push write a work tree. */
static bool check_word_but_update(const struct git_change *change, const char *value)
{
    return check_word(change, value) && strcasecmp(value, "updateInstead") != 0;
}

/* Any other strategy is the name of a program. */
static bool check_strategy(const struct git_change *change, const char *value)
{
    (void)change;
    return is_one_of(value, "ort recursive resolve octopus ours subtree");
}

static bool check_inner_path(const struct git_change *change, const char *value)
{
    cleanup_free char *path = *value == '/' ? NULL : destination(change, value);
    return path && *value != '-' && !starts_with(value, "..");
}

/* Only a submodule's work tree, as git writes it: relative, and below the folder that holds the
 * outermost .git, so that it stays there when that folder moves. */
static bool check_worktree(const struct git_change *change, const char *value)
{
    cleanup_free char *path = *value == '/' ? NULL : destination(change, value);
    if (!path || !path_within(path, change->workspace))
        return false;
    const char *below = path_below(change->path, change->workspace);
    const char *git = below ? strstr(below - 1, "/.git/") : NULL;
    if (!git)
        return change->git_common_dir && path_within(change->path, change->git_common_dir) &&
               strstr(change->path + strlen(change->git_common_dir), "/modules/");
    cleanup_free char *top = xstrndup(change->path, (size_t)(git - change->path));
    return path_within(path, top) && strstr(git, "/modules/");
}

/* A push to a folder runs the hooks in it, so that folder must be one that the user knows of. */
static bool check_local_remote(const struct git_change *change, const char *value)
{
    if (change->file == GIT_FILE_MODULES)
        return true; /* git does not clone submodules from folders unless told to */
    cleanup_free char *path = path_clean(change->workspace, value);
    for (size_t i = 0; change->granted && i < change->granted->count; i++)
        if (path_within(path, change->granted->items[i]))
            return true;
    return is_ours(change, path);
}

/* The name or address of a remote. An unknown scheme, or "::", names a helper program. */
static bool check_remote(const struct git_change *change, const char *value)
{
    if (*value == '-' || *value == '~' || has_control(value))
        return false;
    size_t head = strcspn(value, ":/");
    if (value[head] != ':')
        return check_local_remote(change, value);
    if (!starts_with(value + head, "://"))
        return value[head + 1] != ':' && value[head + 1] != '-';
    cleanup_free char *scheme = xstrndup(value, head);
    const char *rest = value + head + strlen("://");
    if (streq(scheme, "file"))
        return *rest == '/' && !strchr(rest, '%') && check_local_remote(change, rest);
    return *rest != '-' && is_one_of(scheme, "https http ssh git git+ssh ssh+git");
}

static bool passes_check(const struct git_change *change, struct cursor name, const char *value)
{
    static const struct {
        const char *name;
        value_check *check;
    } checks[] = {
        { "word", check_word },         { "word-but-update", check_word_but_update },
        { "strategy", check_strategy }, { "inner-path", check_inner_path },
        { "worktree", check_worktree }, { "remote", check_remote },
    };
    for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
        if (cursor_equals(name, checks[i].name))
            return value && checks[i].check(change, value);
    return false;
}

/* Finds the key in the allow list, and the name of the check for its values (perhaps empty). */
static bool find_key(const char *key, struct cursor *check)
{
    const struct embedded_file *file = embedded_find("names/git-keys.txt");
    struct cursor in = cursor_of(file->text, file->length);
    while (cursor_get_until(&in, '\n', check)) {
        struct cursor word = *check;
        if (!cursor_get_until(check, ' ', &word))
            check->left = 0;
        char pattern[64];
        if (cursor_to_text(word, pattern, sizeof pattern) && git_key_matches(pattern, key))
            return true;
    }
    return false;
}

static char *spell(const struct git_setting *setting)
{
    return xasprintf("%s%s%s", setting->key, setting->value ? "\n" : "",
                     setting->value ? setting->value : "");
}

/* The index of the next setting that is not on the allow list. */
static size_t next_unlisted(const struct git_config *config, size_t at)
{
    struct cursor check;
    while (at < config->count && find_key(config->items[at].key, &check))
        at++;
    return at;
}

/* Settings that are not on the list must stay as they are, in order too: the last one wins. */
static char *compare_unlisted(const struct git_config *before, const struct git_config *after)
{
    for (size_t old = 0, new = 0;; old++, new ++) {
        old = next_unlisted(before, old);
        new = next_unlisted(after, new);
        if (old == before->count && new == after->count)
            return NULL;
        if (new == after->count)
            return xasprintf("removes %.200s", before->items[old].key);
        cleanup_free char *was = old < before->count ? spell(&before->items[old]) : NULL;
        cleanup_free char *is = spell(&after->items[new]);
        if (was && !git_config_get(after, before->items[old].key))
            return xasprintf("removes %.200s", before->items[old].key);
        if (!was || !streq(was, is))
            return xasprintf("sets %.200s", after->items[new].key);
    }
}

static char *judge_config(const struct git_change *change)
{
    cleanup_git_config struct git_config before = { 0 };
    cleanup_git_config struct git_config after = { 0 };
    if (!git_config_parse(change->before, &before))
        git_config_free(&before);
    if (!git_config_parse(change->after, &after))
        return xstrdup("is not valid git configuration");

    cleanup(map_free) struct map known = { 0 };
    for (size_t i = 0; i < before.count; i++) {
        cleanup_free char *text = spell(&before.items[i]);
        map_put(&known, text, NULL);
    }
    for (size_t i = 0; i < after.count; i++) {
        const struct git_setting *setting = &after.items[i];
        cleanup_free char *text = spell(setting);
        struct cursor check;
        if (!map_has(&known, text) &&
            (!find_key(setting->key, &check) ||
             (check.left && !passes_check(change, check, setting->value))))
            return xasprintf("sets %.200s", setting->key);
    }
    return compare_unlisted(&before, &after);
}

/* Within a git folder the cell can make no symlink, so what lies there is what it seems. */
static bool is_git_folder_in(const char *path, const char *git_dir)
{
    const char *below = path_below(path, git_dir);
    return below && (!*below || starts_with(below, "modules/") || starts_with(below, "worktrees/"));
}

/* Only the git folders above the pointer count: any other could be swapped for a symlink. */
static bool check_pointer(const struct git_change *change, const char *line)
{
    cleanup_free char *target =
        starts_with(line, "gitdir: ") ? destination(change, line + strlen("gitdir: ")) : NULL;
    if (!target || !is_ours(change, target))
        return false;
    if (change->git_common_dir && is_git_folder_in(target, change->git_common_dir))
        return true;
    const char *git = strstr(target + strlen(change->workspace), "/.git");
    if (!git || !path_within(target, change->workspace))
        return false;
    cleanup_free char *top = xstrndup(target, (size_t)(git - target));
    cleanup_free char *git_dir = path_join(top, ".git");
    return path_within(change->path, top) && is_git_folder_in(target, git_dir);
}

static bool check_gitdir(const struct git_change *change, const char *line)
{
    cleanup_free char *target = destination(change, line);
    return target && path_within(target, change->workspace) && streq(path_base(target), ".git");
}

static bool check_commondir(const struct git_change *change, const char *line)
{
    cleanup_free char *own = path_parent(change->path);
    cleanup_free char *worktrees = path_parent(own);
    cleanup_free char *common = path_parent(worktrees);
    return streq(line, "../..") && streq(path_base(worktrees), "worktrees") &&
           is_ours(change, common);
}

static char *judge_line(const struct git_change *change, value_check *check, const char *objection)
{
    char line[PATH_MAX];
    if (!cursor_to_text(change->after, line, sizeof line))
        return xstrdup(objection);
    if (ends_with(line, "\n"))
        line[strlen(line) - 1] = '\0';
    return check(change, line) ? NULL : xstrdup(objection);
}

static bool is_harmless_step(struct cursor line)
{
    while (cursor_skip_text(&line, " ") || cursor_skip_text(&line, "\t"))
        continue;
    /* With another comment character git takes such a line for no step at all. */
    if (!line.left || !*line.at || !strchr(LETTERS, *line.at))
        return !line.left || (*line.at > ' ' && *line.at < 0x7f);
    char word[16] = "";
    for (size_t i = 0; i < sizeof word - 1 && cursor_get(&line, &word[i], 1); i++)
        if (!word[i] || strchr(" \t\r", word[i]))
            word[i] = '\0';
    return is_one_of(word, "p pick r reword e edit s squash f fixup b break d drop l label t reset "
                           "m merge u update-ref revert noop");
}

void git_todo_disarm(struct cursor todo, struct buf *out)
{
    while (todo.left) {
        struct cursor line = todo;
        bool ended = cursor_get_until(&todo, '\n', &line);
        if (!ended)
            todo.left = 0;
        buf_put_text(out, is_harmless_step(line) ? "" : "# ");
        buf_put(out, line.at, line.left);
        buf_put_text(out, ended ? "\n" : "");
    }
}

static char *judge_todo(const struct git_change *change)
{
    cleanup_buf struct buf disarmed = BUF_INIT(change->after.left);
    git_todo_disarm(change->after, &disarmed);
    return disarmed.overflow ? xstrdup("has a step that runs a command") : NULL;
}

char *git_gate_objection(const struct git_change *change)
{
    if (change->after.left > GIT_GATE_MAX_BYTES)
        return xstrdup("is larger than 1 MiB");
    if (change->after.left == change->before.left &&
        (!change->after.left || !memcmp(change->after.at, change->before.at, change->after.left)))
        return NULL;
    switch (change->file) {
    case GIT_FILE_CONFIG:
    case GIT_FILE_MODULES:
        return judge_config(change);
    case GIT_FILE_POINTER:
        return judge_line(change, check_pointer, "points away from this workspace's git folders");
    case GIT_FILE_GITDIR:
        return judge_line(change, check_gitdir, "points outside the workspace");
    case GIT_FILE_COMMONDIR:
        return judge_line(change, check_commondir, "points at another git folder");
    case GIT_FILE_STRATEGY:
        return judge_line(change, check_strategy, "names a merge program");
    case GIT_FILE_OPTIONS:
        return !change->after.left || cursor_equals(change->after, "\n")
                   ? NULL
                   : xstrdup("gives options to git apply");
    case GIT_FILE_TODO:
        return judge_todo(change);
    default:
        return xstrdup("is no file that git's gate knows");
    }
}
