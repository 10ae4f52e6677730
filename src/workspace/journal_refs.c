/* Follows the values of git's refs. */
#include "workspace/journal_refs.h"

#include "base/fs.h"
#include "base/text.h"

void refs_cache_free(struct refs_cache *cache)
{
    map_free_with(&cache->values, free);
    cache->state = (struct file_state){ 0 };
}

const char *refs_name_in(enum journal_root root, const char *path)
{
    bool in_git = root == JOURNAL_GIT;
    for (const char *name = path;; name = strchr(name, '/') + 1) {
        if (in_git &&
            (streq(name, "refs") || starts_with(name, "refs/") || streq(name, "packed-refs")))
            return name;
        if (!strchr(name, '/') ||
            (in_git && (starts_with(name, "logs/") || starts_with(name, "info/"))))
            return NULL;
        in_git = in_git || starts_with(name, ".git/");
    }
}

bool refs_is_value(const char *text)
{
    size_t digits = strspn(text, "0123456789abcdef");
    if (starts_with(text, "ref: refs/"))
        return !strpbrk(text + strlen("ref: "), " \t\r\n");
    return !text[digits] && (digits == 40 || digits == 64);
}

bool refs_read_loose(int git_fd, const char *name, char value[REFS_VALUE_MAX])
{
    cleanup_buf struct buf content = BUF_INIT(REFS_VALUE_MAX);
    value[0] = '\0';
    if (fs_read(git_fd, name, &content) < 0)
        return errno == ENOENT || errno == ENOTDIR || errno == EISDIR;
    struct cursor in = buf_cursor(&content);
    struct cursor line;
    return cursor_get_until(&in, '\n', &line) && !in.left &&
           cursor_to_text(line, value, REFS_VALUE_MAX) && refs_is_value(value);
}

bool refs_parse_packed(struct cursor text, struct map *values)
{
    for (struct cursor line; cursor_get_until(&text, '\n', &line);) {
        struct cursor id;
        char value[REFS_VALUE_MAX];
        char name[PATH_MAX];
        if (cursor_skip_text(&line, "#") || cursor_skip_text(&line, "^"))
            continue;
        if (!cursor_get_until(&line, ' ', &id) || !cursor_to_text(id, value, sizeof value) ||
            !refs_is_value(value) || !cursor_to_text(line, name, sizeof name) ||
            !starts_with(name, "refs/") || strstr(name, "/.") || strstr(name, "//") ||
            ends_with(name, "/") || ends_with(name, ".lock") || map_has(values, name))
            return false;
        map_put(values, name, xstrdup(value));
    }
    return text.left == 0;
}

bool refs_read_packed(int git_fd, const char *name, struct map *values)
{
    cleanup_buf struct buf content = BUF_INIT(REFS_PACKED_MAX);
    if (fs_read(git_fd, name, &content) < 0)
        return errno == ENOENT;
    return refs_parse_packed(buf_cursor(&content), values);
}

static bool refresh(struct refs_cache *cache, int git_fd)
{
    struct file_state now;
    file_state_read(git_fd, "packed-refs", &now);
    if (now.mode && file_id_equal(now.id, cache->state.id) &&
        now.changed_ns == cache->state.changed_ns && now.size == cache->state.size)
        return true;
    refs_cache_free(cache);
    if (!refs_read_packed(git_fd, "packed-refs", &cache->values))
        return false;
    cache->state = now;
    return true;
}

static const char *value_in(const struct map *values, const char *name)
{
    const char *value = map_get(values, name);
    return value ? value : "";
}

bool refs_read(struct refs_cache *cache, int git_fd, const char *name, char value[REFS_VALUE_MAX])
{
    if (!refs_read_loose(git_fd, name, value) || (!*value && !refresh(cache, git_fd)))
        return false;
    return *value || text_copy(value, REFS_VALUE_MAX, value_in(&cache->values, name));
}

static void put_move(struct buf *moves, const char *name, const char *old, const char *new)
{
    buf_put_string(moves, name);
    buf_put_string(moves, old);
    buf_put_string(moves, new);
}

static void compare_packed(int git_fd, const char *name, const char *old, const char *new,
                           struct buf *moves)
{
    struct file_state loose;
    if (streq(old, new))
        return;
    file_state_read(git_fd, name, &loose);
    if (!S_ISREG(loose.mode))
        put_move(moves, name, old, new);
}

static bool predict_packed(struct refs_cache *cache, int git_fd, const char *from,
                           struct buf *moves)
{
    struct map next = { 0 };
    bool known = refresh(cache, git_fd) && refs_read_packed(git_fd, from, &next);
    if (known) {
        MAP_FOREACH (entry, &cache->values)
            compare_packed(git_fd, entry->key, entry->value, value_in(&next, entry->key), moves);
        MAP_FOREACH (entry, &next)
            if (!map_has(&cache->values, entry->key))
                compare_packed(git_fd, entry->key, "", entry->value, moves);
    }
    map_free_with(&next, free);
    return known;
}

static bool predict_loose(struct refs_cache *cache, int git_fd, const char *name, bool removed,
                          struct buf *moves)
{
    cleanup_free char *lock = xasprintf("%s.lock", name);
    struct file_state locked;
    char old[REFS_VALUE_MAX];
    char new[REFS_VALUE_MAX];
    if (file_state_read(git_fd, lock, &locked) < 0 || !refs_read(cache, git_fd, name, old))
        return false;
    if (removed ? !refresh(cache, git_fd) : !refs_read_loose(git_fd, lock, new) || !*new)
        return false;
    put_move(moves, name, old, removed ? value_in(&cache->values, name) : new);
    return true;
}

static int open_git_folder(int dir_fd, const char *name)
{
    cleanup_buf struct buf upwards = BUF_INIT(PATH_MAX - 1);
    buf_put_text(&upwards, ".");
    for (; *name; name++)
        if (*name == '/')
            buf_put_text(&upwards, "/..");
    return upwards.overflow ? -1 : openat(dir_fd, buf_text(&upwards), O_PATH | O_CLOEXEC);
}

bool refs_predict(struct refs_cache *cache, const struct journal_place *from,
                  const struct journal_place *to, struct buf *moves)
{
    const char *name = refs_name_in(to->root, to->path);
    if (!name || ends_with(name, ".lock") || streq(name, "refs") ||
        (from && (from->root != to->root || !starts_with(from->path, to->path))))
        return false;
    const char *suffix = from ? from->path + strlen(to->path) : "";
    cleanup_fd int git_fd = open_git_folder(to->dir_fd, name);
    if (git_fd < 0)
        return false;
    bool known;
    if (streq(name, "packed-refs"))
        known = from && (streq(suffix, ".new") || streq(suffix, ".lock")) &&
                predict_packed(cache, git_fd, from->name, moves);
    else
        known =
            (!from || streq(suffix, ".lock")) && predict_loose(cache, git_fd, name, !from, moves);
    return known && !moves->overflow;
}
