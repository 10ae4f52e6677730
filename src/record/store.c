/* Small versioned JSON files in a record's folder. */
#include "record/store.h"

#include "base/fs.h"
#include "base/text.h"
#include "record/record.h"

#include <stdio.h>
#include <time.h>

enum { STORE_MAX_BYTES = 16 << 20 };

json_t *store_text(const char *text)
{
    if (!text)
        return json_null();
    cleanup_free char *escaped = text_escape(text);
    return json_string(escaped);
}

json_t *store_path(const char *path)
{
    if (!path)
        return json_null();
    cleanup_buf struct buf doubled = BUF_INIT(strlen(path) * 2);
    for (; *path; path++)
        buf_put(&doubled, *path == '\\' ? "\\\\" : path, *path == '\\' ? 2 : 1);
    return store_text(buf_text(&doubled));
}

const char *store_get_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* Reads what follows a backslash. */
static uint8_t unescape(struct cursor *in)
{
    char digits[3] = { 0 };
    if (cursor_skip_text(in, "n"))
        return '\n';
    if (cursor_skip_text(in, "t"))
        return '\t';
    if (cursor_skip_text(in, "x") && cursor_get(in, digits, 2))
        return (uint8_t)strtoul(digits, NULL, 16);
    cursor_skip_text(in, "\\");
    return '\\';
}

char *store_get_path(const json_t *object, const char *key)
{
    const char *text = store_get_text(object, key);
    struct cursor in = cursor_of(text, strlen(text));
    struct buf path = BUF_INIT(in.left);
    for (uint8_t byte; cursor_get_u8(&in, &byte);)
        buf_put_u8(&path, byte == '\\' ? unescape(&in) : byte);
    return buf_take_text(&path);
}

int64_t store_get_number(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

int store_write(int dir_fd, const char *name, json_t *object, struct error *err)
{
    json_object_set_new(object, "version", json_integer(RECORD_FORMAT));
    cleanup_free char *text = json_dumps(object, JSON_COMPACT);
    cleanup_free char *line = xasprintf("%s\n", text ? text : "");
    if (!text || fs_replace(dir_fd, name, line, strlen(line), 0600) < 0)
        return error_set(err, text ? errno : ENOMEM, "cannot write %s", name);
    return 0;
}

json_t *store_read(int dir_fd, const char *name, struct error *err)
{
    cleanup_buf struct buf content = BUF_INIT(STORE_MAX_BYTES);
    if (fs_read(dir_fd, name, &content) < 0) {
        error_format(err, errno, "cannot read %s", name);
        return NULL;
    }
    cleanup_json json_t *object = json_loadb(buf_text(&content), content.length, 0, NULL);
    int64_t version = store_get_number(object, "version");
    if (places_check_format(err, name, version, RECORD_FORMAT) < 0)
        return NULL;
    if (version < 1) {
        error_format(err, 0, "%s is damaged", name);
        return NULL;
    }
    return take_ptr(&object);
}

int64_t store_now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* By hand, because gmtime_r reads the time zone's file, and every launch would pay for that. */
struct time_text store_time_text(int64_t time_us)
{
    static const int month_days[] = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };
    int64_t seconds = time_us > 0 ? time_us / 1000000 : 0;
    int day = (int)(seconds / 86400);
    int year = 1970;
    int month = 0;
    for (;;) {
        bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        int length = month_days[month] + (month == 1 && leap);
        if (day < length)
            break;
        day -= length;
        month = (month + 1) % 12;
        year += month == 0;
    }
    struct time_text out;
    int rest = (int)(seconds % 86400);
    cleanup_free char *text =
        xasprintf("%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", year, month + 1, day + 1, rest / 3600,
                  rest / 60 % 60, rest % 60, (int)(time_us / 1000 % 1000));
    text_copy(out.text, sizeof out.text, text);
    return out;
}
