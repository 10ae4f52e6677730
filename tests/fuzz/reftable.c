/* The reader of git's reftables. What it reads, the writer must give back. */
#include "git/reftable.h"

#include "base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cleanup_reftable struct reftable stack = { 0 };
    cleanup_reftable struct reftable again = { 0 };
    cleanup_strv struct strv names = { 0 };
    cleanup_buf struct buf table = BUF_INIT(REFTABLE_MAX_BYTES);
    if (reftable_parse_list(cursor_of(data, size), &names) ||
        !reftable_add(&stack, cursor_of(data, size)) || stack.next_update == UINT64_MAX)
        return 0;
    strv_free(&names);
    MAP_FOREACH (ref, &stack.values)
        strv_add(&names, ref->key);
    strv_sort(&names);
    if (!reftable_write(&stack, &names, &table))
        return 0;
    if (!reftable_add(&again, buf_cursor(&table)) || again.values.count != stack.values.count)
        abort();
    MAP_FOREACH (ref, &stack.values)
        if (!streq(ref->value, reftable_get(&again, ref->key)))
            abort();
    return 0;
}
