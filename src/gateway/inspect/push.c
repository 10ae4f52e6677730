/* Reads the commands of a git push, and writes the reply that rejects them. */
#include "gateway/inspect/push.h"

#include "base/text.h"
#include "gateway/inspect/hex.h"
#include "git/ref_name.h"

enum { PACKET_HEAD = 4, PACKET_MAX = 65520, BAND_PIECE = 995, BAND_DATA = 1, BAND_NOTES = 2 };

void push_free(struct push *push)
{
    for (size_t i = 0; i < push->count; i++) {
        free(push->commands[i].ref);
        free(push->commands[i].refusal);
    }
    free(push->commands);
    *push = (struct push){ 0 };
}

static enum push_state malformed(struct push *push, const char *problem)
{
    push->problem = problem;
    return PUSH_MALFORMED;
}

/* An object name of SHA-1 or SHA-256. */
static bool read_object(struct cursor name, bool *is_zero)
{
    if (name.left != 40 && name.left != 64)
        return false;
    *is_zero = true;
    for (uint8_t digit; cursor_get_u8(&name, &digit);) {
        if (hex_digit(digit) < 0)
            return false;
        *is_zero &= digit == '0';
    }
    return true;
}

static bool mentions(struct cursor text, const char *word)
{
    return memmem(text.at, text.left, word, strlen(word)) != NULL;
}

/* Servers take capabilities from any command, not only from the first. */
static void read_capabilities(struct push *push, struct cursor list)
{
    push->reports |= mentions(list, "report-status");
    push->side_band |= mentions(list, "side-band");
    push->has_options |= mentions(list, "push-options");
}

/* A server that took a name which git does not might resolve it to a ref other than the one that
 * was judged. */
static bool read_command(struct push *push, struct cursor line)
{
    struct cursor command = line;
    struct cursor old_name, new_name;
    bool is_zero;
    char ref[PUSH_MAX_REF];
    if (cursor_skip_text(&line, "shallow "))
        return read_object(line, &is_zero);
    if (cursor_get_until(&line, '\0', &command))
        read_capabilities(push, line);
    if (!cursor_get_until(&command, ' ', &old_name) || !read_object(old_name, &is_zero) ||
        !cursor_get_until(&command, ' ', &new_name) || !read_object(new_name, &is_zero) ||
        old_name.left != new_name.left || !cursor_to_text(command, ref, sizeof ref) ||
        !git_is_ref_name(ref))
        return false;
    *ARRAY_PUSH(push->commands, push->count) =
        (struct push_command){ .ref = xstrdup(ref), .deletes = is_zero };
    return true;
}

enum push_state push_parse(struct push *push, struct cursor body)
{
    if (!cursor_get_part(&body, push->consumed, NULL))
        return PUSH_INCOMPLETE;
    while (body.left >= PACKET_HEAD) {
        uint32_t length;
        struct cursor line;
        if (!hex_get(&body, PACKET_HEAD, &length) || length > PACKET_MAX ||
            (length && length <= PACKET_HEAD))
            return malformed(push, "it is not in git's packet format");
        if (length == 0)
            return PUSH_COMPLETE;
        if (push->consumed + length > PUSH_MAX_COMMAND_BYTES)
            return malformed(push, "its list of refs is longer than 4 MiB");
        if (!cursor_get_part(&body, length - PACKET_HEAD, &line))
            break;
        line.left -= line.at[line.left - 1] == '\n';
        if (cursor_skip_text(&line, "push-cert"))
            return malformed(push, "it is a signed push");
        if (!read_command(push, line))
            return malformed(push, "it holds a line that is no update of a well-named ref");
        push->consumed += length;
    }
    return PUSH_INCOMPLETE;
}

static void put_band(struct buf *out, uint8_t band, struct cursor data)
{
    struct cursor piece;
    while (data.left &&
           cursor_get_part(&data, data.left < BAND_PIECE ? data.left : BAND_PIECE, &piece)) {
        buf_printf(out, "%04zx", PACKET_HEAD + 1 + piece.left);
        buf_put_u8(out, band);
        buf_put(out, piece.at, piece.left);
    }
}

void push_reject(const struct push *push, const char *note, struct buf *out)
{
    cleanup_buf struct buf report = BUF_INIT(out->max);
    buf_put_text(&report, "000eunpack ok\n");
    for (size_t i = 0; i < push->count; i++) {
        const struct push_command *command = &push->commands[i];
        cleanup_free char *why = text_escape(
            command->refusal ? command->refusal : "not sent, since another ref was refused");
        cleanup_free char *line = xasprintf("ng %s riegel: %.2000s\n", command->ref, why);
        buf_printf(&report, "%04zx%s", PACKET_HEAD + strlen(line), line);
    }
    buf_put_text(&report, "0000");
    if (push->side_band) {
        put_band(out, BAND_NOTES, cursor_of(note, strlen(note)));
        put_band(out, BAND_DATA, buf_cursor(&report));
        buf_put_text(out, "0000");
    } else {
        buf_put(out, report.data, report.length);
    }
    out->overflow |= report.overflow;
}
