/* Tells what a user types from all else that a terminal sends. */
#include "steer/ask/keys.h"

#include "base/text.h"

enum { CTRL_C = 0x03, CTRL_U = 0x15, ESC = 0x1b, DEL = 0x7f, C1_ST = 0x9c, C1_TO_ESC = 0x40 };

static const char paste_start[] = "\033[200~";
static const char paste_end[] = "\033[201~";

static bool is_among(uint8_t byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

static void keep(struct keys *keys, uint8_t byte)
{
    if (keys->sequence_length == KEYS_MAX_SEQUENCE)
        return;
    keys->sequence[keys->sequence_length++] = (char)byte;
    keys->sequence[keys->sequence_length] = '\0';
}

static enum key_event begin_sequence(struct keys *keys)
{
    keys->sequence_length = 0;
    keep(keys, ESC);
    keys->state = KEYS_ESC;
    return KEY_NOTHING;
}

static enum key_event end_sequence(struct keys *keys, bool is_reply)
{
    keys->state = KEYS_TEXT;
    return is_reply && keys->sequence_length < KEYS_MAX_SEQUENCE ? KEY_REPLY : KEY_IGNORED;
}

static enum key_event skip(struct keys *keys, size_t count)
{
    keys->count = count;
    keys->state = count ? KEYS_SKIP : KEYS_TEXT;
    return KEY_IGNORED;
}

static enum key_event after_escape(struct keys *keys, uint8_t byte)
{
    if (byte == ESC)
        return KEY_IGNORED;
    keep(keys, byte);
    keys->ends_with_bell = byte == ']';
    if (byte == '[')
        keys->state = KEYS_CSI;
    else if (is_among(byte, "]PX^_"))
        keys->state = KEYS_STRING;
    else
        return skip(keys, byte == 'O' || (byte >= ' ' && byte <= '/'));
    return KEY_NOTHING;
}

static enum key_event in_csi(struct keys *keys, uint8_t byte)
{
    if (byte == ESC)
        return begin_sequence(keys);
    keep(keys, byte);
    if (byte < '@')
        return KEY_NOTHING;
    if (streq(keys->sequence, "\033[M"))
        return skip(keys, 3); /* the oldest mouse report: a button and a place, as raw bytes */
    if (streq(keys->sequence, paste_start)) {
        keys->state = KEYS_PASTE;
        keys->count = 0;
        return KEY_IGNORED;
    }
    /* A paste that began before the question has to end for the cell too. */
    return end_sequence(keys, is_among(byte, "cRntyIO") || streq(keys->sequence, paste_end) ||
                                  (byte == 'u' && keys->sequence[2] == '?'));
}

static enum key_event in_string(struct keys *keys, uint8_t byte)
{
    keep(keys, byte);
    if (byte == C1_ST || (byte == '\a' && keys->ends_with_bell) ||
        (byte == '\\' && keys->state == KEYS_STRING_ESC))
        return end_sequence(keys, true);
    keys->state = byte == ESC ? KEYS_STRING_ESC : KEYS_STRING;
    return KEY_NOTHING;
}

static enum key_event in_paste(struct keys *keys, uint8_t byte, bool after_pause)
{
    /* The way out, should the paste's end never come. */
    if (byte == CTRL_C && after_pause) {
        keys->state = KEYS_TEXT;
        return KEY_CANCEL;
    }
    keys->count = byte == (uint8_t)paste_end[keys->count] ? keys->count + 1 : byte == ESC;
    if (!paste_end[keys->count])
        keys->state = KEYS_TEXT;
    return KEY_IGNORED;
}

static enum key_event edit(struct keys *keys, uint8_t byte)
{
    size_t length = strlen(keys->line);
    if (byte == CTRL_U)
        length = 0;
    else if (byte == DEL || byte == '\b')
        length -= length > 0;
    else if (byte < ' ')
        return KEY_IGNORED;
    else if (length < KEYS_MAX_LINE)
        keys->line[length++] = (char)(byte < DEL ? byte : '?');
    keys->line[length] = '\0';
    return KEY_EDIT;
}

static enum key_event in_text(struct keys *keys, uint8_t byte, bool after_return)
{
    if (byte == ESC)
        return begin_sequence(keys);
    /* The cell can make a terminal begin its replies with one byte instead of two. */
    if (byte > DEL && is_among(byte - C1_TO_ESC, "[]PX^_O")) {
        begin_sequence(keys);
        return after_escape(keys, byte - C1_TO_ESC);
    }
    if (byte == CTRL_C)
        return KEY_CANCEL;
    if (byte != '\r' && byte != '\n')
        return edit(keys, byte);
    if (byte == '\n' && after_return)
        return KEY_NOTHING;
    keys->after_return = byte == '\r';
    keys->line_is_whole = true;
    return KEY_ENTER;
}

enum key_event keys_read(struct keys *keys, uint8_t byte, int64_t now_ms)
{
    bool after_pause = now_ms - keys->latest_ms > KEYS_PAUSE_MS;
    bool after_return = keys->after_return;
    keys->latest_ms = now_ms;
    keys->after_return = false;
    if (keys->line_is_whole)
        keys->line[0] = '\0';
    keys->line_is_whole = false;
    /* A control sequence is not given up, since its last byte is a letter. */
    if (after_pause && keys->state != KEYS_PASTE && keys->state != KEYS_CSI)
        keys->state = KEYS_TEXT;

    switch (keys->state) {
    case KEYS_TEXT:
        return in_text(keys, byte, after_return);
    case KEYS_ESC:
        return after_escape(keys, byte);
    case KEYS_CSI:
        return in_csi(keys, byte);
    case KEYS_SKIP:
        return skip(keys, keys->count - 1);
    case KEYS_PASTE:
        return in_paste(keys, byte, after_pause);
    default:
        return in_string(keys, byte);
    }
}
