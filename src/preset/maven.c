/* Fits the maven preset to the mirrors and servers in ~/.m2/settings.xml. */
#include "base/text.h"
#include "preset/draft.h"

#define SETTINGS "~/.m2/settings.xml"

static void blank_comments(char *text)
{
    for (char *start; (start = strstr(text, "<!--"));) {
        const char *end = strstr(start, "-->");
        size_t length = end ? (size_t)(end - start) + 3 : strlen(start);
        memset(start, ' ', length);
        text = start + length;
    }
}

/* What the next <name> holds, or NULL. Moves *rest past it. Maven's settings have no attributes. */
static char *next_element(const char **rest, const char *name)
{
    cleanup_free char *open = xasprintf("<%s>", name);
    cleanup_free char *close = xasprintf("</%s>", name);
    const char *start = strstr(*rest, open);
    const char *end = start ? strstr(start, close) : NULL;
    if (!end)
        return NULL;
    *rest = end;
    start += strlen(open);
    start += strspn(start, " \t\r\n");
    while (end > start && strchr(" \t\r\n", end[-1]))
        end--;
    return xstrndup(start, (size_t)(end - start));
}

/* The element's text, with entities and a lone ${env.NAME} filled in. */
static char *value_of(const struct draft *draft, const char *within, const char *name)
{
    static const char *const entities[][2] = {
        { "&amp;", "&" }, { "&lt;", "<" }, { "&gt;", ">" }, { "&quot;", "\"" }, { "&apos;", "'" }
    };
    cleanup_free char *text = next_element(&within, name);
    if (text && starts_with(text, "${env.") && ends_with(text, "}")) {
        text[strlen(text) - 1] = '\0';
        const char *value = draft_getenv(draft, text + strlen("${env."));
        return value ? xstrdup(value) : NULL;
    }
    for (char *at = text; at && (at = strchr(at, '&')); at++) {
        size_t i = 0;
        while (i < ARRAY_SIZE(entities) && !starts_with(at, entities[i][0]))
            i++;
        if (i < ARRAY_SIZE(entities)) {
            const char *after = at + strlen(entities[i][0]);
            *at = *entities[i][1];
            memmove(at + 1, after, strlen(after) + 1);
        }
    }
    return take_ptr(&text);
}

static bool is_plain(const char *text)
{
    return text && *text && !strpbrk(text, "<>&\r\n");
}

static void add_server(struct draft *draft, const char *settings, const char *id,
                       const struct registry *registry, struct buf *servers)
{
    for (char *next; (next = next_element(&settings, "server"));) {
        cleanup_free char *server = next;
        cleanup_free char *name = value_of(draft, server, "id");
        cleanup_free char *user = value_of(draft, server, "username");
        cleanup_free char *password = value_of(draft, server, "password");
        if (!name || !streq(name, id) || !is_plain(user) || !password)
            continue;
        if (*password == '{' && ends_with(password, "}")) {
            draft_warn(draft, "the password for '%s' is encrypted, so the cell goes without", id);
            return;
        }
        cleanup_free char *token = draft_add_token(draft, registry, NULL, password);
        buf_printf(
            servers,
            "<server><id>%s</id><username>%s</username><password>{{%s}}</password></server>\n", id,
            user, token);
        return;
    }
}

static bool covers_central(const char *mirror_of)
{
    return !strstr(mirror_of, "!central") &&
           (strstr(mirror_of, "central") || *mirror_of == '*' || strstr(mirror_of, "external:*"));
}

/* Offline, and asked for a plugin that does not exist, Maven names the repository it would try.
 * It must not look in the user's local repository, where a cell may have put such a plugin. */
static void add_central(struct draft *draft)
{
    static const char lead[] = "Cannot access central (";
    const char *java = draft_getenv(draft, "JAVA_HOME");
    cleanup_free char *java_home = xasprintf("JAVA_HOME=%s", java ? java : "");
    cleanup_free char *extensions = draft_path(draft, NULL, ".m2/extensions.xml");
    (void)draft_may_use(draft, extensions);
    cleanup_free char *answer =
        java && (*java != '/' || !draft_may_use(draft, java))
            ? NULL
            : draft_ask_tool(draft,
                             (const char *const[]){ "mvn", "-o", "-B", "-q",
                                                    "-Dmaven.repo.local=/proc", "none:none:0:none",
                                                    NULL },
                             (const char *const[]){ java_home, "MAVEN_SKIP_RC=1",
                                                    "MAVEN_OPTS=-XX:TieredStopAtLevel=1", NULL });
    char *found = answer ? strstr(answer, lead) : NULL;
    if (found)
        draft_allow_url(draft, strsep(&(char *){ found + strlen(lead) }, ")"));
    else
        draft_warn_unknown(draft, "install Maven, or name a mirror in ~/.m2/settings.xml");
}

int fit_maven(struct draft *draft, struct error *err)
{
    (void)err;
    cleanup_free char *path = draft_path(draft, NULL, ".m2/settings.xml");
    cleanup_free char *settings = draft_read(draft, path);
    cleanup_buf struct buf mirrors = BUF_INIT(URL_MAX_PATH);
    cleanup_buf struct buf servers = BUF_INIT(URL_MAX_PATH);
    bool central_replaced = false;
    if (settings)
        blank_comments(settings);
    const char *rest = settings ? settings : "";
    for (char *next; (next = next_element(&rest, "mirror"));) {
        cleanup_free char *mirror = next;
        cleanup_free char *id = value_of(draft, mirror, "id");
        cleanup_free char *url = value_of(draft, mirror, "url");
        cleanup_free char *of = value_of(draft, mirror, "mirrorOf");
        cleanup_registry struct registry registry = { 0 };
        if (!is_plain(id) || !url || !is_plain(of) || strstr(mirror, "<blocked>true") ||
            !draft_add_registry(draft, url, &registry))
            continue;
        central_replaced |= covers_central(of);
        buf_printf(&mirrors, "<mirror><id>%s</id><mirrorOf>%s</mirrorOf><url>%s</url></mirror>\n",
                   id, of, registry.plain);
        add_server(draft, settings, id, &registry, &servers);
    }
    if (mirrors.length)
        draft_supply(draft, SETTINGS,
                     "<settings>\n<mirrors>\n%s</mirrors>\n<servers>\n%s</servers>\n</settings>\n",
                     buf_text(&mirrors), buf_text(&servers));
    if (!central_replaced)
        add_central(draft);
    return 0;
}
