/* Reads the names in git's index file, as gitformat-index(5) describes it. */
#include "git/index.h"

#include <limits.h>

enum {
    BEFORE_MODE = 24,
    AFTER_MODE = 12,
    FLAG_EXTENDED = 0x4000,
    ENTRY_ALIGNMENT = 8,
    MAX_PATH_LENGTH = 16 * PATH_MAX,
};

/* Version 4 says how much to take off the previous path. */
static bool read_strip_count(struct cursor *in, size_t *count)
{
    uint8_t byte;
    for (*count = 0; *count < MAX_PATH_LENGTH && cursor_get_u8(in, &byte);) {
        *count += byte & 0x7f;
        if (!(byte & 0x80))
            return true;
        *count = (*count + 1) << 7;
    }
    return false;
}

static bool read_entry(struct cursor *in, uint32_t version, size_t id_size, struct buf *path,
                       struct git_index_entry *entry)
{
    size_t start = in->left;
    uint16_t flags;
    if (!cursor_get_part(in, BEFORE_MODE, NULL) || !cursor_get_u32(in, &entry->mode) ||
        !cursor_get_part(in, AFTER_MODE, NULL) || !cursor_get_part(in, id_size, &entry->object) ||
        !cursor_get_u16(in, &flags) || ((flags & FLAG_EXTENDED) && !cursor_get_part(in, 2, NULL)))
        return false;
    size_t strip = path->length;
    struct cursor name;
    if ((version == 4 && !read_strip_count(in, &strip)) || strip > path->length ||
        !cursor_get_until(in, '\0', &name))
        return false;
    buf_truncate(path, path->length - strip);
    buf_put(path, name.at, name.left);
    entry->path = buf_text(path);
    size_t padding = version == 4 ? 0 : (in->left - start) % ENTRY_ALIGNMENT;
    return !path->overflow && cursor_get_part(in, padding, NULL);
}

bool git_index_read(struct cursor index, size_t id_size, git_index_visitor *visit, void *context)
{
    uint32_t version;
    uint32_t count;
    if (!cursor_skip_text(&index, "DIRC") || !cursor_get_u32(&index, &version) || version < 2 ||
        version > 4 || !cursor_get_u32(&index, &count))
        return false;
    cleanup_buf struct buf path = BUF_INIT(MAX_PATH_LENGTH);
    for (; count > 0; count--) {
        struct git_index_entry entry;
        if (!read_entry(&index, version, id_size, &path, &entry))
            return false;
        if (!visit(context, &entry))
            break;
    }
    return true;
}
