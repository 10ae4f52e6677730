/* What the terminal filter lets through is harmless: filtering it again changes nothing. */
#include "cell/escapes.h"

#include <string.h>

static struct buf filtered(struct cursor in)
{
    struct escapes escapes = { 0 };
    struct buf out = BUF_INIT(SIZE_MAX);
    escapes_filter(&escapes, in, &out);
    escapes_free(&escapes);
    return out;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cleanup_buf struct buf once = filtered(cursor_of(data, size));
    cleanup_buf struct buf twice = filtered(buf_cursor(&once));
    if (once.length != twice.length || memcmp(buf_text(&once), buf_text(&twice), once.length) != 0)
        abort();
    return 0;
}
