/* Carries the user's git identity and habits into a cell. Reads the files itself: running git
 * would double the time of a launch. */
#include "cell/git_settings.h"

#include "base/embedded.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/taint.h"
#include "base/text.h"
#include "cell/trail.h"
#include "git/layout.h"
#include "policy/glob.h"

enum { MAX_INCLUDE_DEPTH = 10, MAX_FILES = 100, FILE_MAX = 1 << 20 };

static const struct {
    const char *key, *default_name, *target;
} pattern_files[] = {
    { "core.excludesfile", "git/ignore", "/etc/riegel-gitignore" },
    { "core.attributesfile", "git/attributes", "/etc/riegel-gitattributes" },
};

struct reading {
    const struct places *places;
    struct strv wanted;
    struct buf *config;
    struct git_config *trusted;
    char *pattern_paths[ARRAY_SIZE(pattern_files)];
    int file_count;
};

static void put_quoted(struct buf *out, const char *text, size_t length)
{
    buf_put_u8(out, '"');
    for (size_t i = 0; i < length; i++) {
        if (strchr("\"\\\n", text[i]))
            buf_put_u8(out, '\\');
        buf_put(out, text[i] == '\n' ? "n" : &text[i], 1);
    }
    buf_put_u8(out, '"');
}

void git_settings_put(struct buf *config, const char *key, const char *value)
{
    const char *first = strchr(key, '.');
    const char *last = strrchr(key, '.');
    if (!first)
        return;
    buf_printf(config, "[%.*s%s", (int)(first - key), key, first == last ? "" : " ");
    if (first != last)
        put_quoted(config, first + 1, (size_t)(last - first - 1));
    buf_printf(config, "]\n\t%s = ", last + 1);
    put_quoted(config, value ? value : "true", strlen(value ? value : "true"));
    buf_put_u8(config, '\n');
}

static char *expand(const struct places *places, const char *from_file, const char *path)
{
    cleanup_free char *folder = path_parent(from_file);
    return git_layout_expand(path, folder, places->home);
}

/* A link that a cell could have made must not choose which file is copied in. */
static int read_file(const struct places *places, const char *path, struct buf *content)
{
    cleanup_trail struct trail trail = { 0 };
    if (*path != '/' || trail_follow(&trail, path) < 0 || trail_tainted_link(&trail, places))
        return -1;
    return fs_read(AT_FDCWD, trail.real, content);
}

/* Of git's conditions, only gitdir: and gitdir/i: are understood. */
static bool is_included(const struct places *places, const char *file, const char *key)
{
    bool fold = starts_with(key, "includeif.gitdir/i:");
    if (!(fold || starts_with(key, "includeif.gitdir:")) || !ends_with(key, ".path"))
        return streq(key, "include.path");
    const char *start = strchr(key, ':') + 1;
    cleanup_free char *given = xstrndup(start, strlen(start) - strlen(".path"));
    bool anchored = *given == '/' || starts_with(given, "~/") || starts_with(given, "./");
    cleanup_free char *rooted = anchored ? expand(places, file, given) : xasprintf("/**/%s", given);
    cleanup_free char *pattern = xasprintf("%s%s", rooted, ends_with(rooted, "/") ? "**" : "");
    cleanup_free char *usual = path_join(places->workspace, ".git");
    return glob_match_path(pattern, places->git_dir ? places->git_dir : usual,
                           fold ? GLOB_FOLD : 0);
}

static bool is_wanted(const struct reading *reading, const struct git_setting *setting)
{
    for (size_t i = 0; i < reading->wanted.count; i++)
        if (git_key_matches(reading->wanted.items[i], setting->key))
            return true;
    /* An alias that runs a shell, sets options or names an address may hold a token. */
    return starts_with(setting->key, "alias.") && setting->value &&
           !strchr("!-", setting->value[0]) && !strstr(setting->value, "://");
}

static void read_settings(struct reading *reading, const char *file, int depth)
{
    cleanup_buf struct buf text = BUF_INIT(FILE_MAX);
    cleanup_git_config struct git_config config = { 0 };
    if (depth > MAX_INCLUDE_DEPTH || ++reading->file_count > MAX_FILES ||
        read_file(reading->places, file, &text) < 0 ||
        !git_config_parse(buf_cursor(&text), &config))
        return;
    /* Nor may a file that a cell could have written choose further files. */
    cleanup_free char *real = places_resolve(file);
    bool may_refer = !taint_at(reading->places, real);
    for (size_t i = 0; i < config.count; i++) {
        const struct git_setting *setting = &config.items[i];
        if (is_wanted(reading, setting))
            git_settings_put(reading->config, setting->key, setting->value);
        if (!setting->value || !may_refer)
            continue;
        *ARRAY_PUSH(reading->trusted->items, reading->trusted->count) =
            (struct git_setting){ xstrdup(setting->key), xstrdup(setting->value) };
        cleanup_free char *path = expand(reading->places, file, setting->value);
        if (is_included(reading->places, file, setting->key))
            read_settings(reading, path, depth + 1);
        for (size_t kind = 0; kind < ARRAY_SIZE(pattern_files); kind++) {
            if (streq(setting->key, pattern_files[kind].key)) {
                free(reading->pattern_paths[kind]);
                reading->pattern_paths[kind] = xstrdup(path);
            }
        }
    }
}

static char *chosen(const char *variable, const char *folder, const char *name)
{
    const char *value = getenv(variable);
    return value && *value ? xstrdup(value) : path_join(folder, name);
}

void git_settings_carry(struct buf *config, struct git_config *trusted, struct cell_plan *plan,
                        const struct places *places)
{
    struct reading reading = { .places = places, .config = config, .trusted = trusted };
    embedded_words("cell/git-settings.txt", &reading.wanted);
    cleanup_free char *xdg = chosen("XDG_CONFIG_HOME", places->home, ".config");
    cleanup_strv struct strv files = { 0 };
    strv_push(&files, chosen("GIT_CONFIG_SYSTEM", "/etc", "gitconfig"));
    if (!getenv("GIT_CONFIG_GLOBAL"))
        strv_push(&files, path_join(xdg, "git/config"));
    strv_push(&files, chosen("GIT_CONFIG_GLOBAL", places->home, ".gitconfig"));
    for (size_t i = 0; i < files.count; i++)
        read_settings(&reading, files.items[i], 0);
    strv_free(&reading.wanted);

    for (size_t kind = 0; kind < ARRAY_SIZE(pattern_files); kind++) {
        char *named = reading.pattern_paths[kind];
        cleanup_free char *path = named ? named : path_join(xdg, pattern_files[kind].default_name);
        cleanup_buf struct buf content = BUF_INIT(FILE_MAX);
        if (read_file(places, path, &content) == 0) {
            cell_plan_file(plan, pattern_files[kind].target, content.data, content.length, 0);
            git_settings_put(config, pattern_files[kind].key, pattern_files[kind].target);
        }
    }
}
