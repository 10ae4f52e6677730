/* An event that was given other data is one event with that data. */
#include "gateway/inspect/events.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor rest = cursor_of(data, size);
    size_t scanned = 0;
    for (struct cursor event;
         cursor_get_part(&rest, events_first_length(rest, &scanned), &event) && event.left;) {
        cleanup_buf struct buf changed = BUF_INIT(size + 100);
        cleanup_buf struct buf read = BUF_INIT(size + 100);
        events_put_with_data(event, cursor_of("new", 3), &changed);
        events_get_data(buf_cursor(&changed), &read);
        if (events_first_length(buf_cursor(&changed), &scanned) != changed.length ||
            !cursor_equals(buf_cursor(&read), "new"))
            abort();
    }
    return 0;
}
