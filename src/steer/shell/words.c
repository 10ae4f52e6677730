/* Reads shell words: quotes, expansions, and the commands inside substitutions. */
#include "base/text.h"
#include "steer/shell/parser.h"

#include <ctype.h>

#define ENDS_WORD " \t\n;&|()<>"
#define UNFINISHED "a quote or a bracket is not closed"

struct draft {
    struct buf text; /* up to the first unknown part */
    bool quoted, unknown, splits, is_pattern;
    bool in_brackets, in_braces, lists_braces;
};

#define DRAFT_INIT ((struct draft){ .text = BUF_INIT(SIZE_MAX / 2) })
#define cleanup_draft cleanup(draft_free)

static void draft_free(struct draft *draft)
{
    buf_free(&draft->text);
}

static void put(struct draft *draft, char c)
{
    if (!draft->unknown)
        buf_put_u8(&draft->text, (uint8_t)c);
}

static void put_text(struct draft *draft, const char *text)
{
    while (*text)
        put(draft, *text++);
}

static void put_unknown(struct draft *draft, bool splits)
{
    draft->unknown = true;
    draft->splits |= splits;
}

static bool is_name_byte(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static size_t name_length(const struct parser *p)
{
    size_t length = 0;
    while (is_name_byte(peek(p, length)))
        length++;
    return isdigit((unsigned char)peek(p, 0)) ? 0 : length;
}

static void advance(struct parser *p, size_t count)
{
    while (count-- > 0)
        take(p);
}

static bool read_expansion(struct parser *p, struct draft *draft, bool in_quotes);

static void read_single_quoted(struct parser *p, struct draft *draft)
{
    draft->quoted = true;
    while (peek(p, 0) && peek(p, 0) != '\'')
        put(draft, take(p));
    if (!skip(p, "'"))
        fail(p, UNFINISHED);
}

static void read_quoted_byte(struct parser *p, struct draft *draft)
{
    if (skip(p, "\\\n") || read_expansion(p, draft, true))
        return;
    if (peek(p, 0) == '\\' && is_one_of(peek(p, 1), "$`\"\\"))
        take(p);
    put(draft, take(p));
}

static void read_double_quoted(struct parser *p, struct draft *draft)
{
    draft->quoted = true;
    while (peek(p, 0) && peek(p, 0) != '"')
        read_quoted_byte(p, draft);
    if (!skip(p, "\""))
        fail(p, UNFINISHED);
}

void read_expansions(struct parser *p)
{
    cleanup_draft struct draft ignored = DRAFT_INIT;
    ignored.unknown = true;
    while (peek(p, 0))
        read_quoted_byte(p, &ignored);
}

static unsigned read_number(struct parser *p, unsigned base, size_t most_digits)
{
    static const char digits[] = "0123456789abcdef";
    unsigned value = 0;
    for (size_t i = 0; i < most_digits; i++) {
        const char *digit = memchr(digits, tolower((unsigned char)peek(p, 0)), base);
        if (!digit)
            break;
        value = value * base + (unsigned)(digit - digits);
        take(p);
    }
    return value;
}

/* After the backslash in $'...'. Returns 0 for what depends on the shell or the locale. */
static unsigned read_c_escape(struct parser *p)
{
    static const char letters[] = "abefnrtv\\'\"?";
    static const char bytes[] = "\a\b\033\f\n\r\t\v\\'\"?";
    if (is_one_of(peek(p, 0), "01234567"))
        return read_number(p, 8, 3);
    char c = take(p);
    if (is_one_of(c, "xuU"))
        return read_number(p, 16, c == 'x' ? 2 : c == 'u' ? 4 : 8);
    return is_one_of(c, letters) ? (unsigned)bytes[strchr(letters, c) - letters] : 0;
}

static void read_c_quoted(struct parser *p, struct draft *draft)
{
    draft->quoted = true;
    while (peek(p, 0) && peek(p, 0) != '\'') {
        if (!skip(p, "\\")) {
            put(draft, take(p));
            continue;
        }
        unsigned code = read_c_escape(p);
        if (code == 0 || code > 0x7f)
            put_unknown(draft, false);
        put(draft, (char)code);
    }
    if (!skip(p, "'"))
        fail(p, UNFINISHED);
}

static void read_backquoted(struct parser *p, bool in_quotes)
{
    cleanup_buf struct buf text = BUF_INIT(SHELL_MAX_TEXT);
    while (peek(p, 0) && peek(p, 0) != '`') {
        if (peek(p, 0) == '\\' && is_one_of(peek(p, 1), in_quotes ? "$`\\\"" : "$`\\"))
            take(p);
        buf_put_u8(&text, (uint8_t)take(p));
    }
    if (!skip(p, "`"))
        fail(p, UNFINISHED);
    read_other_text(p, buf_text(&text), read_script);
}

static bool read_process_substitution(struct parser *p)
{
    if (!skip(p, "<(") && !skip(p, ">("))
        return false;
    read_substitution(p);
    return true;
}

/* Reads up to and including the closing bracket, for the substitutions on the way. `open` nests,
 * and may be 0. */
static void read_enclosed(struct parser *p, char open, char close, bool in_quotes)
{
    if (!descend(p))
        return;
    cleanup_draft struct draft ignored = DRAFT_INIT;
    ignored.unknown = true;
    for (size_t level = 1; level > 0;) {
        if (read_expansion(p, &ignored, in_quotes) || (!in_quotes && read_process_substitution(p)))
            continue;
        char c = take(p);
        if (!c) {
            fail(p, UNFINISHED);
            break;
        }
        if (c == '\\')
            take(p);
        else if (c == '"')
            read_double_quoted(p, &ignored);
        else if (c == '\'' && !in_quotes)
            read_single_quoted(p, &ignored);
        else if (c == '\'')
            doubt(p, "shells differ on a single quote within an expansion");
        else if (c == '@' && peek(p, 0) == 'P')
            doubt(p, "it expands a variable as a prompt");
        level += c == open;
        level -= c == close;
    }
    ascend(p);
}

/* Where to return to if a reading turns out to be the wrong one. */
struct bookmark {
    struct cursor in;
    size_t command_count;
    const char *doubt;
    bool failed;
};

static struct bookmark bookmark(const struct parser *p)
{
    const struct shell_script *script = p->work->script;
    return (struct bookmark){ p->in, script->count, script->doubt, p->work->failed };
}

static bool go_back(struct parser *p, const struct bookmark *mark)
{
    size_t distance = mark->in.left - p->in.left;
    if (distance >= p->work->fuel) {
        fail(p, "it is too involved");
        return false;
    }
    p->work->fuel -= distance;
    p->in = mark->in;
    drop_commands(p->work->script, mark->command_count);
    p->work->script->doubt = mark->doubt;
    p->work->failed = mark->failed;
    return false;
}

bool read_arithmetic(struct parser *p)
{
    struct bookmark start = bookmark(p);
    if (!skip(p, "(("))
        return false;
    read_enclosed(p, '(', ')', true);
    return skip(p, ")") || go_back(p, &start);
}

static bool read_known_variable(struct parser *p, struct draft *draft, bool in_quotes)
{
    const char *home = p->work->home;
    if (!home || (!in_quotes && strpbrk(home, " \t\n*?[")))
        return false;
    if (skip(p, "{HOME}") || (name_length(p) == strlen("HOME") && skip(p, "HOME")))
        put_text(draft, home);
    else if (skip(p, "{PWD}") || (name_length(p) == strlen("PWD") && skip(p, "PWD")))
        put(draft, '.');
    else
        return false;
    return true;
}

/* After the "$". */
static void read_dollar(struct parser *p, struct draft *draft, bool in_quotes)
{
    while (skip(p, "\\\n"))
        continue;
    if (read_known_variable(p, draft, in_quotes))
        return;
    struct cursor start = p->in;
    bool is_list = false;
    if (read_arithmetic(p)) {
        /* a number */
    } else if (skip(p, "(")) {
        read_substitution(p);
    } else if (skip(p, "[")) {
        read_enclosed(p, '[', ']', true);
    } else if (skip(p, "{")) {
        if (is_one_of(peek(p, 0), " \t\n|"))
            doubt(p, "it has a substitution in braces");
        read_enclosed(p, 0, '}', in_quotes);
        is_list = memchr(start.at, '@', start.left - p->in.left) || start.at[1] == '!';
    } else if (name_length(p) > 0) {
        advance(p, name_length(p));
    } else if (is_one_of(peek(p, 0), "0123456789@*#?-$!")) {
        is_list = take(p) == '@';
    } else {
        put(draft, '$');
        return;
    }
    put_unknown(draft, is_list || !in_quotes);
}

static bool read_expansion(struct parser *p, struct draft *draft, bool in_quotes)
{
    if (skip(p, "`")) {
        read_backquoted(p, in_quotes);
        put_unknown(draft, !in_quotes);
    } else if (!in_quotes && skip(p, "$'")) {
        read_c_quoted(p, draft);
    } else if (!in_quotes && skip(p, "$\"")) {
        read_double_quoted(p, draft);
    } else if (skip(p, "$")) {
        read_dollar(p, draft, in_quotes);
    } else {
        return false;
    }
    return true;
}

static void read_tilde(struct parser *p, struct draft *draft)
{
    if (!skip(p, "~"))
        return;
    if (p->work->home && (!peek(p, 0) || is_one_of(peek(p, 0), "/" ENDS_WORD)))
        put_text(draft, p->work->home);
    else
        put_unknown(draft, false);
}

static void read_array(struct parser *p)
{
    if (!descend(p))
        return;
    for (skip_lines(p); at_word(p); skip_lines(p))
        read_word(p, NULL);
    if (!skip(p, ")"))
        fail(p, UNFINISHED);
    ascend(p);
}

static void read_bare_byte(struct parser *p, struct draft *draft)
{
    char c = take(p);
    if (c == '=' && skip(p, "(")) {
        read_array(p);
        put_unknown(draft, false);
    } else if (is_one_of(c, "?*+@!") && skip(p, "(")) {
        read_enclosed(p, '(', ')', false);
        put_unknown(draft, true);
    } else if (c == '}' && draft->lists_braces) {
        put_unknown(draft, true);
    }
    draft->is_pattern |= c == '*' || c == '?' || (c == ']' && draft->in_brackets);
    draft->in_brackets |= c == '[';
    draft->in_braces |= c == '{';
    draft->lists_braces |= draft->in_braces && (c == ',' || (c == '.' && peek(p, 0) == '.'));
    put(draft, c);
}

bool at_word(const struct parser *p)
{
    return peek(p, 0) && (!is_one_of(peek(p, 0), ENDS_WORD) ||
                          (is_one_of(peek(p, 0), "<>") && peek(p, 1) == '('));
}

static void read_part(struct parser *p, struct draft *draft)
{
    if (skip(p, "\\\n") || read_expansion(p, draft, false))
        return;
    if (read_process_substitution(p)) {
        put_text(draft, "/dev/fd/");
        put_unknown(draft, false);
    } else if (skip(p, "'")) {
        read_single_quoted(p, draft);
    } else if (skip(p, "\"")) {
        read_double_quoted(p, draft);
    } else if (peek(p, 1) && skip(p, "\\")) {
        draft->quoted = true;
        put(draft, take(p));
    } else {
        read_bare_byte(p, draft);
    }
}

static void check_variable(struct parser *p, const char *name, size_t length)
{
    cleanup_free char *copy = xstrndup(name, length);
    if (names_have("BASH_ENV BASH_CMDS BASH_ALIASES PROMPT_COMMAND PS0 PS1 PS4", copy))
        doubt(p, "it sets a variable that a shell runs");
}

struct word read_word(struct parser *p, bool *quoted)
{
    cleanup_draft struct draft draft = DRAFT_INIT;
    read_tilde(p, &draft);
    while (at_word(p))
        read_part(p, &draft);
    if (quoted)
        *quoted = draft.quoted;
    char *text = xstrdup(buf_text(&draft.text));
    strv_push(&p->work->script->texts, text);
    /* Arithmetic, and builtins that take a variable's name, expand a subscript once more. */
    if (strstr(text, "[$(") || strstr(text, "[`"))
        doubt(p, "it hides a substitution in a subscript");
    if (strchr(text, '='))
        check_variable(p, text, strcspn(text, "+[="));
    if (draft.splits || (draft.unknown && draft.is_pattern))
        return (struct word){ WORD_MANY, text };
    enum word_kind kind = draft.unknown ? WORD_ONE : draft.is_pattern ? WORD_PATTERN : WORD_KNOWN;
    return (struct word){ kind, text };
}

bool read_assignment(struct parser *p)
{
    struct bookmark start = bookmark(p);
    size_t length = name_length(p);
    if (length == 0 || !is_one_of(peek(p, length), "=+["))
        return false;
    advance(p, length);
    if (skip(p, "["))
        read_enclosed(p, '[', ']', true);
    skip(p, "+");
    if (peek(p, 0) != '=')
        return go_back(p, &start);
    check_variable(p, (const char *)start.in.at, length);
    read_word(p, NULL);
    return true;
}
