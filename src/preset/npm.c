/* Fits the npm preset to ~/.npmrc. */
#include "base/base64.h"
#include "base/text.h"
#include "preset/draft.h"

#define NPMRC SUPPLY_DIR "/npmrc"

/* Fills in each ${NAME}, as npm does. */
static char *expand(const struct draft *draft, const char *text)
{
    struct buf out = BUF_INIT(URL_MAX_PATH);
    for (const char *open; (open = strstr(text, "${")) && strchr(open, '}');
         text = strchr(open, '}') + 1) {
        cleanup_free char *name = xstrndup(open + 2, strcspn(open + 2, "?}"));
        const char *value = draft_getenv(draft, name);
        buf_printf(&out, "%.*s%s", (int)(open - text), text, value ? value : "");
    }
    buf_put_text(&out, text);
    return buf_take_text(&out);
}

static const char *login_setting(const json_t *settings, const char *place, const char *name)
{
    cleanup_free char *with_slash = xasprintf("%s/:%s", place, name);
    cleanup_free char *without = xasprintf("%s:%s", place, name);
    const char *value = settings_get(settings, with_slash);
    return value ? value : settings_get(settings, without);
}

/* What "_auth" would hold for a user and a password. */
static char *basic_login(const char *user, const char *password)
{
    cleanup_free char *pair = xasprintf("%s:%s", user, password);
    struct buf out = BUF_INIT(URL_MAX_PATH);
    base64_encode(cursor_of(pair, strlen(pair)), &out);
    return buf_take_text(&out);
}

static char *login_of_pair(const struct draft *draft, const json_t *settings, const char *place)
{
    const char *user = login_setting(settings, place, "username");
    const char *password = login_setting(settings, place, "_password");
    if (!user || !password)
        return NULL;
    cleanup_free char *name = expand(draft, user);
    cleanup_free char *encoded = expand(draft, password);
    cleanup_buf struct buf decoded = BUF_INIT(URL_MAX_PATH);
    return base64_decode(cursor_of(encoded, strlen(encoded)), &decoded)
               ? basic_login(name, buf_text(&decoded))
               : NULL;
}

/* `place` is "//host/path". Returns whether the settings have a login there. */
static bool add_login_at(struct draft *draft, const json_t *settings,
                         const struct registry *registry, const char *place)
{
    const char *token = login_setting(settings, place, "_authToken");
    const char *written = token ? token : login_setting(settings, place, "_auth");
    cleanup_free char *secret = written ? expand(draft, written)
                                : registry->password
                                    ? basic_login(registry->user, registry->password)
                                    : login_of_pair(draft, settings, place);
    if (!secret || !*secret)
        return false;
    /* A project's own .npmrc is likely to name the same variable. Those of gh are github-pr's. */
    bool is_variable = written && starts_with(written, "${") && !starts_with(written, "${GH_") &&
                       ends_with(written, "}");
    cleanup_free char *variable =
        is_variable ? xstrndup(written + 2, strcspn(written + 2, "?}")) : NULL;
    cleanup_free char *name = draft_add_token(draft, registry, variable, secret);
    draft_supply(draft, NPMRC, "%s/:%s={{%s}}\n", place, token ? "_authToken" : "_auth", name);
    draft_setenv(draft, "NPM_CONFIG_GLOBALCONFIG", NPMRC);
    return true;
}

static void add_registry(struct draft *draft, const json_t *settings, const char *key,
                         const char *written)
{
    cleanup_free char *text = expand(draft, written);
    cleanup_registry struct registry registry = { 0 };
    if (!draft_add_registry(draft, text, &registry))
        return;
    cleanup_free char *place = xstrdup(strstr(registry.plain, "//"));
    cleanup_free char *audit = xasprintf("%s/-/npm/v1/security/**", strchrnul(place + 2, '/'));
    draft_allow(draft, json_pack("{ss s[s] s[s] sb}", "host", registry.authority, "methods", "POST",
                                 "paths", audit, "private", true));
    draft_supply(draft, NPMRC, "%s=%s/\n", key, registry.plain);
    draft_setenv(draft, "NPM_CONFIG_GLOBALCONFIG", NPMRC);
    while (!add_login_at(draft, settings, &registry, place) && strchr(place + 2, '/'))
        *strrchr(place, '/') = '\0';
}

/* npm takes its variables in either case. */
static const char *npm_getenv(const struct draft *draft, const char *lower, const char *upper)
{
    const char *value = draft_getenv(draft, lower);
    return value ? value : draft_getenv(draft, upper);
}

int fit_npm(struct draft *draft, struct error *err)
{
    (void)err;
    cleanup_json json_t *settings = json_object();
    const char *global = npm_getenv(draft, "npm_config_globalconfig", "NPM_CONFIG_GLOBALCONFIG");
    const char *own = npm_getenv(draft, "npm_config_userconfig", "NPM_CONFIG_USERCONFIG");
    cleanup_free char *usual = draft_path(draft, NULL, ".npmrc");
    if (global && *global == '/')
        draft_read_settings(draft, global, SETTINGS_NPM, settings);
    draft_read_settings(draft, own && *own == '/' ? own : usual, SETTINGS_NPM, settings);
    strv_add(&draft->read, "/etc/npmrc");

    const char *text = npm_getenv(draft, "npm_config_registry", "NPM_CONFIG_REGISTRY");
    text = text ? text : settings_get(settings, "registry");
    cleanup_free char *answer =
        text ? NULL
             : draft_ask_tool(draft,
                              (const char *const[]){ "npm", "config", "get", "registry", NULL },
                              (const char *const[]){ "npm_config_update_notifier=false",
                                                     "npm_config_userconfig=/dev/null",
                                                     "npm_config_cache=/dev/null",
                                                     "npm_config_logs_max=0", NULL });
    if (answer && starts_with(answer, "http"))
        text = strsep(&(char *){ answer }, "\n");
    if (text)
        add_registry(draft, settings, "registry", text);
    else
        draft_warn_unknown(draft, "install npm, or set registry= in ~/.npmrc");

    for (void *it = json_object_iter(settings); it; it = json_object_iter_next(settings, it)) {
        const char *key = json_object_iter_key(it);
        if (*key == '@' && ends_with(key, ":registry") && settings_get(settings, key))
            add_registry(draft, settings, key, settings_get(settings, key));
    }
    return 0;
}
