/* Finds the ports that a compose file publishes. It reads the usual spellings line by line and
 * passes over the rest of YAML: what it finds is only a proposal. */
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/init.h"

enum { MAX_COMPOSE_BYTES = 1 << 20, MAX_PORTS = 32, LONGEST_LINE = 1024 };

/* Takes "5432" or "${PORT:-5432}". */
static void add_port(const char *text, struct strv *ports)
{
    const char *fallback = starts_with(text, "${") ? strchr(text, '-') : NULL;
    const char *digits = fallback ? fallback + 1 : text;
    size_t length = strspn(digits, "0123456789");
    unsigned long port = length && length <= 5 ? strtoul(digits, NULL, 10) : 0;
    cleanup_free char *plain = xasprintf("%lu", port);
    if (port && port <= UINT16_MAX && streq(digits + length, fallback ? "}" : "") &&
        ports->count < MAX_PORTS && !strv_contains(ports, plain))
        strv_add(ports, plain);
}

/* Takes "[ADDRESS:]HOSTPORT:PORT[/PROTOCOL]". */
static void add_mapping(const char *text, struct strv *ports)
{
    const char *field = text;
    const char *before = NULL;
    bool in_variable = false;
    for (const char *at = text; *at; at++) {
        in_variable = *at == '{' || (in_variable && *at != '}');
        if (*at == ':' && !in_variable) {
            before = field;
            field = at + 1;
        }
    }
    cleanup_free char *host = before ? xstrndup(before, (size_t)(field - 1 - before)) : NULL;
    if (host && !ends_with(text, "/udp"))
        add_port(host, ports);
}

static void read_entries(char *text, struct strv *ports)
{
    bool published = false;
    for (const char *word; (word = strsep(&text, " \t\r\"',[]")) && *word != '#';) {
        if (!*word)
            continue;
        (published ? add_port : add_mapping)(word, ports);
        published = streq(word, "published:");
    }
}

void init_compose_read(struct cursor text, struct strv *ports)
{
    size_t ports_indent = SIZE_MAX;
    for (struct cursor part; cursor_get_until(&text, '\n', &part);) {
        char line[LONGEST_LINE];
        if (!cursor_to_text(part, line, sizeof line))
            continue;
        size_t indent = strspn(line, " \t\r");
        char *rest = line + indent;
        if (!*rest || *rest == '#')
            continue;
        if (starts_with(rest, "ports:")) {
            ports_indent = indent;
            read_entries(rest + strlen("ports:"), ports);
        } else if (indent > ports_indent || (indent == ports_indent && *rest == '-')) {
            read_entries(rest, ports);
        } else {
            ports_indent = SIZE_MAX;
        }
    }
}

void init_compose_ports(const char *workspace, struct strv *ports)
{
    static const char *const stems[] = { "compose", "compose.override", "docker-compose",
                                         "docker-compose.override" };
    for (size_t i = 0; i < 2 * ARRAY_SIZE(stems); i++) {
        cleanup_free char *name = xasprintf("%s.%s", stems[i / 2], i % 2 ? "yml" : "yaml");
        cleanup_free char *path = path_join(workspace, name);
        cleanup_buf struct buf text = BUF_INIT(MAX_COMPOSE_BYTES);
        if (fs_read(AT_FDCWD, path, &text) < 0)
            continue;
        buf_put_u8(&text, '\n');
        init_compose_read(buf_cursor(&text), ports);
    }
}
