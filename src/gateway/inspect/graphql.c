/* Reads as much of GraphQL as it takes to name the fields of its mutations. */
#include "gateway/inspect/graphql.h"

#include "base/jsonc.h"
#include "base/text.h"

enum token { TOKEN_END = 256, TOKEN_BAD, TOKEN_NAME, TOKEN_VALUE, TOKEN_SPREAD };
enum { MAX_NAME = 256, MAX_PARTS = 4096 };

/* A top-level field or fragment spread, of a mutation or of the fragment `owner`. */
struct part {
    struct cursor owner, name;
    bool is_spread, reached;
};

struct parser {
    struct cursor in;
    int token; /* a punctuator's own character, or an enum token */
    struct cursor text;
    struct part *parts;
    size_t part_count;
};

/* What a request may hold beside its document. The id of a stored query is not among them. */
static const char *const harmless_keys[] = { "variables", "operationName" };

static bool is_digit(uint8_t character)
{
    return character >= '0' && character <= '9';
}

static bool is_name_character(uint8_t character)
{
    return character == '_' || is_digit(character) ||
           ((character | 0x20) >= 'a' && (character | 0x20) <= 'z');
}

static void skip_name(struct cursor *in)
{
    uint8_t character;
    for (struct cursor next = *in;
         cursor_get_u8(&next, &character) && is_name_character(character);)
        *in = next;
}

/* Lexers disagree on whether a lone CR or a Unicode line break ends a comment. */
static bool skip_comment(struct cursor *in)
{
    for (uint8_t character; cursor_get_u8(in, &character) && character != '\n';) {
        if (character == '\r')
            return cursor_skip_text(in, "\n");
        if ((character < ' ' && character != '\t') ||
            (character == 0xc2 && cursor_skip_text(in, "\x85")) ||
            (character == 0xe2 &&
             (cursor_skip_text(in, "\x80\xa8") || cursor_skip_text(in, "\x80\xa9"))))
            return false;
    }
    return true;
}

/* They also disagree on where a block string ends if a backslash or a fourth quote is near. */
static int skip_block_string(struct cursor *in)
{
    uint8_t last = 0;
    while (!cursor_skip_text(in, "\"\"\""))
        if (!cursor_get_u8(in, &last))
            return TOKEN_BAD;
    return last == '\\' || cursor_skip_text(in, "\"") ? TOKEN_BAD : TOKEN_VALUE;
}

static int skip_string(struct cursor *in)
{
    if (cursor_skip_text(in, "\"\""))
        return skip_block_string(in);
    bool escaped = false;
    for (uint8_t character; cursor_get_u8(in, &character);) {
        if (character == '\n' || character == '\r' || character == '\0')
            break;
        if (character == '"' && !escaped)
            return TOKEN_VALUE;
        escaped = character == '\\' && !escaped;
    }
    return TOKEN_BAD;
}

static int read_token(struct parser *parser)
{
    struct cursor *in = &parser->in;
    for (;;) {
        uint8_t character;
        parser->text = *in;
        if (cursor_skip_text(in, "..."))
            return TOKEN_SPREAD;
        if (!cursor_get_u8(in, &character))
            return TOKEN_END;
        if (character == '\0' || (character == '#' && !skip_comment(in)))
            return TOKEN_BAD;
        if (strchr(" \t\r\n,#", character))
            continue;
        if (character == '"')
            return skip_string(in);
        if (!is_name_character(character))
            return strchr("!$&():=@[]{}|+-.", character) ? character : TOKEN_BAD;
        skip_name(in);
        return is_digit(character) ? TOKEN_VALUE : TOKEN_NAME;
    }
}

static void advance(struct parser *parser)
{
    parser->token = read_token(parser);
    parser->text.left -= parser->in.left;
}

static bool take(struct parser *parser, int token)
{
    if (parser->token != token)
        return false;
    advance(parser);
    return true;
}

static bool take_name(struct parser *parser, struct cursor *name)
{
    *name = parser->text;
    return name->left < MAX_NAME && take(parser, TOKEN_NAME);
}

static bool take_word(struct parser *parser, const char *word)
{
    return cursor_equals(parser->text, word) && take(parser, TOKEN_NAME);
}

/* Moves past a group that starts with `open`, if one comes next, checking only its brackets. */
static bool skip_group(struct parser *parser, int open, unsigned depth)
{
    if (!take(parser, open))
        return true;
    while (!take(parser, open == '(' ? ')' : open == '[' ? ']' : '}')) {
        int token = parser->token;
        if (token == TOKEN_END || token == TOKEN_BAD || token == ')' || token == ']' ||
            token == '}' || depth >= GRAPHQL_MAX_DEPTH)
            return false;
        if (token != '(' && token != '[' && token != '{')
            advance(parser);
        else if (!skip_group(parser, token, depth + 1))
            return false;
    }
    return true;
}

static bool skip_directives(struct parser *parser)
{
    while (take(parser, '@'))
        if (!take(parser, TOKEN_NAME) || !skip_group(parser, '(', 0))
            return false;
    return true;
}

static bool add_part(struct parser *parser, struct cursor owner, struct cursor name, bool is_spread)
{
    *ARRAY_PUSH(parser->parts, parser->part_count) =
        (struct part){ .owner = owner, .name = name, .is_spread = is_spread };
    return parser->part_count <= MAX_PARTS;
}

static bool read_selections(struct parser *parser, struct cursor owner, unsigned depth);

static bool read_selection(struct parser *parser, struct cursor owner, unsigned depth)
{
    struct cursor name;
    if (!take(parser, TOKEN_SPREAD)) {
        if (!take_name(parser, &name) || (take(parser, ':') && !take_name(parser, &name)))
            return false;
        return add_part(parser, owner, name, false) && skip_group(parser, '(', 0) &&
               skip_directives(parser) && skip_group(parser, '{', 0);
    }
    if (take_word(parser, "on")) {
        if (!take(parser, TOKEN_NAME))
            return false;
    } else if (take_name(parser, &name)) {
        return add_part(parser, owner, name, true) && skip_directives(parser);
    }
    return skip_directives(parser) && read_selections(parser, owner, depth + 1);
}

static bool read_selections(struct parser *parser, struct cursor owner, unsigned depth)
{
    if (depth > GRAPHQL_MAX_DEPTH || !take(parser, '{'))
        return false;
    while (!take(parser, '}'))
        if (!read_selection(parser, owner, depth))
            return false;
    return true;
}

static bool read_definition(struct parser *parser)
{
    struct cursor owner = cursor_of("", 0);
    if (take_word(parser, "fragment"))
        return take_name(parser, &owner) && take_word(parser, "on") && take(parser, TOKEN_NAME) &&
               skip_directives(parser) && read_selections(parser, owner, 0);
    bool mutates = take_word(parser, "mutation");
    if (mutates || take_word(parser, "query")) {
        take(parser, TOKEN_NAME);
        if (!skip_group(parser, '(', 0) || !skip_directives(parser))
            return false;
    }
    if (mutates)
        return read_selections(parser, owner, 0);
    return parser->token == '{' && skip_group(parser, '{', 0);
}

/* Each part is reached once, so fragments that form a cycle do no harm. */
static void reach(struct parser *parser, struct cursor owner, struct strv *mutations)
{
    for (size_t i = 0; i < parser->part_count; i++) {
        struct part *part = &parser->parts[i];
        if (part->reached || part->owner.left != owner.left ||
            memcmp(part->owner.at, owner.at, owner.left) != 0)
            continue;
        part->reached = true;
        char name[MAX_NAME];
        if (part->is_spread)
            reach(parser, part->name, mutations);
        else if (cursor_to_text(part->name, name, sizeof name) && !streq(name, "__typename") &&
                 mutations->count <= GRAPHQL_MAX_MUTATIONS && !strv_contains(mutations, name))
            strv_add(mutations, name);
    }
}

int graphql_read_document(struct cursor text, struct strv *mutations, struct error *err)
{
    struct parser parser = { .in = text };
    bool well_formed;
    advance(&parser);
    do
        well_formed = read_definition(&parser);
    while (well_formed && parser.token != TOKEN_END);
    if (well_formed)
        reach(&parser, cursor_of("", 0), mutations);
    free(parser.parts);
    if (!well_formed && cursor_equals(parser.text, "subscription"))
        return error_set(err, 0, "it holds a subscription");
    if (!well_formed)
        return error_set(err, 0, "its document is malformed, ambiguous or too complex at byte %zu",
                         text.left - parser.in.left);
    if (mutations->count > GRAPHQL_MAX_MUTATIONS)
        return error_set(err, 0, "it holds more than %d mutations", GRAPHQL_MAX_MUTATIONS);
    return 0;
}

static int check_key(const char *key, struct error *err)
{
    for (size_t i = 0; i < ARRAY_SIZE(harmless_keys); i++)
        if (streq(key, harmless_keys[i]))
            return 0;
    return error_set(err, 0, "it has the parameter '%.64s', which could select a stored query",
                     key);
}

/* Apollo's clients name themselves there. Any other extension may be a stored query. */
static bool only_names_client(const char *key, const json_t *value)
{
    return streq(key, "extensions") && json_is_object(value) &&
           json_object_size(value) == (json_object_get(value, "clientLibrary") ? 1 : 0);
}

static int read_request(json_t *request, struct strv *mutations, struct error *err)
{
    const char *key;
    json_t *value;
    json_object_foreach (request, key, value)
        if (!streq(key, "query") && !only_names_client(key, value) && check_key(key, err) < 0)
            return -1;
    const char *document = json_string_value(json_object_get(request, "query"));
    if (!document)
        return error_set(err, 0, "it has no \"query\"");
    return graphql_read_document(cursor_of(document, strlen(document)), mutations, err);
}

int graphql_read_json(struct cursor body, struct strv *mutations, struct error *err)
{
    json_error_t problem;
    cleanup_json json_t *root =
        json_loadb((const char *)body.at, body.left,
                   JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &problem);
    if (!root)
        return error_set(err, 0, "its body is not JSON, or repeats a key, at byte %d",
                         problem.position);
    if (json_array_size(root) == 0)
        return read_request(root, mutations, err);
    for (size_t i = 0; i < json_array_size(root); i++)
        if (read_request(json_array_get(root, i), mutations, err) < 0)
            return -1;
    return 0;
}
