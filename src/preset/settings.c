/* Learns how the user's tools are set up, from nothing that a cell could have written. */
#include "base/fs.h"
#include "base/digest.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/taint.h"
#include "base/text.h"
#include "preset/draft.h"

#include <ctype.h>

enum { SETTINGS_MAX_BYTES = 1 << 20, ANSWER_MAX_BYTES = 16 << 10, TOOL_TIMEOUT_MS = 60000 };

const char *draft_getenv(const struct draft *draft, const char *name)
{
    const char *value = draft->request->defaults_only ? NULL : getenv(name);
    return value && *value ? value : NULL;
}

char *draft_path(const struct draft *draft, const char *variable, const char *fallback)
{
    const char *path = variable ? draft_getenv(draft, variable) : NULL;
    return path && *path == '/' ? xstrdup(path) : path_join(draft->request->places->home, fallback);
}

static bool passes_over(struct draft *draft, const char *path)
{
    enum taint taint = taint_on_way(draft->request->places, path);
    if (!taint)
        return false;
    cleanup_free char *advice = taint_advice(path);
    draft_warn(draft, "'%s' is passed over, because a cell could have written it%s%s", path,
               taint == TAINT_NOW ? "" : "; ", taint == TAINT_NOW ? "" : advice);
    draft->saw_tainted = true;
    return true;
}

bool draft_may_use(struct draft *draft, const char *path)
{
    strv_add(&draft->read, path);
    return !draft->request->defaults_only && access(path, F_OK) == 0 && !passes_over(draft, path);
}

char *draft_read(struct draft *draft, const char *path)
{
    cleanup_buf struct buf text = BUF_INIT(SETTINGS_MAX_BYTES);
    if (!draft_may_use(draft, path))
        return NULL;
    if (fs_read_trusted(path, &text) < 0) {
        draft_warn(draft, "cannot read '%s': %s", path, strerror(errno));
        return NULL;
    }
    /* Once more, since another launch may have granted it meanwhile. */
    if (passes_over(draft, path))
        return NULL;
    return xstrdup(buf_text(&text) + (starts_with(buf_text(&text), "\ufeff") ? 3 : 0));
}

static char *trim(char *text)
{
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length && strchr(" \t\r", text[length - 1]))
        length--;
    bool quoted = length >= 2 && strchr("\"'", *text) && text[length - 1] == *text;
    text[length - quoted] = '\0';
    return text + quoted;
}

/* For npm, '#' and ';' end a value that is not in quotes, unless a backslash comes first. */
static void cut_comment(char *value)
{
    value += strspn(value, " \t");
    size_t length = strlen(value);
    if (length >= 2 && strchr("\"'", *value) && value[length - 1] == *value)
        return;
    char *out = value;
    for (; *value && !strchr("#;", *value); *out++ = *value++)
        value += *value == '\\' && value[1] && strchr("#;\\", value[1]);
    *out = '\0';
}

static void parse(char *text, enum settings_dialect dialect, json_t *settings)
{
    const char *section = "";
    const char *separators = dialect == SETTINGS_PYTHON ? "=:" : "=";
    cleanup_free char *key = NULL;
    for (char *raw; (raw = strsep(&text, "\r\n"));) {
        bool indented = *raw == ' ' || *raw == '\t';
        char *line = trim(raw);
        const char *before = key ? json_string_value(json_object_get(settings, key)) : NULL;
        if (!*line || *line == '#' || *line == ';')
            continue;
        if (indented && before && starts_with(line, "http") &&
            strstr(line, "://") == strchr(line, ':')) {
            json_object_set_new(settings, key, json_sprintf("%s %s", before, line));
        } else if (*line == '[') {
            line++;
            section = trim(strsep(&line, "]"));
        } else if (strpbrk(line, separators)) {
            char *name = trim(strsep(&line, separators));
            for (char *at = name; dialect == SETTINGS_PYTHON && *at; at++)
                *at = (char)tolower((unsigned char)*at);
            if (dialect == SETTINGS_NPM)
                cut_comment(line);
            free(key);
            key = xasprintf("%s%s%s", section, *section ? "." : "", name);
            json_object_set_new(settings, key, json_string(trim(line)));
        }
    }
}

void draft_read_settings(struct draft *draft, const char *path, enum settings_dialect dialect,
                         json_t *settings)
{
    cleanup_free char *text = draft_read(draft, path);
    if (text)
        parse(text, dialect, settings);
}

const char *settings_get(const json_t *settings, const char *key)
{
    const char *value = json_string_value(json_object_get(settings, key));
    return value && *value ? value : NULL;
}

/* A script's interpreter is looked up on PATH too. */
static void tool_environment(const struct places *places, const char *const *extra,
                             struct strv *out)
{
    const char *search = getenv("PATH");
    cleanup_free char *folders = taint_filter_search(places, search ? search : "");
    strv_push(out, xasprintf("PATH=%s", *folders ? folders : "/usr/bin:/bin"));
    strv_push(out, xasprintf("HOME=%s", places->home));
    for (; *extra; extra++)
        strv_add(out, *extra);
}

static void put_state(struct buf *out, const char *path)
{
    struct stat status = { 0 };
    (void)stat(path, &status);
    buf_printf(out, "%s %ju %jd %jd.%ld\n", path, (uintmax_t)status.st_ino,
               (intmax_t)status.st_size, (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

/* The first line of a remembered answer: its format, and what it depends on. */
static char *answer_heading(const struct draft *draft, const char *program)
{
    cleanup_buf struct buf state = BUF_INIT(SETTINGS_MAX_BYTES);
    put_state(&state, program);
    for (size_t i = 0; i < draft->read.count; i++)
        put_state(&state, draft->read.items[i]);
    return xasprintf("1 %s\n", digest_of(state.data, state.length).hex);
}

/* Where npm, pip and go keep the settings of one installation, which they read when asked. */
static void note_own_settings(struct draft *draft, const char *program)
{
    static const char *const beside[] = { "../../etc/npmrc", "../../pip.conf", "../../go.env" };
    for (size_t i = 0; i < ARRAY_SIZE(beside); i++) {
        cleanup_free char *path = path_clean(program, beside[i]);
        (void)draft_may_use(draft, path);
    }
}

char *draft_ask_tool(struct draft *draft, const char *const *argv, const char *const *extra)
{
    const struct places *places = draft->request->places;
    struct error ignored;
    bool may_ask = !draft->request->defaults_only && !draft->saw_tainted;
    cleanup_free char *program = may_ask ? spawn_find(places, argv[0], &ignored) : NULL;
    if (program)
        note_own_settings(draft, program);
    if (!program || draft->saw_tainted)
        return NULL;
    cleanup_free char *folder = path_join(places->state_dir, "tools");
    cleanup_free char *file =
        xasprintf("%s/%s-%.16s", folder, argv[0], digest_of(program, strlen(program)).hex);
    cleanup_free char *heading = answer_heading(draft, program);
    cleanup_buf struct buf answer = BUF_INIT(ANSWER_MAX_BYTES);
    if (fs_read(AT_FDCWD, file, &answer) == 0 && starts_with(buf_text(&answer), heading))
        return xstrdup(buf_text(&answer) + strlen(heading));

    buf_reset(&answer);
    buf_put_text(&answer, heading);
    cleanup_strv struct strv environment = { 0 };
    tool_environment(places, extra, &environment);
    const struct spawn spawn = { .path = program,
                                 .argv = argv,
                                 .own_session = true,
                                 .envp = (const char *const *)environment.items };
    struct error problem;
    int status = spawn_capture(&spawn, NULL, &answer, TOOL_TIMEOUT_MS, &problem);
    if (status < 0) {
        draft_warn(draft, "%s", problem.message);
        buf_truncate(&answer, strlen(heading));
    }
    /* Failing to remember costs only time. */
    cleanup_fd int folder_fd =
        status >= 0 && draft->request->remember ? places_make_state(folder, &ignored) : -1;
    if (folder_fd >= 0 &&
        fs_replace(folder_fd, path_base(file), answer.data, answer.length, 0600) < 0)
        draft_warn(draft, "cannot write '%s': %s", file, strerror(errno));
    return xstrdup(buf_text(&answer) + strlen(heading));
}
