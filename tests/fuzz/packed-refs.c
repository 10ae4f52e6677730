/* Reads bytes as git's packed-refs. No name that is accepted may leave refs/. */
#include "base/text.h"
#include "workspace/journal_refs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct map values = { 0 };
    if (refs_parse_packed(cursor_of(data, size), &values))
        MAP_FOREACH (ref, &values)
            if (!starts_with(ref->key, "refs/") || strstr(ref->key, "/.."))
                abort();
    map_free_with(&values, free);
    return 0;
}
