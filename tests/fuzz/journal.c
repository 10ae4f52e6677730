/* Reads bytes as a journal, as a set of changes and as an event. */
#include "changes/replay.h"
#include "changes/set.h"
#include "record/event.h"
#include "workspace/journal_log.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct journal_entry_copy entry;
    static struct record_event_copy event;
    struct log_reader log = { .fd = -1, .rest = cursor_of(data, size) };
    cleanup_replay struct replay replay = { 0 };
    while (log_reader_next(&log, &entry) > 0)
        replay_entry(&replay, &entry.entry);

    cleanup_buf struct buf bytes = BUF_INIT(SIZE_MAX);
    cleanup_change_set struct change_set set = { 0 };
    struct error err;
    change_set_begin(&bytes);
    buf_put(&bytes, data, size);
    if (change_set_parse(&set, &bytes, &err) == 0)
        change_set_matters(&set);

    struct cursor in = cursor_of(data, size);
    if (record_event_unpack(&event, &in) && !record_kind_name(event.event.kind))
        abort();
    return 0;
}
