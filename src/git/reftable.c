/* Reads and writes refs in git's reftable format, as its technical/reftable document has it. */
#include "git/reftable.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "git/varint.h"

#include <limits.h>

#define SYMBOLIC "ref: "
#define HEX "0123456789abcdef"

enum value_type { DELETION, ONE_ID, TWO_IDS, TARGET };
enum { TYPE_BITS = 3, BLOCK_SIZE = 16384, BLOCK_HEAD = 4, OFFSET_SIZE = 3, FOOTER_POSITIONS = 5 };
enum { LOAD_TRIES = 5 };

void reftable_free(struct reftable *stack)
{
    map_free_with(&stack->values, free);
    free(stack->list);
    *stack = (struct reftable){ .last = stack->last };
}

const char *reftable_get(const struct reftable *stack, const char *name)
{
    const char *value = map_get(&stack->values, name);
    return value ? value : "";
}

void reftable_set(struct reftable *stack, const char *name, const char *value)
{
    free(map_remove(&stack->values, name));
    if (*value)
        map_put(&stack->values, name, xstrdup(value));
}

bool reftable_parse_list(struct cursor list, struct strv *names)
{
    for (struct cursor line; cursor_get_until(&list, '\n', &line);) {
        char name[NAME_MAX + 1];
        if (names->count == REFTABLE_MAX_TABLES || !cursor_to_text(line, name, sizeof name) ||
            strchr(name, '/') || *name == '.')
            return false;
        if (*name)
            strv_add(names, name);
    }
    return !list.left;
}

static size_t id_size(const struct reftable *stack)
{
    return stack->sha256 ? 32 : 20;
}

static bool get_value(const struct reftable *stack, struct cursor *in, uint64_t type,
                      struct buf *value)
{
    struct cursor part = { 0 };
    uint64_t length;
    if (type == TARGET) {
        if (!git_varint_get(in, &length) || !cursor_get_part(in, length, &part))
            return false;
        buf_put_text(value, SYMBOLIC);
        buf_put(value, part.at, part.left);
    } else if (type == ONE_ID || type == TWO_IDS) {
        if (!cursor_get_part(in, id_size(stack), &part) ||
            (type == TWO_IDS && !cursor_get_part(in, id_size(stack), NULL)))
            return false;
        for (uint8_t byte; cursor_get_u8(&part, &byte);)
            buf_put(value, (const char[]){ HEX[byte >> 4], HEX[byte & 15] }, 2);
    }
    return type <= TARGET && !value->overflow && strlen(buf_text(value)) == value->length;
}

/* Returns 1, 0 once the rest of the table is not wanted, or -1. */
static int add_records(struct reftable *stack, struct cursor in)
{
    cleanup_buf struct buf name = BUF_INIT(PATH_MAX - 1);
    cleanup_buf struct buf value = BUF_INIT(PATH_MAX - 1);
    while (in.left) {
        uint64_t shared, length_and_type, update;
        struct cursor suffix;
        buf_reset(&value);
        if (!git_varint_get(&in, &shared) || shared > name.length ||
            !git_varint_get(&in, &length_and_type) ||
            !cursor_get_part(&in, length_and_type >> TYPE_BITS, &suffix) ||
            !git_varint_get(&in, &update) ||
            !get_value(stack, &in, length_and_type & ((1 << TYPE_BITS) - 1), &value))
            return -1;
        buf_truncate(&name, shared);
        buf_put(&name, suffix.at, suffix.left);
        stack->bytes += name.length;
        if (name.overflow || stack->bytes > REFTABLE_MAX_BYTES ||
            strlen(buf_text(&name)) != name.length || stack->values.count >= REFTABLE_MAX_REFS)
            return -1;
        if (stack->last && strcmp(buf_text(&name), stack->last) > 0)
            return 0;
        reftable_set(stack, buf_text(&name), buf_text(&value));
    }
    return 1;
}

static bool get_header(struct reftable *stack, struct cursor *in)
{
    uint32_t version_and_block_size;
    uint64_t first_update, last_update;
    if (!cursor_skip_text(in, "REFT") || !cursor_get_u32(in, &version_and_block_size) ||
        !cursor_get_u64(in, &first_update) || !cursor_get_u64(in, &last_update) ||
        last_update == UINT64_MAX)
        return false;
    uint32_t version = version_and_block_size >> 24;
    stack->next_update = last_update + 1;
    stack->sha256 = version == 2 && cursor_skip_text(in, "s256");
    return version == 1 || stack->sha256 || (version == 2 && cursor_skip_text(in, "sha1"));
}

/* The refs come first, in blocks that start with 'r' and end with offsets and their count. */
bool reftable_add(struct reftable *stack, struct cursor table)
{
    struct cursor in = table;
    stack->bytes += table.left;
    if (stack->bytes > REFTABLE_MAX_BYTES || !get_header(stack, &in))
        return false;
    /* The first block's length takes in the file's header. */
    for (size_t head = table.left - in.left + BLOCK_HEAD;; head = BLOCK_HEAD) {
        uint32_t type_and_length;
        uint16_t offsets;
        struct cursor block, records;
        if (!cursor_get_u32(&in, &type_and_length))
            return false;
        if (type_and_length >> 24 != 'r')
            return true;
        size_t length = type_and_length & 0xffffff;
        if (length < head + sizeof offsets ||
            !cursor_get_part(&in, length - head - sizeof offsets, &block) ||
            !cursor_get_u16(&in, &offsets) || (size_t)offsets * OFFSET_SIZE > block.left ||
            !cursor_get_part(&block, block.left - (size_t)offsets * OFFSET_SIZE, &records))
            return false;
        int added = add_records(stack, records);
        if (added <= 0)
            return added == 0;
        for (struct cursor padding; in.left && !*in.at && cursor_get_part(&in, 1, &padding);)
            continue;
    }
}

static bool add_tables(struct reftable *stack, int git_fd, struct cursor list)
{
    cleanup_strv struct strv names = { 0 };
    errno = EINVAL;
    if (!reftable_parse_list(list, &names))
        return false;
    for (size_t i = 0; i < names.count; i++) {
        cleanup_free char *path = path_join("reftable", names.items[i]);
        cleanup_buf struct buf table = BUF_INIT(REFTABLE_MAX_BYTES);
        if (fs_read(git_fd, path, &table) < 0)
            return false;
        if (!reftable_add(stack, buf_cursor(&table))) {
            errno = EINVAL;
            return false;
        }
    }
    return true;
}

int reftable_load(struct reftable *stack, int git_fd)
{
    /* A table is missing if git has merged it into another since the list was read. */
    for (int tries = 0; tries < LOAD_TRIES; tries++) {
        cleanup_buf struct buf list = BUF_INIT((size_t)REFTABLE_MAX_TABLES * NAME_MAX);
        if (fs_read(git_fd, REFTABLE_LIST, &list) < 0)
            return errno == ENOENT || errno == ENOTDIR ? 0 : -1;
        if (stack->list && cursor_equals(buf_cursor(&list), stack->list))
            return 1;
        reftable_free(stack);
        if (add_tables(stack, git_fd, buf_cursor(&list))) {
            stack->list = buf_take_text(&list);
            return 1;
        }
        if (errno != ENOENT)
            break;
    }
    reftable_free(stack);
    return -1;
}

static bool put_record(const struct reftable *stack, const char *name, struct buf *out)
{
    const char *value = reftable_get(stack, name);
    enum value_type type = !*value ? DELETION : starts_with(value, SYMBOLIC) ? TARGET : ONE_ID;
    git_varint_put(out, 0);
    git_varint_put(out, strlen(name) << TYPE_BITS | type);
    buf_put_text(out, name);
    git_varint_put(out, 0);
    if (type == TARGET) {
        git_varint_put(out, strlen(value + strlen(SYMBOLIC)));
        buf_put_text(out, value + strlen(SYMBOLIC));
    } else if (type == ONE_ID) {
        if (strlen(value) != 2 * id_size(stack) || value[strspn(value, HEX)])
            return false;
        for (; *value; value += 2)
            buf_put_u8(out, (uint8_t)strtoul((const char[]){ value[0], value[1], 0 }, NULL, 16));
    }
    return !out->overflow;
}

static void put_header(const struct reftable *stack, struct buf *out)
{
    buf_put_text(out, "REFT");
    buf_put_u32(out, (stack->sha256 ? 2U : 1U) << 24 | BLOCK_SIZE);
    buf_put_u64(out, stack->next_update);
    buf_put_u64(out, stack->next_update);
    buf_put_text(out, stack->sha256 ? "s256" : "");
}

/* No record shares a prefix with another, so the first one's offset is all that a block needs. */
static void put_block(struct buf *table, struct buf *records)
{
    size_t head = table->length % BLOCK_SIZE + BLOCK_HEAD;
    buf_put_u32(table, (uint32_t)('r' << 24 | (head + records->length + OFFSET_SIZE + 2)));
    buf_put(table, records->data, records->length);
    buf_put_u8(table, 0);
    buf_put_u16(table, (uint16_t)head);
    buf_put_u16(table, 1);
    buf_reset(records);
}

static uint32_t crc32_of(struct cursor in)
{
    uint32_t crc = UINT32_MAX;
    for (uint8_t byte; cursor_get_u8(&in, &byte);) {
        crc ^= byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    }
    return ~crc;
}

bool reftable_write(const struct reftable *stack, const struct strv *names, struct buf *out)
{
    enum { RECORD_MAX = BLOCK_SIZE / 2, ROOM = BLOCK_SIZE - 64 };
    cleanup_buf struct buf table = BUF_INIT(REFTABLE_MAX_BYTES);
    cleanup_buf struct buf records = BUF_INIT(ROOM);
    cleanup_buf struct buf footer = BUF_INIT(BLOCK_SIZE);
    put_header(stack, &table);
    for (size_t i = 0; i < names->count; i++) {
        cleanup_buf struct buf record = BUF_INIT(RECORD_MAX);
        if (!put_record(stack, names->items[i], &record))
            return false;
        if (records.length + record.length > ROOM) {
            put_block(&table, &records);
            while (table.length % BLOCK_SIZE && !table.overflow)
                buf_put_u8(&table, 0);
        }
        buf_put(&records, record.data, record.length);
    }
    put_block(&table, &records);
    put_header(stack, &footer);
    for (int i = 0; i < FOOTER_POSITIONS; i++)
        buf_put_u64(&footer, 0);
    buf_put_u32(&footer, crc32_of(buf_cursor(&footer)));
    buf_put(out, table.data, table.length);
    buf_put(out, footer.data, footer.length);
    return names->count && stack->next_update && !table.overflow && !out->overflow;
}
