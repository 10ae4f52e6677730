/* Fits the go preset to the settings of `go env`. */
#include "base/path.h"
#include "base/text.h"
#include "preset/draft.h"

static const char *go_setting(const struct draft *draft, const json_t *settings, const char *name)
{
    const char *value = draft_getenv(draft, name);
    return value ? value : settings_get(settings, name);
}

/* The list keeps its separators, which say when to go on to the next proxy. */
static void add_proxies(struct draft *draft, const char *list)
{
    cleanup_buf struct buf value = BUF_INIT(URL_MAX_PATH);
    while (*list) {
        size_t length = strcspn(list, ",|");
        cleanup_free char *entry = xstrndup(list, length);
        cleanup_free char *url = xasprintf("%s%s", strstr(entry, "://") ? "" : "https://", entry);
        cleanup_registry struct registry registry = { 0 };
        if (!length || streq(entry, "direct") || streq(entry, "off") ||
            starts_with(entry, "file://")) {
            buf_printf(&value, "%s%.1s", entry, list + length);
        } else if (draft_add_registry(draft, url, &registry)) {
            draft_add_netrc_login(draft, &registry);
            buf_printf(&value, "%s%.1s", registry.plain, list + length);
        }
        list += length + (list[length] != '\0');
    }
    draft_setenv(draft, "GOPROXY", buf_text(&value));
}

/* GOSUMDB is "off", or "NAME[+KEY] [URL]". */
static void add_checksum_database(struct draft *draft, const char *setting)
{
    const char *url = strchr(setting, ' ');
    cleanup_free char *host = xstrndup(setting, strcspn(setting, "+ "));
    cleanup_registry struct registry registry = { 0 };
    if (url && !draft_add_registry(draft, url + 1, &registry))
        return;
    if (!url && !streq(host, "off"))
        draft_allow(draft,
                    json_pack("{so ss}", "host", json_string_nocheck(host), "methods", "read"));
}

int fit_go(struct draft *draft, struct error *err)
{
    (void)err;
    cleanup_json json_t *settings = json_object();
    cleanup_free char *config = draft_path(draft, "XDG_CONFIG_HOME", ".config");
    cleanup_free char *usual = path_join(config, "go/env");
    const char *own = draft_getenv(draft, "GOENV");
    draft_read_settings(draft, own && *own == '/' ? own : usual, SETTINGS_PLAIN, settings);

    const char *proxies = go_setting(draft, settings, "GOPROXY");
    const char *sums = go_setting(draft, settings, "GOSUMDB");
    cleanup_free char *answer =
        proxies && sums
            ? NULL
            : draft_ask_tool(
                  draft, (const char *const[]){ "go", "env", "GOPROXY", "GOSUMDB", NULL },
                  (const char *const[]){ "GOTOOLCHAIN=local", "GOENV=off", "GOCACHE=off", NULL });
    cleanup_strv struct strv defaults = { 0 };
    strv_split(&defaults, answer ? answer : "", '\n');
    if (!proxies && *defaults.items[0]) {
        proxies = defaults.items[0];
        draft_allow_standard(draft);
    }
    if (proxies)
        add_proxies(draft, proxies);
    else
        draft_warn_unknown(draft, "install go, or set GOPROXY");
    if (sums || (defaults.count > 1 && *defaults.items[1]))
        add_checksum_database(draft, sums ? sums : defaults.items[1]);
    static const char *const carried[] = { "GOSUMDB", "GOPRIVATE", "GONOPROXY", "GONOSUMDB" };
    for (size_t i = 0; i < ARRAY_SIZE(carried); i++) {
        const char *value = go_setting(draft, settings, carried[i]);
        if (value && !strchr(value, '@'))
            draft_setenv(draft, carried[i], value);
    }
    return 0;
}
