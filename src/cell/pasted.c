/* Recognises the user's wish to hand something over. */
#include "cell/pasted.h"

#include "base/text.h"
#include "policy/url.h"

#include <limits.h>

#define PASTE_END "\033[201~"

bool pasted_is_paste_key(struct cursor typed)
{
    /* Plain; kitty's, also with Caps Lock, Num Lock or an event type; xterm's modifyOtherKeys. */
    static const char *const spellings[] = { "\x16",          "\033[118;5u",   "\033[118;69u",
                                             "\033[118;133u", "\033[118;5:1u", "\033[118;133:1u",
                                             "\033[27;5;118~" };
    for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
        if (cursor_equals(typed, spellings[i]))
            return true;
    return false;
}

static char *unquote(const char *text)
{
    struct buf path = BUF_INIT(PATH_MAX);
    for (char quote = '\0'; *text; text++) {
        if (*text == quote)
            quote = '\0';
        else if (!quote && (*text == '\'' || *text == '"'))
            quote = *text;
        else if (*text == '\\' && quote != '\'' && text[1])
            buf_put(&path, ++text, 1);
        else
            buf_put(&path, text, 1);
    }
    return buf_take_text(&path);
}

char *pasted_path(struct cursor typed)
{
    char text[PATH_MAX];
    if (!cursor_skip_text(&typed, "\033[200~") || !cursor_to_text(typed, text, sizeof text) ||
        !ends_with(text, PASTE_END))
        return NULL;
    size_t length = strlen(text) - strlen(PASTE_END);
    while (length && strchr(" \r\n", text[length - 1]))
        length--;
    text[length] = '\0';

    cleanup_free char *path = starts_with(text, "file:///") ? url_decode(text + strlen("file://"))
                              : *text == '/' && !strchr(text, '\\') ? xstrdup(text)
                                                                    : unquote(text);
    for (const char *at = path; *at; at++)
        if ((unsigned char)*at < ' ')
            return NULL;
    return *path == '/' ? take_ptr(&path) : NULL;
}

const char *pasted_image_kind(struct cursor start)
{
    if (cursor_skip_text(&start, "\x89PNG\r\n\x1a\n"))
        return "png";
    if (cursor_skip_text(&start, "\xff\xd8\xff"))
        return "jpg";
    if (cursor_skip_text(&start, "GIF8"))
        return "gif";
    return cursor_skip_text(&start, "RIFF") && cursor_get_part(&start, 4, NULL) &&
                   cursor_skip_text(&start, "WEBP")
               ? "webp"
               : NULL;
}
