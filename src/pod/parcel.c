/* What packing and unpacking share. */
#include "pod/parcel.h"

#include <stdio.h>

static void free_child(void *child)
{
    parcel_entry_free(child);
    free(child);
}

void parcel_entry_free(struct parcel_entry *entry)
{
    map_free_with(&entry->children, free_child);
}

struct parcel parcel_of(struct line *line, const struct map *skipped)
{
    static const struct map nothing;
    return (struct parcel){ .line = line,
                            .skipped = skipped ? skipped : &nothing,
                            .bytes_left = (uint64_t)PARCEL_MAX_GIB << 30,
                            .entries_left = PARCEL_MAX_ENTRIES };
}

void parcel_leave_out(struct parcel *parcel, const char *path, const char *why)
{
    if (parcel->left_out++ == 0)
        snprintf(parcel->first_left_out, sizeof parcel->first_left_out, "'%.300s': %.200s", path,
                 why);
}

int parcel_too_large(struct error *err)
{
    return error_set(err, 0, "there are more than %d GiB or %d files", PARCEL_MAX_GIB,
                     PARCEL_MAX_ENTRIES);
}
