/* Stores the pins of MCP tools in the state folder. */
#include "mcp/pins.h"

#include "base/fs.h"
#include "base/jsonc.h"
#include "base/path.h"
#include "base/places.h"
#include "base/text.h"

#include <sys/file.h>

enum { MAX_FILE = 64 << 20 };

static const char *const file_names[PINS_SOURCES] = {
    [PINS_CELL] = "cell.json", [PINS_GATEWAY] = "http.json", [PINS_HOST] = "host.json"
};

static int read_pins(struct pins *pins, struct error *err)
{
    cleanup_buf struct buf text = BUF_INIT(MAX_FILE);
    if (fs_read(pins->dir_fd, file_names[pins->source], &text) < 0) {
        if (errno != ENOENT)
            return error_set(err, errno, "cannot read it");
        pins->tools = json_object();
        return 0;
    }
    cleanup_json json_t *root = json_loadb(buf_text(&text), text.length, 0, NULL);
    json_int_t version = json_integer_value(json_object_get(root, "version"));
    if (version > PINS_VERSION)
        return error_set(err, 0, "it has format version %lld, from a newer riegel", version);
    if (version != PINS_VERSION || !json_is_object(json_object_get(root, "tools")))
        return error_set(err, 0, "it is damaged; remove it to pin every tool afresh");
    pins->tools = json_incref(json_object_get(root, "tools"));
    return 0;
}

int pins_open(struct pins *pins, const char *repository_state, enum pins_source source,
              struct error *err)
{
    cleanup_free char *folder = path_join(repository_state, "pins");
    cleanup_fd int folder_fd = places_make_state(folder, err);
    if (folder_fd < 0)
        return -1;
    pins->source = source;
    pins->dir_fd = fs_open(folder_fd, "", O_RDONLY | O_DIRECTORY, 0);
    if (pins->dir_fd < 0 || TEMP_FAILURE_RETRY(flock(pins->dir_fd, LOCK_EX)) < 0)
        return error_set(err, errno, "cannot lock '%s'", folder);
    if (read_pins(pins, err) < 0)
        return error_wrap(err, "cannot use '%s/%s'", folder, file_names[source]);
    return 0;
}

const char *pins_get(const struct pins *pins, const char *tool)
{
    return json_string_value(json_object_get(pins->tools, tool));
}

int pins_set(struct pins *pins, const char *tool, const char *digest, struct error *err)
{
    if (!pins_get(pins, tool) && json_object_size(pins->tools) >= PINS_MAX)
        return error_set(err, 0, "%d tools are pinned already; see 'riegel mcp --help'", PINS_MAX);
    if (json_object_set_new(pins->tools, tool, json_string(digest)) < 0)
        return error_set(err, 0, "the tool's name is not valid text");
    pins->changed = true;
    return 0;
}

size_t pins_forget(struct pins *pins, const char *server)
{
    cleanup_free char *prefix = xasprintf("%s/", server);
    size_t before = json_object_size(pins->tools);
    const char *tool;
    json_t *digest;
    void *next;
    json_object_foreach_safe (pins->tools, next, tool, digest)
        if (starts_with(tool, prefix))
            json_object_del(pins->tools, tool);
    size_t count = before - json_object_size(pins->tools);
    pins->changed |= count > 0;
    return count;
}

int pins_save(struct pins *pins, struct error *err)
{
    if (!pins->changed)
        return 0;
    cleanup_json json_t *root =
        json_pack("{s:i, s:O}", "version", PINS_VERSION, "tools", pins->tools);
    cleanup_free char *text = json_dumps(root, JSON_INDENT(1) | JSON_SORT_KEYS);
    if (!text || fs_replace(pins->dir_fd, file_names[pins->source], text, strlen(text), 0600) < 0)
        return error_set(err, errno, "cannot save the pins of MCP tools");
    pins->changed = false;
    return 0;
}

void pins_close(struct pins *pins)
{
    json_decref(pins->tools);
    close_fd(&pins->dir_fd);
    *pins = PINS_INIT;
}
