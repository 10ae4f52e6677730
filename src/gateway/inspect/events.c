/* Splits and rewrites server-sent events, as the HTML standard defines them. */
#include "gateway/inspect/events.h"

/* Lines end with LF, CR or both. What follows the last line end is left in the cursor. */
static bool next_line(struct cursor *in, struct cursor *line)
{
    struct cursor rest = *in;
    for (uint8_t byte; cursor_get_u8(&rest, &byte);) {
        if (byte != '\r' && byte != '\n')
            continue;
        *line = cursor_of(in->at, in->left - rest.left - 1);
        if (byte == '\r')
            cursor_skip_text(&rest, "\n");
        *in = rest;
        return true;
    }
    return false;
}

static bool is_line_end(uint8_t byte)
{
    return byte == '\r' || byte == '\n';
}

size_t events_first_length(struct cursor stream, size_t *scanned)
{
    for (size_t at = *scanned; at < stream.left; at++) {
        uint8_t before = at ? stream.at[at - 1] : '\n';
        uint8_t byte = stream.at[at];
        if (!is_line_end(byte) || !is_line_end(before) || (before == '\r' && byte == '\n'))
            continue;
        *scanned = 0;
        return at + (byte == '\r' && at + 1 < stream.left && stream.at[at + 1] == '\n' ? 2 : 1);
    }
    *scanned = stream.left;
    return 0;
}

/* Moves past the field's name if that is "data". */
static bool is_data(struct cursor *line)
{
    cursor_skip_text(line, "\xef\xbb\xbf");
    if (!cursor_skip_text(line, "data") || (line->left && !cursor_skip_text(line, ":")))
        return false;
    cursor_skip_text(line, " ");
    return true;
}

void events_get_data(struct cursor event, struct buf *data)
{
    const char *separator = "";
    for (struct cursor line; next_line(&event, &line);) {
        if (!is_data(&line))
            continue;
        buf_put_text(data, separator);
        buf_put(data, line.at, line.left);
        separator = "\n";
    }
}

void events_put_with_data(struct cursor event, struct cursor data, struct buf *out)
{
    for (struct cursor line; next_line(&event, &line);) {
        struct cursor field = line;
        if (line.left == 0 || is_data(&field))
            continue;
        buf_put(out, line.at, line.left);
        buf_put_u8(out, '\n');
    }
    if (data.left) {
        buf_put_text(out, "data: ");
        buf_put(out, data.at, data.left);
        buf_put_u8(out, '\n');
    }
    buf_put_u8(out, '\n');
}
