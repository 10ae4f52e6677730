/* The commands of a push are read alike whole or in two parts, and can be rejected. */
#include "gateway/inspect/push.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct push whole = { 0 };
    struct push parts = { 0 };
    enum push_state state = push_parse(&whole, cursor_of(data, size));
    push_parse(&parts, cursor_of(data, size / 2));
    if (push_parse(&parts, cursor_of(data, size)) != state || parts.count != whole.count)
        abort();
    cleanup_buf struct buf reply = BUF_INIT(1 << 20);
    push_reject(&whole, "note\n", &reply);
    push_free(&whole);
    push_free(&parts);
    return 0;
}
