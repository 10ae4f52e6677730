/* Stores when the run had finished with each file. */
#include "workspace/journal_ends.h"

#include "base/alloc.h"
#include "base/fs.h"

#include <string.h>

/* Then three u64 for each file. */
static const char magic[] = "riegel ends 1\n";

void journal_ends_free(struct journal_ends *ends)
{
    free(ends->items);
    *ends = (struct journal_ends){ 0 };
}

int journal_ends_save(const struct journal_ends *ends, int journal_fd)
{
    cleanup_buf struct buf out = BUF_INIT(SIZE_MAX);
    buf_put_text(&out, magic);
    for (const struct journal_end *end = ends->items; end != ARRAY_END(ends->items, ends->count);
         end++) {
        buf_put_u64(&out, end->id.inode);
        buf_put_u64(&out, (uint64_t)end->id.birth_ns);
        buf_put_u64(&out, (uint64_t)end->time_ns);
    }
    return fs_replace(journal_fd, "ends", out.data, out.length, 0600);
}

static int compare(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct file_id));
}

void journal_ends_load(struct journal_ends *ends, int journal_fd)
{
    cleanup_buf struct buf bytes = BUF_INIT(SIZE_MAX);
    if (fs_read(journal_fd, "ends", &bytes) < 0)
        return;
    struct cursor in = buf_cursor(&bytes);
    if (!cursor_skip_text(&in, magic))
        return;
    for (struct journal_end end; cursor_get_u64(&in, &end.id.inode) &&
                                 cursor_get_u64(&in, (uint64_t *)&end.id.birth_ns) &&
                                 cursor_get_u64(&in, (uint64_t *)&end.time_ns);)
        *ARRAY_PUSH(ends->items, ends->count) = end;
    if (ends->count)
        qsort(ends->items, ends->count, sizeof *ends->items, compare);
}

bool journal_ends_passed(const struct journal_ends *ends, const struct file_state *now)
{
    const struct journal_end *end =
        ends->count ? bsearch(&now->id, ends->items, ends->count, sizeof *end, compare) : NULL;
    return end && now->changed_ns > end->time_ns && file_time_ns(now->modified) > end->time_ns;
}
