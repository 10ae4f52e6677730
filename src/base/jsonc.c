/* Reads JSON as people save it. What jansson would refuse is blanked, so offsets stay right. */
#include "base/jsonc.h"

#include "base/fs.h"
#include "base/text.h"

#define SPACE " \t\r\n"

/* A place in the text, which only moves forward. */
struct position {
    size_t offset;
    unsigned line, column;
};

static void advance(struct position *position, const char *text, size_t offset)
{
    for (; position->offset < offset; position->offset++) {
        unsigned char byte = (unsigned char)text[position->offset];
        position->line += byte == '\n';
        position->column = byte == '\n' ? 1 : position->column + ((byte & 0xc0) != 0x80);
    }
}

static int fail_at(const struct jsonc *document, const char *name, size_t offset, const char *cause,
                   struct error *err)
{
    struct position position = { 0, 1, 1 };
    advance(&position, buf_text(&document->text), offset);
    return error_set(err, 0, "%s:%u:%u: %s", name, position.line, position.column, cause);
}

static void put_utf8(struct buf *out, uint32_t code)
{
    static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
    unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    buf_put_u8(out, (uint8_t)(leads[more] | code >> (6 * more)));
    while (more-- > 0)
        buf_put_u8(out, (uint8_t)(0x80 | ((code >> (6 * more)) & 0x3f)));
}

static bool get_unit(struct cursor *in, bool little_endian, uint16_t *unit)
{
    if (!cursor_get_u16(in, unit))
        return false;
    *unit = little_endian ? __builtin_bswap16(*unit) : *unit;
    return true;
}

static bool from_utf16(struct cursor in, bool little_endian, struct buf *out)
{
    for (uint16_t unit, low; get_unit(&in, little_endian, &unit);) {
        if ((unit & 0xf800) != 0xd800)
            put_utf8(out, unit);
        else if (unit < 0xdc00 && get_unit(&in, little_endian, &low) && (low & 0xfc00) == 0xdc00)
            put_utf8(out, 0x10000U + ((unit & 0x3ffU) << 10) + (low & 0x3ffU));
        else
            return false;
    }
    return in.left == 0;
}

static bool to_utf8(struct cursor in, struct buf *out)
{
    if (cursor_skip_text(&in, "\xff\xfe"))
        return from_utf16(in, true, out);
    if (cursor_skip_text(&in, "\xfe\xff"))
        return from_utf16(in, false, out);
    /* Without a mark, the first character tells: it is always ASCII. */
    if (in.left >= 2 && !in.at[0] != !in.at[1])
        return from_utf16(in, !in.at[1], out);
    cursor_skip_text(&in, "\xef\xbb\xbf");
    buf_put(out, in.at, in.left);
    return true;
}

/* The length of the string, mark or bare word at the start of the text. */
static size_t token_length(const char *text)
{
    if (*text != '"') {
        size_t length = strcspn(text, SPACE "{}[],:\"/");
        return length ? length : *text != '\0';
    }
    size_t length = 1;
    while (text[length] && text[length] != '"' && text[length] != '\n')
        length += text[length] == '\\' && text[length + 1] ? 2 : 1;
    return length + (text[length] == '"');
}

/* 0 if no comment starts here, or one that never ends. */
static size_t comment_length(const char *text)
{
    if (text[0] == '/' && text[1] == '/')
        return strcspn(text, "\r\n");
    const char *end = text[0] == '/' && text[1] == '*' ? strstr(text + 2, "*/") : NULL;
    return end ? (size_t)(end - text) + 2 : 0;
}

static int blank_extras(struct jsonc *document, const char *name, struct error *err)
{
    char *text = (char *)document->plain.data;
    size_t depth = 0;
    char *last = NULL;
    bool after_value = false; /* whether `last`, if a comma, follows one */
    for (char *at = text + strspn(text, SPACE); *at; at += strspn(at, SPACE)) {
        size_t comment = comment_length(at);
        if (comment) {
            memset(at, ' ', comment);
            continue;
        }
        if (at[0] == '/' && at[1] == '*')
            return fail_at(document, name, (size_t)(at - text), "this comment never ends", err);
        if ((*at == '{' || *at == '[') && ++depth > JSONC_MAX_DEPTH)
            return fail_at(document, name, (size_t)(at - text), "nested deeper than 64 levels",
                           err);
        if (*at == '}' || *at == ']') {
            depth -= depth > 0;
            if (last && *last == ',' && after_value)
                *last = ' ';
        }
        after_value = last && !strchr("{[,:", *last);
        last = at;
        at += token_length(at);
    }
    return 0;
}

/* Word processors and web pages put these in place of what was typed. */
static const struct {
    const char *text, *cause;
} impostors[] = {
    { "\u201c", "a curly quote; JSON needs straight ones (\")" },
    { "\u201d", "a curly quote; JSON needs straight ones (\")" },
    { "\u201e", "a curly quote; JSON needs straight ones (\")" },
    { "\u2018", "a curly quote; JSON needs straight double ones (\")" },
    { "\u2019", "a curly quote; JSON needs straight double ones (\")" },
    { "\u00a0", "a no-break space; JSON needs an ordinary one" },
    { "\u200b", "an invisible space; delete it" },
    { "\ufeff", "a byte-order mark inside the text; delete it" },
};

/* jansson names the end of the token at fault, and people look for its start. */
static int explain_failure(const struct jsonc *document, const char *name,
                           const json_error_t *problem, struct error *err)
{
    const char *text = buf_text(&document->plain);
    size_t start = 0;
    size_t line_start = 0;
    for (size_t at = 0; text[at] && at < (size_t)problem->position; at += token_length(text + at)) {
        line_start = text[at] == '\n' ? at + 1 : line_start;
        start = strchr(SPACE, text[at]) ? start : at;
    }
    line_start = line_start < start ? line_start : start;
    cleanup_free char *line =
        xstrndup(text + line_start, start - line_start + token_length(text + start));
    if (json_error_code(problem) == json_error_duplicate_key) {
        cleanup_free char *cause =
            xasprintf("the key %.200s is repeated", line + start - line_start);
        fail_at(document, name, start, cause, err);
        return error_hint(err, "merge the two into one");
    }
    for (size_t i = 0; i < ARRAY_SIZE(impostors); i++) {
        const char *found = strstr(line, impostors[i].text);
        if (found)
            return fail_at(document, name, line_start + (size_t)(found - line), impostors[i].cause,
                           err);
    }
    bool cut_short = json_error_code(problem) == json_error_premature_end_of_input;
    cleanup_free char *cause = xasprintf(
        "%s: %s", cut_short ? "the text ends too early" : "not valid JSON", problem->text);
    fail_at(document, name, start, cause, err);
    return error_hint(err, "look for a missing comma, quote or bracket at or before that place");
}

static int parse(struct jsonc *document, const char *name, struct cursor in, unsigned flags,
                 struct error *err)
{
    if (in.left > JSONC_MAX_BYTES)
        return error_set(err, 0, "%s: larger than the limit of 4 MiB", name);
    document->text = BUF_INIT(2 * (size_t)JSONC_MAX_BYTES);
    document->plain = document->text;
    if (!to_utf8(in, &document->text)) {
        fail_at(document, name, document->text.length, "broken UTF-16", err);
        return error_hint(err, "save the file as UTF-8");
    }
    const char *text = buf_text(&document->text);
    if (strlen(text) != document->text.length) {
        fail_at(document, name, strlen(text), "a NUL byte", err);
        return error_hint(err, "save the file as UTF-8");
    }
    buf_put_text(&document->plain, text);
    if (document->plain.length && blank_extras(document, name, err) < 0)
        return -1;
    text = buf_text(&document->plain);
    json_error_t problem;
    size_t strict = flags & JSONC_ALLOW_REPEATS ? 0 : JSON_REJECT_DUPLICATES;
    document->root = text[strspn(text, SPACE)]
                         ? json_loads(text, JSON_DECODE_ANY | strict, &problem)
                         : json_object();
    return document->root ? 0 : explain_failure(document, name, &problem, err);
}

json_t *jsonc_parse(const char *name, struct cursor text, unsigned flags, struct error *err)
{
    cleanup_jsonc struct jsonc document = { 0 };
    return parse(&document, name, text, flags, err) < 0 ? NULL : take_ptr(&document.root);
}

json_t *jsonc_read(const char *path, unsigned flags, struct error *err)
{
    cleanup_buf struct buf content = BUF_INIT(JSONC_MAX_BYTES);
    if (fs_read_trusted(path, &content) == 0)
        return jsonc_parse(path, buf_cursor(&content), flags, err);
    if (errno == EFBIG)
        error_set(err, 0, "%s: larger than the limit of 4 MiB", path);
    else
        error_set(err, errno, "cannot read '%s'", path);
    return NULL;
}

/* A span is filed under its container and its place there: an index, or a member's iterator. */
struct slot {
    const json_t *container;
    uintptr_t place;
};

struct walk {
    struct jsonc *document;
    const char *text;
    size_t at;
    struct position position;
};

static void skip_to_token(struct walk *walk)
{
    walk->at += strspn(walk->text + walk->at, SPACE ",:");
}

/* The text is known to be valid, and jansson keeps members in the order written. */
static void note_spans(struct walk *walk, json_t *value, struct slot slot)
{
    struct jsonc_span *span = xcalloc(1, sizeof *span);
    map_insert(&walk->document->spans, &slot, sizeof slot)->value = span;
    skip_to_token(walk);
    advance(&walk->position, buf_text(&walk->document->text), walk->at);
    *span = (struct jsonc_span){ .key_start = walk->at,
                                 .line = walk->position.line,
                                 .column = walk->position.column };
    if (json_is_object(slot.container)) {
        walk->at += token_length(walk->text + walk->at);
        skip_to_token(walk);
    }
    span->start = walk->at;
    walk->at += token_length(walk->text + walk->at);
    for (size_t i = 0; i < json_array_size(value); i++)
        note_spans(walk, json_array_get(value, i), (struct slot){ value, i });
    for (void *it = json_object_iter(value); it; it = json_object_iter_next(value, it))
        note_spans(walk, json_object_iter_value(it), (struct slot){ value, (uintptr_t)it });
    if (json_is_array(value) || json_is_object(value)) {
        skip_to_token(walk);
        walk->at += token_length(walk->text + walk->at);
    }
    span->end = walk->at;
}

int jsonc_load(struct jsonc *document, const char *name, struct cursor text, struct error *err)
{
    if (parse(document, name, text, 0, err) < 0)
        return -1;
    struct walk walk = { document, buf_text(&document->plain), 0, { 0, 1, 1 } };
    note_spans(&walk, document->root, (struct slot){ 0 });
    return 0;
}

void jsonc_free(struct jsonc *document)
{
    json_decref(take_ptr(&document->root));
    buf_free(&document->text);
    buf_free(&document->plain);
    map_free_with(&document->spans, free);
}

static const struct jsonc_span *span_at(const struct jsonc *document, struct slot slot)
{
    const struct map_entry *entry = map_find(&document->spans, &slot, sizeof slot);
    return entry ? entry->value : NULL;
}

const struct jsonc_span *jsonc_root_span(const struct jsonc *document)
{
    return span_at(document, (struct slot){ 0 });
}

const struct jsonc_span *jsonc_member_span(const struct jsonc *document, const json_t *object,
                                           const char *key)
{
    void *member = json_object_iter_at((json_t *)object, key);
    return member ? span_at(document, (struct slot){ object, (uintptr_t)member }) : NULL;
}

const struct jsonc_span *jsonc_item_span(const struct jsonc *document, const json_t *array,
                                         size_t index)
{
    return span_at(document, (struct slot){ array, index });
}
