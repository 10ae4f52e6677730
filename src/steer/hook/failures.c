/* Finds the paths that the kernel refused, in what a tool has printed. */
#include "steer/hook/failures.h"

#include "base/path.h"
#include "base/text.h"
#include "steer/door.h"

enum { MAX_LINE = 2000, MAX_DEPTH = 4 };

static const struct {
    const char *words;
    enum path_failure failure;
} phrases[] = {
    { "no such file or directory", FAILED_MISSING }, { "does not exist", FAILED_MISSING },
    { "directory nonexistent", FAILED_MISSING },     { "read-only file system", FAILED_READ_ONLY },
    { "permission denied", FAILED_DENIED },
};

struct search {
    const struct hook_event *event;
    const char *home;
    struct strv seen;
    struct buf *out;
};

/* As in "open '/etc/x'". Of two paths the second is the target, which is what gets refused. */
static char *last_quoted(const char *line)
{
    static const char *const quotes[][2] = {
        { "'", "'" }, { "\xe2\x80\x98", "\xe2\x80\x99" }, { "\"", "\"" }, { "`", "`" }
    };
    for (size_t i = 0; i < ARRAY_SIZE(quotes); i++) {
        const char *start = NULL;
        const char *end = NULL;
        for (const char *at = line; (at = strstr(at, quotes[i][0]));) {
            const char *close = strstr(at + strlen(quotes[i][0]), quotes[i][1]);
            bool is_apostrophe = at > line && !strchr(" (=:", at[-1]);
            at += strlen(quotes[i][0]);
            if (!close || is_apostrophe)
                continue;
            start = at;
            end = close;
            at = close + 1;
        }
        if (start)
            return xstrndup(start, (size_t)(end - start));
    }
    return NULL;
}

/* As in "cat: /etc/x: Permission denied" and "open /etc/x: permission denied". */
static char *field_before(const char *line, const char *phrase)
{
    if (phrase - line < 3 || !starts_with(phrase - 2, ": "))
        return NULL;
    const char *start = phrase - 2;
    while (start > line && start[-1] != ' ')
        start--;
    return xstrndup(start, (size_t)(phrase - 2 - start));
}

static void add(struct search *search, enum path_failure failure, const char *name)
{
    const char *cwd = search->event->cwd;
    if (!name || !name[0] || strlen(name) > MAX_LINE || search->seen.count == STEER_MAX_PATHS)
        return;
    cleanup_free char *path = starts_with(name, "~/") ? path_clean(search->home, name + 2)
                              : name[0] == '/' || cwd ? path_clean(cwd ? cwd : "/", name)
                                                      : NULL;
    if (!path || strlen(path) > MAX_LINE || strv_contains(&search->seen, path))
        return;
    strv_add(&search->seen, path);
    buf_put_u8(search->out, (uint8_t)failure);
    buf_put_string(search->out, path);
}

static void search_line(struct search *search, const char *line)
{
    for (size_t i = 0; i < ARRAY_SIZE(phrases); i++) {
        const char *phrase = strcasestr(line, phrases[i].words);
        if (!phrase)
            continue;
        cleanup_free char *name = last_quoted(line);
        name = name ? name : field_before(line, phrase);
        add(search, phrases[i].failure, search->event->path ? search->event->path : name);
        return;
    }
}

static void search_value(struct search *search, json_t *value, size_t depth)
{
    for (const char *text = json_string_value(value); text && *text;) {
        size_t length = strcspn(text, "\n");
        char line[MAX_LINE];
        if (length < sizeof line) {
            memcpy(line, text, length);
            line[length] = '\0';
            search_line(search, line);
        }
        text += length + (text[length] == '\n');
    }
    if (depth == MAX_DEPTH)
        return;
    const char *key;
    size_t index;
    json_t *member;
    json_object_foreach (value, key, member)
        search_value(search, member, depth + 1);
    json_array_foreach (value, index, member)
        search_value(search, member, depth + 1);
}

size_t hook_find_failures(const struct hook_event *event, const char *home, struct buf *out)
{
    struct search search = { .event = event, .home = home, .out = out };
    search_value(&search, event->output, 0);
    size_t count = search.seen.count;
    strv_free(&search.seen);
    return count;
}
