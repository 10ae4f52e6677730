/* Filters a cell's terminal output, following the states of a VT500-style parser. */
#include "cell/escapes.h"

#include "base/text.h"

enum { BEL = 0x07, ENQ = 0x05, CAN = 0x18, SUB = 0x1a, ESC = 0x1b, DEL = 0x7f, C1_LEAD = 0xc2 };
enum { CSI_MAX = 256, OSC_CLIPBOARD = 52 };

void escapes_free(struct escapes *escapes)
{
    buf_free(&escapes->held);
}

static bool is_c1_tail(uint8_t byte)
{
    return byte >= 0x80 && byte <= 0x9f;
}

/* `text` follows "ESC [". */
static bool csi_is_harmless(const char *text)
{
    unsigned long first = strtoul(text, NULL, 10);
    if (ends_with(text, "t"))
        return first != 20 && first != 21; /* report the title */
    return !ends_with(text, "i");          /* pass through to a printer */
}

/* `text` follows "ESC ]". */
static bool osc_is_harmless(const char *text)
{
    /* Titles, colours, folder, links, notices, pointer shape, and shells' prompt marks. */
    static const unsigned long harmless[] = { 0,  1,  2,   4,   7,   8,   9,   10,  11,  12, 17,
                                              19, 22, 104, 110, 111, 112, 117, 119, 133, 777 };
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > 4 || (text[digits] && text[digits] != ';'))
        return false;
    unsigned long number = strtoul(text, NULL, 10);
    if (number == OSC_CLIPBOARD)
        return !strchr(text, '?'); /* writing the clipboard is fine */
    if (starts_with(text + digits, ";") && number == 9 && strspn(text + digits + 1, "0123456789"))
        return starts_with(text + digits, ";4;"); /* progress; other numbers run programs */
    for (size_t i = 0; i < ARRAY_SIZE(harmless); i++)
        if (harmless[i] == number)
            return true;
    return false;
}

static bool string_is_harmless(const struct buf *held)
{
    const char *text = buf_text(held) + 2;
    for (size_t i = 2; i < held->length; i++) {
        uint8_t byte = held->data[i];
        if ((byte < ' ' && (byte != '\n' || held->data[1] != 'P')) ||
            (byte == C1_LEAD && is_c1_tail(held->data[i + 1])))
            return false;
    }
    if (held->data[1] == ']')
        return osc_is_harmless(text);
    return held->data[1] == 'P' && text[strspn(text, "0123456789;")] == 'q'; /* a sixel image */
}

static void begin_escape(struct escapes *escapes)
{
    escapes->held.max = ESCAPES_MAX_SEQUENCE;
    buf_reset(&escapes->held);
    buf_put_u8(&escapes->held, ESC);
    escapes->state = ESCAPES_ESC;
}

static void release(struct escapes *escapes, bool harmless, struct buf *out)
{
    if (harmless && !escapes->held.overflow)
        buf_put(out, escapes->held.data, escapes->held.length);
    escapes->state = ESCAPES_TEXT;
}

static void in_text(struct escapes *escapes, uint8_t byte, struct buf *out)
{
    escapes->state = byte == C1_LEAD ? ESCAPES_C1 : ESCAPES_TEXT;
    if (byte == ESC)
        begin_escape(escapes);
    else if (byte != C1_LEAD && byte != ENQ)
        buf_put_u8(out, byte);
}

/* U+0080 to U+009F begin the same sequences as ESC does, in one character. A first byte that no
 * second follows is dropped too, or it could pair up with one that comes after a dropped part. */
static void after_c1_lead(struct escapes *escapes, uint8_t byte, struct buf *out)
{
    escapes->state = ESCAPES_TEXT;
    if (byte >= 0xa0 && byte <= 0xbf)
        buf_put(out, (uint8_t[]){ C1_LEAD, byte }, 2);
    else if (!is_c1_tail(byte))
        in_text(escapes, byte, out);
}

static void in_string(struct escapes *escapes, uint8_t byte, struct buf *out)
{
    struct buf *held = &escapes->held;
    if (byte == CAN || byte == SUB) {
        escapes->state = ESCAPES_TEXT;
    } else if (byte == ESC || (byte == BEL && held->data[1] == ']')) {
        /* Any ESC ends a string. It is closed here, and the backslash that may follow is dropped.
         */
        bool harmless = string_is_harmless(held);
        escapes->clipboard_writes += harmless && held->data[1] == ']' &&
                                     strtoul(buf_text(held) + 2, NULL, 10) == OSC_CLIPBOARD;
        buf_put_text(held, byte == BEL ? "\a" : "\033\\");
        release(escapes, harmless, out);
        if (byte == ESC)
            begin_escape(escapes);
    } else {
        buf_put_u8(held, byte);
    }
}

static void in_sequence(struct escapes *escapes, uint8_t byte, struct buf *out)
{
    struct buf *held = &escapes->held;
    if (byte == ESC || byte == CAN || byte == SUB || byte > DEL) {
        in_text(escapes, byte, out);
        return;
    }
    if (byte < ' ' || byte == DEL) {
        /* A terminal acts on these at once, and goes on with the sequence. */
        if (byte != ENQ && byte != DEL)
            buf_put_u8(out, byte);
        return;
    }
    bool first = held->length == 1;
    buf_put_u8(held, byte);
    if (escapes->state == ESCAPES_CSI) {
        if (byte >= '@')
            release(escapes, held->length <= CSI_MAX && csi_is_harmless(buf_text(held) + 2), out);
    } else if (first && byte == '[') {
        escapes->state = ESCAPES_CSI;
    } else if (first && strchr("]PX^_k", byte)) {
        escapes->state = ESCAPES_STRING;
    } else if (byte >= '0') {
        /* Leaving UTF-8, with "ESC %", would turn ordinary text into C1 controls. */
        release(escapes, !(first && byte == '\\') && held->data[1] != '%', out);
    }
}

void escapes_filter(struct escapes *escapes, struct cursor in, struct buf *out)
{
    for (uint8_t byte; cursor_get_u8(&in, &byte);) {
        if (escapes->state == ESCAPES_TEXT)
            in_text(escapes, byte, out);
        else if (escapes->state == ESCAPES_C1)
            after_c1_lead(escapes, byte, out);
        else if (escapes->state == ESCAPES_STRING)
            in_string(escapes, byte, out);
        else
            in_sequence(escapes, byte, out);
    }
}
