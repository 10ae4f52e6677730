/* The reader of git's index. */
#include "git/index.h"

#include <string.h>

static bool visit(void *total, const struct git_index_entry *entry)
{
    *(size_t *)total += strlen(entry->path) + entry->object.at[entry->object.left - 1];
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t total = 0;
    if (!git_index_read(cursor_of(data, size), 20, visit, &total))
        total += git_index_read(cursor_of(data, size), 32, visit, &total);
    struct cursor index = cursor_of(data, size);
    total += git_index_read_split(index, index, 20, visit, &total);
    return 0;
}
