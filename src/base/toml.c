/* Reads and writes TOML as JSON values. */
#include "base/toml.h"

#include "base/fs.h"
#include "base/spawn.h"

#include <string.h>

enum { PARSE_TIMEOUT_MS = 20000, JSON_MAX_BYTES = 64 << 20 };

json_t *toml_parse(const char *name, struct cursor text, struct error *err)
{
    cleanup_buf struct buf input = BUF_INIT(TOML_MAX_BYTES);
    buf_put(&input, text.at, text.left);
    if (input.overflow) {
        error_format(err, 0, "%s: larger than %d MiB", name, TOML_MAX_BYTES >> 20);
        return NULL;
    }
    cleanup_free char *helper = places_own_file("riegel-toml", err);
    if (!helper)
        return NULL;

    const struct spawn spawn = { .path = helper, .argv = (const char *[]){ "riegel-toml", NULL } };
    cleanup_buf struct buf output = BUF_INIT(JSON_MAX_BYTES);
    int status = spawn_capture(&spawn, &input, &output, PARSE_TIMEOUT_MS, err);
    json_t *root = status == 0 ? json_loads(buf_text(&output), 0, NULL) : NULL;
    if (root)
        return root;
    if (status == 1)
        error_format(err, 0, "%s:%s", name, buf_text(&output));
    else if (status == 0)
        error_format(err, 0, "%s: nested too deeply, or holds a NUL character", name);
    else if (status > 0)
        error_format(err, 0, "%s: riegel-toml could not confine itself or read its input", name);
    else
        error_format_context(err, "%s: cannot be read as TOML", name);
    err->code = 0;
    return NULL;
}

json_t *toml_read(const char *path, struct error *err)
{
    cleanup_buf struct buf text = BUF_INIT(TOML_MAX_BYTES);
    if (fs_read_trusted(path, &text) < 0) {
        error_format(err, errno, "cannot read '%s'", path);
        return NULL;
    }
    return toml_parse(path, buf_cursor(&text), err);
}

static void write_string(const char *text, struct buf *out)
{
    buf_put_u8(out, '"');
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at == '"' || *at == '\\')
            buf_printf(out, "\\%c", *at);
        else if (*at == '\n')
            buf_put_text(out, "\\n");
        else if (*at < 0x20 || *at == 0x7f)
            buf_printf(out, "\\u%04x", *at);
        else
            buf_put_u8(out, *at);
    }
    buf_put_u8(out, '"');
}

static void write_key(const char *key, struct buf *out)
{
    static const char bare[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-";
    if (*key && key[strspn(key, bare)] == '\0')
        buf_put_text(out, key);
    else
        write_string(key, out);
}

static void write_value(json_t *value, struct buf *out);

static void write_pair(const char *key, json_t *value, struct buf *out)
{
    write_key(key, out);
    buf_put_text(out, " = ");
    write_value(value, out);
}

static void write_members(json_t *container, struct buf *out)
{
    const char *separator = "";
    const char *key;
    size_t index;
    json_t *member;
    json_array_foreach (container, index, member) {
        if (json_is_null(member))
            continue;
        buf_put_text(out, separator);
        write_value(member, out);
        separator = ", ";
    }
    json_object_foreach (container, key, member) {
        if (json_is_null(member))
            continue;
        buf_put_text(out, separator);
        write_pair(key, member, out);
        separator = ", ";
    }
}

static void write_value(json_t *value, struct buf *out)
{
    if (json_is_string(value)) {
        write_string(json_string_value(value), out);
    } else if (json_is_array(value) || json_is_object(value)) {
        buf_put_u8(out, json_is_array(value) ? '[' : '{');
        write_members(value, out);
        buf_put_u8(out, json_is_array(value) ? ']' : '}');
    } else {
        cleanup_free char *text = json_dumps(value, JSON_ENCODE_ANY);
        buf_put_text(out, text);
    }
}

/* `path` holds the table's dotted name. */
static void write_table(json_t *table, struct buf *path, struct buf *out)
{
    const char *key;
    json_t *value;
    json_object_foreach (table, key, value) {
        if (json_is_object(value) || json_is_null(value))
            continue;
        write_pair(key, value, out);
        buf_put_u8(out, '\n');
    }
    size_t length = path->length;
    json_object_foreach (table, key, value) {
        if (!json_is_object(value) || out->overflow)
            continue;
        buf_put_text(path, length ? "." : "");
        write_key(key, path);
        buf_printf(out, "\n[%s]\n", buf_text(path));
        write_table(value, path, out);
        buf_truncate(path, length);
    }
}

void toml_write(json_t *object, struct buf *out)
{
    cleanup_buf struct buf path = BUF_INIT(SIZE_MAX / 4);
    write_table(object, &path, out);
}
