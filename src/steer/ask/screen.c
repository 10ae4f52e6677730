/* Follows what a cell does to the terminal's state. */
#include "steer/ask/screen.h"

#include "base/text.h"

#define CSI "\033["
#define RESET_COLOURS "\033]104\a\033]110\a\033]111\a\033]112\a"

enum { ESC = 0x1b, MAX_PARAMETERS = 256 };

static const struct {
    const char *prefix;
    unsigned long number;
    bool by_default, for_question;
} modes[] = {
    { "", 2, false, false },     /* locked keyboard */
    { "", 4, false, false },     /* insert */
    { "?", 6, false, false },    /* origin */
    { "?", 7, true, true },      /* wrap */
    { "?", 25, true, true },     /* cursor */
    { "?", 69, false, false },   /* side margins */
    { "?", 1004, false, false }, /* focus reports */
    { "?", 2004, false, true },  /* bracketed paste */
    { "?", 2026, false, false }, /* synchronized output */
    { "?", 9001, false, false }, /* Windows Terminal's key reports */
};

static const unsigned long mouse_modes[] = { 9, 1000, 1001, 1002, 1003 };

void screen_free(struct screen *screen)
{
    buf_free(&screen->colours);
    *screen = (struct screen){ 0 };
}

void screen_resized(struct screen *screen)
{
    screen->region[0] = '\0';
}

static void follow_mode(struct screen *screen, bool private, unsigned long number, bool on)
{
    for (size_t i = 0; i < ARRAY_SIZE(modes); i++)
        if (modes[i].number == number && (*modes[i].prefix == '?') == private)
            screen->flipped = on == modes[i].by_default ? screen->flipped & ~(1U << i)
                                                        : screen->flipped | 1U << i;
    if (!private)
        return;
    for (size_t i = 0; i < ARRAY_SIZE(mouse_modes); i++)
        if (mouse_modes[i] == number)
            screen->mouse = on ? number : 0;
    if (number == 47 || number == 1047 || number == 1049)
        screen->alternate = on;
    screen->vt52 |= number == 2 && !on;
}

static void follow_modes(struct screen *screen, const char *parameters, bool on)
{
    bool private = *parameters == '?';
    for (const char *at = parameters + private; *at; at += *at == ';') {
        follow_mode(screen, private, strtoul(at, NULL, 10), on);
        at += strcspn(at, ";");
    }
}

static void follow_csi(struct screen *screen, struct cursor *in)
{
    char parameters[MAX_PARAMETERS] = "";
    size_t length = 0;
    uint8_t last = 0;
    while (cursor_get_u8(in, &last) && last < '@' && length < sizeof parameters - 1)
        parameters[length++] = (char)last;
    parameters[length] = '\0';

    if (last == 'h' || last == 'l')
        follow_modes(screen, parameters, last == 'h');
    else if (last == 'm' && starts_with(parameters, ">4"))
        screen->other_keys = parameters[2] == ';' ? strtoul(parameters + 3, NULL, 10) : 0;
    else if (last == 'u')
        screen->kitty_keys |= *parameters == '>' || *parameters == '=';
    else if (last == 'r' && !parameters[strspn(parameters, "0123456789;")])
        text_copy(screen->region, sizeof screen->region, parameters);
    else if (last == '}')
        screen->status_line = true;
}

static bool sets_colour(struct cursor body)
{
    static const char *const setters[] = { "4;", "10;", "11;", "12;" };
    bool is_colour = false;
    while (cursor_skip_text(&body, "0"))
        continue;
    for (size_t i = 0; !is_colour && i < ARRAY_SIZE(setters); i++)
        is_colour = cursor_skip_text(&body, setters[i]);
    for (uint8_t byte; is_colour && cursor_get_u8(&body, &byte);)
        if (!byte || !strchr("0123456789;?", byte))
            return true;
    return false;
}

static bool resets_colour(struct cursor body)
{
    return cursor_skip_text(&body, "104") || cursor_equals(body, "110") ||
           cursor_equals(body, "111") || cursor_equals(body, "112");
}

static void follow_osc(struct screen *screen, struct cursor *in)
{
    struct cursor body = cursor_of(in->at, 0);
    for (uint8_t byte; cursor_get_u8(in, &byte) && byte != '\a' && byte != ESC;)
        body.left++;
    if (!sets_colour(body) && !(screen->colours.max && resets_colour(body)))
        return;
    screen->colours.max = SCREEN_MAX_COLOUR_BYTES;
    if (screen->colours.length + body.left + 3 > SCREEN_MAX_COLOUR_BYTES)
        return;
    buf_put_text(&screen->colours, "\033]");
    buf_put(&screen->colours, body.at, body.left);
    buf_put_u8(&screen->colours, '\a');
}

/* Terminals differ in what else it resets, so what could hide a question is kept in mind. */
static void follow_full_reset(struct screen *screen)
{
    screen->alternate = false;
    screen->flipped = 0;
    screen->mouse = 0;
    screen->region[0] = '\0';
}

void screen_follow(struct screen *screen, struct cursor output)
{
    for (struct cursor text; cursor_get_until(&output, ESC, &text);) {
        if (cursor_skip_text(&output, "["))
            follow_csi(screen, &output);
        else if (cursor_skip_text(&output, "]"))
            follow_osc(screen, &output);
        else if (cursor_skip_text(&output, "c"))
            follow_full_reset(screen);
    }
}

static void put_mode(struct buf *out, size_t index, bool on)
{
    buf_printf(out, CSI "%s%lu%c", modes[index].prefix, modes[index].number, on ? 'h' : 'l');
}

static bool is_on(const struct screen *screen, size_t index)
{
    return modes[index].by_default != (screen->flipped >> index & 1);
}

/* Not every terminal can parse these, so they go only to one that has had the like from the cell.
 */
static void put_rare_resets(const struct screen *screen, struct buf *out)
{
    buf_put_text(out, screen->vt52 ? "\033<" : "");
    buf_put_text(out, screen->status_line ? CSI "0$}" : "");
    buf_put_text(out, screen->other_keys ? CSI ">4;0m" : "");
    buf_put_text(out, screen->colours.max ? RESET_COLOURS : "");
}

void screen_enter(const struct screen *screen, struct buf *out)
{
    put_rare_resets(screen, out);
    /* This also saves the cursor, with its attributes and character set. */
    buf_put_text(out, screen->alternate ? "" : CSI "?1049h");
    buf_put_text(out, screen->kitty_keys ? CSI ">0u" : "");
    for (size_t i = 0; i < ARRAY_SIZE(modes); i++)
        put_mode(out, i, modes[i].for_question);
    for (size_t i = 0; i < ARRAY_SIZE(mouse_modes); i++)
        buf_printf(out, CSI "?%lul", mouse_modes[i]);
    buf_put_text(out, CSI "r" CSI "0m\033(B\017" CSI "H" CSI "2J");
}

void screen_leave(const struct screen *screen, struct buf *out)
{
    buf_put_text(out, screen->kitty_keys ? CSI "<u" : "");
    for (size_t i = 0; i < ARRAY_SIZE(modes); i++)
        if (is_on(screen, i) != modes[i].for_question)
            put_mode(out, i, is_on(screen, i));
    if (screen->mouse)
        buf_printf(out, CSI "?%luh", screen->mouse);
    if (screen->other_keys)
        buf_printf(out, CSI ">4;%lum", screen->other_keys);
    buf_put(out, buf_text(&screen->colours), screen->colours.length);
    buf_printf(out, CSI "H" CSI "2J" CSI "%sr%s", screen->region,
               screen->alternate ? "" : CSI "?1049l");
}

void screen_reset(const struct screen *screen, struct buf *out)
{
    put_rare_resets(screen, out);
    buf_put_text(out, screen->kitty_keys ? CSI "=0u" : "");
    buf_put_text(out, screen->alternate ? CSI "?1049l" : "");
    for (size_t i = 0; i < ARRAY_SIZE(modes); i++)
        if (is_on(screen, i) != modes[i].by_default)
            put_mode(out, i, modes[i].by_default);
    if (screen->mouse)
        buf_printf(out, CSI "?%lul", screen->mouse);
    buf_put_text(out, *screen->region ? "\0337" CSI "r\0338" : "");
}
