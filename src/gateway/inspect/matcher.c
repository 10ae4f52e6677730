/* Finds secrets. Input and patterns alike are read as "symbols": bytes with their escapes undone
 * and their spellings folded. The last eight symbols are hashed under a random key, and only when
 * they end a pattern is all of it compared. */
#include "gateway/inspect/matcher.h"

#include "base/base64.h"
#include "base/random.h"
#include "gateway/inspect/hex.h"
#include "gateway/inspect/wire.h"

#include <string.h>

enum {
    HASH_BITS = 16,
    SLOTS = 1024,
    TAIL_REACH = 128,                  /* the bytes that eight symbols may take */
    RING_SIZE = 4 * SECRET_MAX_LENGTH, /* a power of two that holds the longest pattern */
    SPECIAL = 'A', /* in `folded`, where no capital is left: take the slow way */
    NO_SYMBOL = -1,
};

struct pattern {
    uint8_t *symbols;
    size_t length, id;
    uint64_t tail;
    uint32_t next; /* in its slot; counted from 1, like the slots themselves */
};

struct matcher_tables {
    uint64_t key;
    uint8_t folded[256];
    bool has_tail[1 << HASH_BITS];
    uint32_t slots[SLOTS];
    /* The latest symbols of a scan, and the offsets at which they start. */
    uint8_t ring[RING_SIZE];
    uint32_t starts[RING_SIZE];
};

/* How far a scan has come. */
struct position {
    size_t at;
    uint64_t tail;
    size_t ring_at, ring_count;
};

static int fold(uint32_t byte)
{
    if (byte == '\n' || byte == '\r' || byte == '\\')
        return NO_SYMBOL;
    if (byte >= 'A' && byte <= 'Z')
        return (int)byte + 'a' - 'A';
    /* The two alphabets of base64, and a space in a form. */
    if (byte == '-' || byte == ' ')
        return '+';
    return byte == '_' ? '/' : byte > 0xff ? 0xff : (int)byte;
}

/* Reads one byte or escape. Any number of backslashes count as one, for JSON within JSON. */
static int next_symbol(struct cursor *in)
{
    uint8_t byte = 0;
    uint32_t value;
    bool escaped = false;
    while (cursor_get_u8(in, &byte) && byte == '\\')
        escaped = true;
    if (escaped && (byte == 'n' || byte == 'r'))
        return NO_SYMBOL;
    if ((escaped && byte == 'u' && hex_get(in, 4, &value)) ||
        (byte == '%' && hex_get(in, 2, &value)))
        return fold(value);
    return fold(byte);
}

static size_t hash_of(uint64_t key, uint64_t tail)
{
    return (size_t)((tail * key) >> (64 - HASH_BITS));
}

static struct matcher_tables *new_tables(void)
{
    struct matcher_tables *tables = xcalloc(1, sizeof *tables);
    random_bytes(&tables->key, sizeof tables->key);
    tables->key |= 1;
    for (uint32_t byte = 0; byte < 256; byte++)
        tables->folded[byte] = byte == '%' || fold(byte) < 0 ? SPECIAL : (uint8_t)fold(byte);
    return tables;
}

/* `unescape` is false for text that will arrive with its own "%" and "\" escaped. */
static void add_pattern(struct matcher *matcher, struct cursor text, bool unescape, size_t id)
{
    cleanup_buf struct buf symbols = BUF_INIT(RING_SIZE);
    uint64_t tail = 0;
    while (text.left) {
        uint8_t byte;
        int symbol = !unescape && cursor_get_u8(&text, &byte) ? fold(byte) : next_symbol(&text);
        if (symbol == NO_SYMBOL)
            continue;
        buf_put_u8(&symbols, (uint8_t)symbol);
        tail = tail << 8 | (uint8_t)symbol;
    }
    if (symbols.length < sizeof tail)
        return;
    size_t hash = hash_of(matcher->tables->key, tail);
    uint32_t *slot = &matcher->tables->slots[hash % SLOTS];
    matcher->tables->has_tail[hash] = true;
    *ARRAY_PUSH(matcher->patterns, matcher->count) = (struct pattern){
        .length = symbols.length,
        .symbols = take_ptr(&symbols.data),
        .id = id,
        .tail = tail,
        .next = *slot,
    };
    *slot = (uint32_t)matcher->count;
}

/* The letters of base64 that depend on the secret alone, when `shift` other bytes precede it. */
static void add_base64(struct matcher *matcher, const char *secret, size_t shift, size_t id)
{
    cleanup_buf struct buf shifted = BUF_INIT(RING_SIZE);
    cleanup_buf struct buf encoded = BUF_INIT(RING_SIZE);
    buf_put(&shifted, "..", shift);
    buf_put_text(&shifted, secret);
    base64_encode(buf_cursor(&shifted), &encoded);
    buf_truncate(&encoded, shifted.length * 8 / 6);
    buf_drop(&encoded, (shift * 8 + 5) / 6);
    add_pattern(matcher, buf_cursor(&encoded), true, id);
}

void matcher_add(struct matcher *matcher, const char *secret, size_t id)
{
    struct cursor text = cursor_of(secret, strlen(secret));
    if (text.left < SECRET_MIN_LENGTH || text.left > SECRET_MAX_LENGTH)
        return;
    if (!matcher->tables)
        matcher->tables = new_tables();
    add_pattern(matcher, text, true, id);
    if (strpbrk(secret, "%\\"))
        add_pattern(matcher, text, false, id);
    for (size_t shift = 0; shift < 3; shift++)
        add_base64(matcher, secret, shift, id);
    cleanup_buf struct buf hex = BUF_INIT(RING_SIZE);
    hex_encode(text, &hex);
    add_pattern(matcher, buf_cursor(&hex), true, id);
    if (matcher->reach < 3 * text.left + 64)
        matcher->reach = 3 * text.left + 64;
}

void matcher_free(struct matcher *matcher)
{
    for (size_t i = 0; i < matcher->count; i++)
        free(matcher->patterns[i].symbols);
    free(matcher->patterns);
    free(matcher->tables);
    *matcher = (struct matcher){ 0 };
}

static bool ring_ends_with(const struct matcher_tables *tables, size_t seen,
                           const struct pattern *pattern)
{
    if (seen < pattern->length)
        return false;
    unsigned difference = 0;
    for (size_t i = 0, at = seen - pattern->length; i < pattern->length; i++, at++)
        difference |= tables->ring[at % RING_SIZE] ^ pattern->symbols[i];
    return difference == 0;
}

static int symbol_at(struct cursor data, size_t *at)
{
    struct cursor rest = cursor_of(data.at + *at, data.left - *at);
    int symbol = next_symbol(&rest);
    *at = data.left - rest.left;
    return symbol;
}

/* Moves on until the last eight symbols may end a pattern. Every byte passes through here. */
static bool skim(const struct matcher_tables *tables, struct cursor data, struct position *position)
{
    const uint64_t key = tables->key;
    uint64_t tail = position->tail;
    for (size_t at = position->at; at < data.left;) {
        int symbol = tables->folded[data.at[at++]];
        if (__builtin_expect(symbol == SPECIAL, 0)) {
            size_t after = at - 1;
            symbol = symbol_at(data, &after);
            at = after;
            if (symbol == NO_SYMBOL)
                continue;
        }
        tail = tail << 8 | (uint8_t)symbol;
        if (tables->has_tail[hash_of(key, tail)]) {
            position->at = at;
            position->tail = tail;
            return true;
        }
    }
    return false;
}

/* Puts the symbols before position->at into the ring. No byte is read twice for this. */
static void fill_ring(const struct matcher *matcher, struct cursor data, struct position *position)
{
    struct matcher_tables *tables = matcher->tables;
    if (position->ring_at + matcher->reach < position->at) {
        position->ring_at = position->at - matcher->reach;
        position->ring_count = 0;
    }
    while (position->ring_at < position->at) {
        tables->starts[position->ring_count % RING_SIZE] = (uint32_t)position->ring_at;
        int symbol = symbol_at(data, &position->ring_at);
        if (symbol != NO_SYMBOL)
            tables->ring[position->ring_count++ % RING_SIZE] = (uint8_t)symbol;
    }
}

void matcher_scan(const struct matcher *matcher, struct cursor data, size_t from,
                  void (*found)(void *context, const struct match *match), void *context)
{
    const struct matcher_tables *tables = matcher->tables;
    struct position position = { .at = from > TAIL_REACH ? from - TAIL_REACH : 0 };
    while (tables && data.left <= UINT32_MAX && skim(tables, data, &position)) {
        for (uint32_t next = tables->slots[hash_of(tables->key, position.tail) % SLOTS]; next;) {
            const struct pattern *pattern = &matcher->patterns[next - 1];
            next = pattern->next;
            if (pattern->tail != position.tail || position.at <= from)
                continue;
            fill_ring(matcher, data, &position);
            if (!ring_ends_with(tables, position.ring_count, pattern))
                continue;
            size_t start = tables->starts[(position.ring_count - pattern->length) % RING_SIZE];
            found(context, &(struct match){ pattern->id, start, position.at });
        }
    }
}

void matcher_blank(uint8_t *data, const struct match *match)
{
    static const uint8_t filler[8] = { 'R', 'E', 'D', 'A', 'C', 'T', 'E', 'D' };
    for (size_t at = match->start; at < match->end; at++)
        if (data[at] != '\n' && data[at] != '\r')
            data[at] = filler[(at - match->start) % sizeof filler];
}
