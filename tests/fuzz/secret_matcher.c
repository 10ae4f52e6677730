/* The first line is a secret: it is found when it stands alone, and matches stay in bounds. */
#include "gateway/inspect/matcher.h"

#include <string.h>

static void blank(void *context, const struct match *match)
{
    struct buf *text = context;
    if (match->start >= match->end || match->end > text->length)
        abort();
    matcher_blank(text->data, match);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor rest = cursor_of(data, size);
    struct cursor line;
    char secret[256];
    if (!cursor_get_until(&rest, '\n', &line) || !cursor_to_text(line, secret, sizeof secret))
        return 0;
    struct matcher matcher = { 0 };
    cleanup_buf struct buf text = BUF_INIT(size);
    matcher_add(&matcher, secret, 0);
    buf_put(&text, data, size);
    matcher_scan(&matcher, buf_cursor(&text), 0, blank, &text);
    matcher_scan(&matcher, buf_cursor(&text), size / 2, blank, &text);
    matcher_free(&matcher);
    if (line.left >= 8 && !strpbrk(secret, "%\\\r") && !strstr(secret, "RE") &&
        memcmp(text.data, secret, line.left) == 0)
        abort();
    return 0;
}
