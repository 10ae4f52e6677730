/* What the two halves of the shell parser share: grammar.c reads commands, and words.c words. */
#pragma once

#include "steer/shell/shell.h"

struct here_document {
    const char *end;
    bool expands, strips_tabs;
};

/* What stays the same while the parser descends into backquotes and here-documents. */
struct shell_work {
    struct shell_script *script;
    const char *home;
    size_t depth;
    size_t fuel; /* bytes that may still be read a second time, as "((" needs */
    bool failed;
};

struct parser {
    struct shell_work *work;
    struct cursor in;
    struct here_document *pending; /* bodies that start after the next line feed */
    size_t pending_count;
    size_t open_blocks; /* "if", "do" and "{" that are not yet closed */
};

/* The byte that many places on, or 0 at the end and after a failure. */
static inline char peek(const struct parser *p, size_t ahead)
{
    return (char)(!p->work->failed && ahead < p->in.left ? p->in.at[ahead] : 0);
}

bool is_one_of(char c, const char *set);
char take(struct parser *p);
/* Moves past the text if it comes next. */
bool skip(struct parser *p, const char *text);
void doubt(struct parser *p, const char *why);
/* Also ends all parsing. */
void fail(struct parser *p, const char *why);
/* Each descend that returns true needs an ascend. */
bool descend(struct parser *p);
void ascend(struct parser *p);
/* Forgets the commands from this index on. */
void drop_commands(struct shell_script *script, size_t from);

bool at_word(const struct parser *p);
/* `quoted` may be NULL. */
struct word read_word(struct parser *p, bool *quoted);
/* Reads NAME=VALUE, or nothing. */
bool read_assignment(struct parser *p);
/* At "((": reads up to the matching "))", or nothing. */
bool read_arithmetic(struct parser *p);
/* Finds the substitutions in the body of a here-document. */
void read_expansions(struct parser *p);

/* Skips blanks, line continuations and a comment; the second also line feeds. */
void skip_blanks(struct parser *p);
void skip_lines(struct parser *p);
/* Reads commands up to and including ")". */
void read_substitution(struct parser *p);
/* Reads all of another text, with one of the readers here. */
void read_other_text(struct parser *p, const char *text, void (*reader)(struct parser *));
void read_script(struct parser *p);
