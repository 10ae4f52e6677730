/* Fits the pypi preset to pip's settings. uv is pointed at the same index. */
#include "base/path.h"
#include "base/text.h"
#include "preset/draft.h"

static const char *pip_setting(const struct draft *draft, const json_t *settings,
                               const char *variable, const char *name)
{
    static const char *const sections[] = { "install", "global" };
    const char *value = draft_getenv(draft, variable);
    for (size_t i = 0; !value && i < 2 * ARRAY_SIZE(sections); i++) {
        cleanup_free char *key = xasprintf("%s.%s", sections[i / 2], name);
        for (char *dash = key; i % 2 && (dash = strchr(dash, '-'));)
            *dash = '_';
        value = settings_get(settings, key);
    }
    return value;
}

/* Adds the indexes in a list, and names them in pip's and in uv's variable. */
static void add_indexes(struct draft *draft, const char *list, const char *for_pip,
                        const char *for_uv, struct strv *plain_hosts)
{
    cleanup_strv struct strv texts = { 0 };
    cleanup_strv struct strv urls = { 0 };
    strv_split(&texts, list, ' ');
    for (size_t i = 0; i < texts.count; i++) {
        cleanup_registry struct registry registry = { 0 };
        if (!*texts.items[i] || !draft_add_registry(draft, texts.items[i], &registry))
            continue;
        draft_add_netrc_login(draft, &registry);
        strv_add(&urls, registry.plain);
        if (streq(registry.url.scheme, "http"))
            strv_add(plain_hosts, registry.url.host);
    }
    cleanup_free char *joined = strv_join(&urls, " ");
    if (urls.count) {
        draft_setenv(draft, for_pip, joined);
        draft_setenv(draft, for_uv, joined);
    }
}

static void read_pip_files(struct draft *draft, json_t *settings)
{
    cleanup_free char *config = draft_path(draft, "XDG_CONFIG_HOME", ".config");
    cleanup_free char *current = path_join(config, "pip/pip.conf");
    cleanup_free char *legacy = draft_path(draft, NULL, ".pip/pip.conf");
    const char *const files[] = { "/etc/xdg/pip/pip.conf", "/etc/pip.conf", legacy, current,
                                  draft_getenv(draft, "PIP_CONFIG_FILE") };
    for (size_t i = 0; i < ARRAY_SIZE(files); i++)
        if (files[i] && *files[i] == '/')
            draft_read_settings(draft, files[i], SETTINGS_PYTHON, settings);
}

/* Appends pip's built-in index, and the host from which that serves its files. Where pip exists
 * only for new environments, its wheel is asked. */
static void ask_for_default(struct draft *draft, struct strv *lines)
{
    static const char script[] =
        "import glob, os, sys\n"
        "sys.path += glob.glob(os.path.dirname(os.__file__) + '/ensurepip/_bundled/pip-*.whl')\n"
        "sys.path += glob.glob('/usr/share/python-wheels/pip-*.whl')\n"
        "from pip._internal.models.index import PyPI\n"
        "print(PyPI.simple_url, 'https://' + PyPI.file_storage_domain, sep='\\n')";
    cleanup_free char *answer =
        draft_ask_tool(draft, (const char *const[]){ "python3", "-I", "-B", "-c", script, NULL },
                       (const char *const[]){ NULL });
    if (answer && starts_with(answer, "http"))
        strv_split(lines, answer, '\n');
}

int fit_pypi(struct draft *draft, struct error *err)
{
    (void)err;
    cleanup_json json_t *settings = json_object();
    read_pip_files(draft, settings);
    const char *index = pip_setting(draft, settings, "PIP_INDEX_URL", "index-url");
    index = index ? index : draft_getenv(draft, "UV_DEFAULT_INDEX");
    index = index ? index : draft_getenv(draft, "UV_INDEX_URL");
    static const char *const programs[] = { "pip", "pip3" };
    cleanup_free char *answer = NULL;
    for (size_t i = 0; !index && !answer && i < ARRAY_SIZE(programs); i++)
        answer = draft_ask_tool(
            draft, (const char *const[]){ programs[i], "config", "get", "global.index-url", NULL },
            (const char *const[]){ "PYTHONDONTWRITEBYTECODE=1", "PYTHONNOUSERSITE=1",
                                   "XDG_CONFIG_HOME=/dev/null", NULL });
    if (answer && starts_with(answer, "http"))
        index = strsep(&(char *){ answer }, "\n");

    cleanup_strv struct strv built_in = { 0 };
    ask_for_default(draft, &built_in);
    index = index ? index : built_in.count ? built_in.items[0] : NULL;
    cleanup_strv struct strv plain_hosts = { 0 };
    if (index)
        add_indexes(draft, index, "PIP_INDEX_URL", "UV_INDEX_URL", &plain_hosts);
    else
        draft_warn_unknown(draft, "install pip, or set PIP_INDEX_URL");
    const char *extra = pip_setting(draft, settings, "PIP_EXTRA_INDEX_URL", "extra-index-url");
    if (extra)
        add_indexes(draft, extra, "PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL", &plain_hosts);
    if (index && built_in.count > 1 &&
        (strstr(index, built_in.items[0]) || (extra && strstr(extra, built_in.items[0]))))
        draft_allow_url(draft, built_in.items[1]);
    /* Otherwise pip passes over an index without TLS. */
    cleanup_free char *trusted = strv_join(&plain_hosts, " ");
    if (plain_hosts.count)
        draft_setenv(draft, "PIP_TRUSTED_HOST", trusted);
    return 0;
}
