/* Reads the names in git's index file, as gitformat-index(5) describes it. */
#include "git/index.h"

#include "git/varint.h"

#include <limits.h>
#include <string.h>

enum {
    BEFORE_INODE = 20,
    AFTER_MODE = 12,
    FLAG_EXTENDED = 0x4000,
    ENTRY_ALIGNMENT = 8,
    MAX_PATH_LENGTH = 16 * PATH_MAX,
};

static bool read_entry(struct cursor *in, uint32_t version, size_t id_size, struct buf *path,
                       struct git_index_entry *entry)
{
    size_t start = in->left;
    uint16_t flags, extended = 0;
    if (!cursor_get_part(in, BEFORE_INODE, NULL) || !cursor_get_u32(in, &entry->inode) ||
        !cursor_get_u32(in, &entry->mode) || !cursor_get_part(in, AFTER_MODE, NULL) ||
        !cursor_get_part(in, id_size, &entry->object) || !cursor_get_u16(in, &flags) ||
        ((flags & FLAG_EXTENDED) && !cursor_get_u16(in, &extended)))
        return false;
    entry->flags = (uint32_t)extended << 16 | flags;
    /* Version 4 says how much to take off the previous path. */
    uint64_t strip = path->length;
    struct cursor name;
    if ((version == 4 && !git_varint_get(in, &strip)) || strip > path->length ||
        !cursor_get_until(in, '\0', &name))
        return false;
    buf_truncate(path, path->length - strip);
    buf_put(path, name.at, name.left);
    entry->path = buf_text(path);
    size_t padding = version == 4 ? 0 : (in->left - start) % ENTRY_ALIGNMENT;
    return !path->overflow && cursor_get_part(in, padding, NULL);
}

static bool read_entries(struct cursor *index, size_t id_size, git_index_visitor *visit,
                         void *context)
{
    uint32_t version;
    uint32_t count;
    if (!cursor_skip_text(index, "DIRC") || !cursor_get_u32(index, &version) || version < 2 ||
        version > 4 || !cursor_get_u32(index, &count))
        return false;
    cleanup_buf struct buf path = BUF_INIT(MAX_PATH_LENGTH);
    for (; count > 0; count--) {
        struct git_index_entry entry;
        if (!read_entry(index, version, id_size, &path, &entry))
            return false;
        if (visit && !visit(context, &entry))
            break;
    }
    return true;
}

bool git_index_read(struct cursor index, size_t id_size, git_index_visitor *visit, void *context)
{
    return read_entries(&index, id_size, visit, context);
}

bool git_index_find_link(struct cursor index, size_t id_size, struct cursor *link)
{
    *link = (struct cursor){ 0 };
    if (!read_entries(&index, id_size, NULL, NULL))
        return false;
    while (index.left > id_size) {
        struct cursor name, data;
        if (!cursor_get_part(&index, strlen("link"), &name) || !cursor_get_blob(&index, &data))
            return false;
        if (cursor_equals(name, "link"))
            *link = data;
    }
    return index.left == id_size && (!link->left || link->left >= id_size);
}
