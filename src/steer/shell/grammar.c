/* Reads shell commands: lists, compound commands, redirections and here-documents.
 *
 * Most reserved words only say that a command follows, so they are passed over, and whether "if"
 * meets its "fi" is left to the shell. */
#include "base/text.h"
#include "steer/shell/parser.h"

#define MALFORMED "it is not valid shell syntax"

enum list_end { END_OF_TEXT, END_PAREN, END_CASE_ITEM };

static void read_list(struct parser *p, enum list_end end);

void skip_blanks(struct parser *p)
{
    while (skip(p, " ") || skip(p, "\t") || skip(p, "\\\n"))
        continue;
    if (peek(p, 0) == '#')
        while (peek(p, 0) && peek(p, 0) != '\n')
            take(p);
}

static void read_body_line(struct parser *p, const struct here_document *document, struct buf *line)
{
    buf_reset(line);
    while (document->strips_tabs && skip(p, "\t"))
        continue;
    while (peek(p, 0) && !skip(p, "\n")) {
        if (document->expands && skip(p, "\\\n"))
            continue;
        if (document->expands && skip(p, "\\\\"))
            buf_put_text(line, "\\\\");
        else
            buf_put_u8(line, (uint8_t)take(p));
    }
}

static void read_body(struct parser *p, const struct here_document *document)
{
    cleanup_buf struct buf body = BUF_INIT(SHELL_MAX_TEXT + 1);
    cleanup_buf struct buf line = BUF_INIT(SHELL_MAX_TEXT);
    for (;;) {
        if (!peek(p, 0)) {
            fail(p, "a here-document does not end");
            return;
        }
        read_body_line(p, document, &line);
        if (streq(buf_text(&line), document->end))
            break;
        /* Inside $(...), bash also ends the body at a line such as "EOF)". */
        if (p->work->depth > 0 && starts_with(buf_text(&line), document->end) &&
            strchr(buf_text(&line), ')'))
            doubt(p, "shells differ on where a here-document ends");
        buf_printf(&body, "%s\n", buf_text(&line));
    }
    if (document->expands)
        read_other_text(p, buf_text(&body), read_expansions);
}

void skip_lines(struct parser *p)
{
    for (skip_blanks(p); skip(p, "\n"); skip_blanks(p)) {
        for (size_t i = 0; i < p->pending_count; i++)
            read_body(p, &p->pending[i]);
        p->pending_count = 0;
    }
}

/* Moves past a reserved word, which is one only if it stands alone and unquoted. */
static bool skip_reserved(struct parser *p, const char *word)
{
    struct parser after = *p;
    if (!skip(&after, word))
        return false;
    while (skip(&after, "\\\n"))
        continue;
    if (at_word(&after))
        return false;
    p->in = after.in;
    return true;
}

static bool skip_any_reserved(struct parser *p, const char *words)
{
    for (char word[16]; names_next(&words, word, sizeof word);)
        if (skip_reserved(p, word))
            return true;
    return false;
}

/* How many bytes name the descriptor of a redirection that starts here: "2" or "{fd}". */
static size_t descriptor_length(const struct parser *p)
{
    size_t length = 0;
    if (peek(p, 0) != '{') {
        while (is_one_of(peek(p, length), "0123456789"))
            length++;
        return length;
    }
    do
        length++;
    while (peek(p, length) && !is_one_of(peek(p, length), "{}()<>;&|,.$`'\"\\ \t\n"));
    return length > 1 && peek(p, length) == '}' ? length + 1 : 0;
}

static bool read_redirection(struct parser *p)
{
    static const char *const operators[] = { "<<<", "<<-", "&>>", "<<", ">>", "<&",
                                             ">&",  "<>",  ">|",  "&>", "<",  ">" };
    size_t length = descriptor_length(p);
    bool redirects = is_one_of(peek(p, length), "<>") ? peek(p, length + 1) != '('
                                                      : peek(p, 0) == '&' && peek(p, 1) == '>';
    if (!redirects)
        return false;
    while (length-- > 0)
        take(p);
    size_t i = 0;
    while (i + 1 < ARRAY_SIZE(operators) && !skip(p, operators[i]))
        i++;
    if (i + 1 == ARRAY_SIZE(operators))
        take(p);
    skip_blanks(p);
    if (!at_word(p))
        fail(p, MALFORMED);
    bool is_document = streq(operators[i], "<<") || streq(operators[i], "<<-");
    bool expands_end = is_one_of(peek(p, 0), "$~");
    bool quoted;
    struct word target = read_word(p, &quoted);
    if (is_document && (target.kind >= WORD_ONE || expands_end))
        fail(p, "a here-document has an odd last line");
    else if (is_document)
        *ARRAY_PUSH(p->pending, p->pending_count) =
            (struct here_document){ target.text, !quoted, operators[i][2] == '-' };
    return true;
}

static bool skip_empty_parens(struct parser *p)
{
    struct parser after = *p;
    skip_blanks(&after);
    if (!skip(&after, "("))
        return false;
    skip_blanks(&after);
    if (!skip(&after, ")"))
        return false;
    p->in = after.in;
    return true;
}

static void read_simple_command(struct parser *p, bool after_pipe)
{
    struct shell_command command = { 0 };
    for (;; skip_blanks(p)) {
        if (read_redirection(p) || (command.count == 0 && read_assignment(p)))
            continue;
        if (!at_word(p))
            break;
        struct word word = read_word(p, NULL);
        if (command.count == 0 && skip_empty_parens(p)) {
            strv_add(&p->work->script->functions, word.text);
            return;
        }
        *ARRAY_PUSH(command.words, command.count) = word;
    }
    if (peek(p, 0) == '(')
        fail(p, MALFORMED);
    if (command.count == 0 || p->work->failed) {
        free(command.words);
        return;
    }
    bool forks = is_one_of(peek(p, 0), "|&") && peek(p, 1) != peek(p, 0);
    command.nested = p->work->depth > 0 || p->open_blocks > 0 || after_pipe || forks;
    *ARRAY_PUSH(p->work->script->commands, p->work->script->count) = command;
}

static void read_for(struct parser *p)
{
    skip_blanks(p);
    if (read_arithmetic(p))
        return;
    read_word(p, NULL);
    skip_lines(p);
    if (skip_reserved(p, "in"))
        for (skip_blanks(p); at_word(p); skip_blanks(p))
            read_word(p, NULL);
}

static void read_patterns(struct parser *p)
{
    skip(p, "(");
    do {
        skip_blanks(p);
        read_word(p, NULL);
        skip_blanks(p);
    } while (skip(p, "|"));
    if (!skip(p, ")"))
        fail(p, MALFORMED);
}

static void read_case(struct parser *p)
{
    skip_blanks(p);
    read_word(p, NULL);
    skip_lines(p);
    if (!skip_reserved(p, "in"))
        fail(p, MALFORMED);
    for (skip_lines(p); !p->work->failed && !skip_reserved(p, "esac"); skip_lines(p)) {
        read_patterns(p);
        read_list(p, END_CASE_ITEM);
    }
}

static void read_condition(struct parser *p)
{
    for (skip_lines(p); !skip_reserved(p, "]]"); skip_lines(p)) {
        if (at_word(p)) {
            read_word(p, NULL);
        } else if (!take(p)) {
            fail(p, MALFORMED);
            return;
        } else if (peek(p, 0) == '#') {
            take(p); /* part of a regular expression, such as (a|#), and no comment */
        }
    }
}

static void read_function(struct parser *p)
{
    skip_blanks(p);
    strv_add(&p->work->script->functions, read_word(p, NULL).text);
    skip_empty_parens(p);
}

static void read_time(struct parser *p)
{
    do
        skip_blanks(p);
    while (skip_any_reserved(p, "-p,--"));
}

/* A coprocess has a name only before a compound command. */
static void read_coproc(struct parser *p)
{
    skip_blanks(p);
    struct parser after = *p;
    while (peek(&after, 0) && !is_one_of(peek(&after, 0), " \t\n;&|(){}<>$`'\"\\"))
        take(&after);
    skip_blanks(&after);
    struct cursor body = after.in;
    if (peek(&after, 0) == '(' || skip_any_reserved(&after, "{,if,while,until,for,case,[["))
        p->in = body;
}

static void open_block(struct parser *p)
{
    p->open_blocks++;
}

static void close_block(struct parser *p)
{
    if (p->open_blocks == 0)
        fail(p, MALFORMED);
    else
        p->open_blocks--;
}

static const struct {
    const char *words;
    void (*read)(struct parser *p);
} reserved[] = {
    { "then,elif,else,while,until,!", NULL },
    { "if,do,{", open_block },
    { "fi,done,}", close_block },
    { "for,select", read_for },
    { "case", read_case },
    { "[[", read_condition },
    { "function", read_function },
    { "time", read_time },
    { "coproc", read_coproc },
};

static void read_command(struct parser *p, bool after_pipe)
{
    for (size_t i = 0; i < ARRAY_SIZE(reserved); i++) {
        if (!skip_any_reserved(p, reserved[i].words))
            continue;
        if (reserved[i].read)
            reserved[i].read(p);
        return;
    }
    if (read_arithmetic(p))
        return;
    if (skip(p, "("))
        read_list(p, END_PAREN);
    else
        read_simple_command(p, after_pipe);
}

static bool skip_end(struct parser *p, enum list_end end)
{
    if (end != END_CASE_ITEM)
        return end == END_PAREN ? skip(p, ")") : !peek(p, 0);
    struct parser ahead = *p;
    return skip(p, ";;&") || skip(p, ";;") || skip(p, ";&") || skip_reserved(&ahead, "esac");
}

static void read_commands(struct parser *p, enum list_end end)
{
    bool after_pipe = false;
    for (skip_lines(p); !p->work->failed && !skip_end(p, end); skip_lines(p)) {
        if (!peek(p, 0) || peek(p, 0) == ')')
            fail(p, MALFORMED);
        else if (skip(p, "||") || skip(p, ";") || (peek(p, 1) != '>' && skip(p, "&")))
            after_pipe = false;
        else if (skip(p, "|&") || skip(p, "|"))
            after_pipe = true;
        else
            read_command(p, after_pipe);
    }
}

static void read_list(struct parser *p, enum list_end end)
{
    if (!descend(p))
        return;
    read_commands(p, end);
    ascend(p);
}

void read_script(struct parser *p)
{
    read_commands(p, END_OF_TEXT);
    if (p->open_blocks > 0)
        fail(p, MALFORMED);
}

void read_substitution(struct parser *p)
{
    /* A line feed in here does not start the bodies that wait outside. */
    struct parser inner = { .work = p->work, .in = p->in };
    read_list(&inner, END_PAREN);
    if (inner.pending_count > 0)
        fail(p, "a here-document does not end");
    free(inner.pending);
    p->in = inner.in;
}
