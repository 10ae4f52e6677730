/* Joins a split index with the shared one that it builds on. */
#include "git/index.h"

#include "base/text.h"

enum { MAX_BYTES = 1 << 30, WORD_BITS = 64 };

struct copy {
    char *path; /* NULL once it is deleted */
    size_t order;
    struct git_index_entry entry;
};

struct copies {
    struct copy *items;
    size_t count, bytes;
};

static void copies_free(struct copies *copies)
{
    for (size_t i = 0; i < copies->count; i++)
        free(copies->items[i].path);
    free(copies->items);
}

static bool keep(void *context, const struct git_index_entry *entry)
{
    struct copies *copies = context;
    size_t order = copies->count;
    *ARRAY_PUSH(copies->items, copies->count) =
        (struct copy){ xstrdup(entry->path), order, *entry };
    copies->bytes += sizeof *copies->items + strlen(entry->path);
    return copies->bytes < MAX_BYTES;
}

/* Git's EWAH bitmaps: a marker word says how many words of equal bits and of literal ones follow.
 */
static bool read_bitmap(struct cursor *in, bool *bits, size_t count)
{
    uint32_t bit_count, word_count;
    struct cursor words;
    if (!cursor_get_u32(in, &bit_count) || !cursor_get_u32(in, &word_count) ||
        !cursor_get_part(in, (size_t)word_count * sizeof(uint64_t), &words) ||
        !cursor_get_part(in, sizeof(uint32_t), NULL))
        return false;
    size_t at = 0;
    for (uint64_t marker; cursor_get_u64(&words, &marker);) {
        for (uint64_t run = (marker >> 1 & UINT32_MAX) * WORD_BITS; run && at < count; run--)
            bits[at++] = marker & 1;
        for (uint64_t literals = marker >> 33, word; literals; literals--) {
            if (!cursor_get_u64(&words, &word))
                return false;
            for (int bit = 0; bit < WORD_BITS && at < count; bit++)
                bits[at++] = word >> bit & 1;
        }
    }
    return true;
}

static int compare_copies(const void *left, const void *right)
{
    const struct copy *a = left;
    const struct copy *b = right;
    int order = a->path && b->path ? strcmp(a->path, b->path) : !a->path - !b->path;
    if (!order)
        order = (int)(a->entry.flags & GIT_INDEX_STAGE) - (int)(b->entry.flags & GIT_INDEX_STAGE);
    return order ? order : (a->order > b->order) - (a->order < b->order);
}

bool git_index_read_split(struct cursor index, struct cursor shared, size_t id_size,
                          git_index_visitor *visit, void *context)
{
    cleanup(copies_free) struct copies all = { 0 };
    struct cursor link;
    if (!git_index_find_link(index, id_size, &link) || !cursor_get_part(&link, id_size, NULL) ||
        !git_index_read(shared, id_size, keep, &all))
        return false;
    size_t base = all.count;
    cleanup_free bool *deleted = xcalloc(base + 1, sizeof *deleted);
    cleanup_free bool *replaced = xcalloc(base + 1, sizeof *replaced);
    if ((link.left &&
         (!read_bitmap(&link, deleted, base) || !read_bitmap(&link, replaced, base))) ||
        !git_index_read(index, id_size, keep, &all) || all.bytes >= MAX_BYTES)
        return false;
    /* The first entries of the split index stand in, in order, for those that are replaced. */
    for (size_t i = 0, next = base; i < base; i++) {
        if (replaced[i]) {
            if (next == all.count)
                return false;
            all.items[i].entry = all.items[next].entry;
            free(take_ptr(&all.items[next++].path));
        }
        if (deleted[i])
            free(take_ptr(&all.items[i].path));
    }
    if (all.count)
        qsort(all.items, all.count, sizeof *all.items, compare_copies);
    for (size_t i = 0; i < all.count && all.items[i].path; i++) {
        all.items[i].entry.path = all.items[i].path;
        if (!visit(context, &all.items[i].entry))
            break;
    }
    return true;
}
