/* Sorts a command line into options and operands, and matches it against a rule's words. */
#include "steer/invocation.h"

#include "base/strv.h"
#include "base/text.h"

/* Longer than this, "-xyz" of an unknown program is taken to be one option. */
enum { LONGEST_CLUSTER = 5, SHORTEST_ABBREVIATION = 3 };

struct parser {
    struct invocation *out;
    struct words rest;
    bool is_rule;
    bool options_ended;
    bool after_unknown_option;
    bool seen_letters[2][256]; /* keeps a huge cluster from becoming a huge list */
};

static bool is_global(const struct invocation *invocation)
{
    return (invocation->syntax->flags & SYNTAX_OWN_GLOBALS) && invocation->operand_count == 0;
}

static const struct syntax *syntax_for(const struct invocation *invocation, bool global)
{
    bool has_own = (invocation->syntax->flags & SYNTAX_OWN_GLOBALS) && !global;
    return has_own ? invocation->subsyntax : invocation->syntax;
}

static const struct syntax *current_syntax(const struct parser *parser)
{
    return syntax_for(parser->out, is_global(parser->out));
}

static void push_option(struct invocation *invocation, const char *name, struct word value)
{
    struct invocation_option *option = ARRAY_PUSH(invocation->options, invocation->option_count);
    text_copy(option->name, sizeof option->name, name);
    option->value = value;
    option->is_global = is_global(invocation);
}

static void note_unknown(struct invocation *invocation, const struct word *word)
{
    invocation->unknown_count++;
    invocation->splits |= word->kind != WORD_ONE;
}

/* `joined` is the value that shares the option's word, or has no text. */
static void add_option(struct parser *parser, const char *name, struct word joined)
{
    const struct syntax *syntax = current_syntax(parser);
    if (!joined.text && names_have(syntax->valued, name) && parser->rest.count > 0) {
        joined = parser->rest.at[0];
        parser->rest = words_after(parser->rest, 1);
        if (joined.kind == WORD_MANY || joined.kind == WORD_PATTERN)
            note_unknown(parser->out, &joined);
    }
    parser->after_unknown_option = !joined.text && !(syntax->flags & SYNTAX_VALUES_LISTED) &&
                                   !names_have(syntax->switches, name);

    const char *parts = names_group(syntax->compound, name);
    char part[OPTION_NAME_SIZE];
    if (!names_next(&parts, part, sizeof part) || !streq(part, name)) {
        push_option(parser->out, name, joined);
        return;
    }
    while (names_next(&parts, part, sizeof part))
        push_option(parser->out, part, joined);
}

static void add_whole_option(struct parser *parser, const struct word *word)
{
    size_t length = strcspn(word->text, "=");
    char name[OPTION_NAME_SIZE];
    text_copy(name, length < sizeof name ? length + 1 : sizeof name, word->text);
    const char *value = word->text[length] ? word->text + length + 1 : NULL;
    add_option(parser, name, (struct word){ word->kind, value });
}

static void add_cluster(struct parser *parser, const char *letters)
{
    for (; *letters && *letters != '='; letters++) {
        const char name[] = { '-', *letters, '\0' };
        if (names_have(current_syntax(parser)->valued, name)) {
            add_option(parser, name, (struct word){ WORD_KNOWN, letters[1] ? letters + 1 : NULL });
            return;
        }
        bool *seen = &parser->seen_letters[is_global(parser->out)][(unsigned char)*letters];
        if (!*seen || !letters[1])
            add_option(parser, name, (struct word){ 0 });
        *seen = true;
    }
}

static void add_dashed(struct parser *parser, const struct word *word)
{
    const struct syntax *syntax = current_syntax(parser);
    if (word->text[1] == '-' || (syntax->flags & SYNTAX_NO_CLUSTERS)) {
        add_whole_option(parser, word);
        return;
    }
    bool may_be_whole = !syntax->programs && strlen(word->text) > LONGEST_CLUSTER;
    if (may_be_whole)
        add_whole_option(parser, word);
    if (!may_be_whole || !parser->is_rule)
        add_cluster(parser, word->text + 1);
}

/* A refspec says "--force" and "--delete" in its own way. */
static void add_refspec_options(struct invocation *invocation, const struct word *word)
{
    const struct word *first = &invocation->operands[0].word;
    if (!streq(invocation->program, "git") || !streq(first->text, "push"))
        return;
    if (word->text[0] == '+')
        push_option(invocation, "--force", (struct word){ 0 });
    if (word->text[0] == ':' && word->text[1])
        push_option(invocation, "--delete", (struct word){ 0 });
}

static void add_operand(struct parser *parser, const struct word *word)
{
    struct invocation *invocation = parser->out;
    bool is_toolchain = word->text[0] == '+' && streq(invocation->program, "cargo");
    *ARRAY_PUSH(invocation->operands, invocation->operand_count) =
        (struct invocation_operand){ *word, parser->after_unknown_option || is_toolchain,
                                     invocation->splits };
    parser->after_unknown_option = false;
    if (invocation->operand_count == 1)
        invocation->subsyntax = syntax_find(invocation->program, word->text);
    add_refspec_options(invocation, word);
}

static bool may_become_option(const struct word *word)
{
    if (word->kind == WORD_KNOWN)
        return false;
    return word->kind == WORD_MANY || strchr(word->kind == WORD_ONE ? "-" : "-*?[", word->text[0]);
}

static void add_word(struct parser *parser, const struct word *word)
{
    const char *text = word->text;
    bool has_known_name = word->kind == WORD_KNOWN ||
                          (word->kind == WORD_ONE && starts_with(text, "--") && strchr(text, '='));
    if (parser->options_ended) {
        add_operand(parser, word);
    } else if (has_known_name && streq(text, "--")) {
        parser->options_ended = true;
        parser->after_unknown_option = false;
    } else if (has_known_name && text[0] == '-' && text[1]) {
        add_dashed(parser, word);
    } else {
        if (may_become_option(word))
            note_unknown(parser->out, word);
        add_operand(parser, word);
    }
}

static void parse_words(struct parser *parser)
{
    while (parser->rest.count > 0) {
        const struct word *word = parser->rest.at;
        parser->rest = words_after(parser->rest, 1);
        add_word(parser, word);
    }
}

static void begin(struct invocation *invocation, const char *program)
{
    const struct syntax *syntax = syntax_find(program, NULL);
    *invocation = (struct invocation){ .program = program, .syntax = syntax, .subsyntax = syntax };
}

void invocation_parse(struct invocation *invocation, const char *program, const char *subcommand,
                      struct words args)
{
    begin(invocation, program);
    struct parser parser = { .out = invocation, .rest = args };
    if (subcommand)
        add_operand(&parser, &(struct word){ WORD_KNOWN, subcommand });
    parse_words(&parser);
}

void invocation_free(struct invocation *invocation)
{
    free(invocation->options);
    free(invocation->operands);
}

/* With `hopeful`, whatever is unknown is taken to be what the rule wants. */
struct comparison {
    const struct invocation *given, *wanted;
    bool hopeful;
};

static const char *option_group(const struct syntax *syntax, const char *name)
{
    const char *group = names_group(syntax->valued, name);
    return group ? group : names_group(syntax->switches, name);
}

static bool is_spelling_of(const struct syntax *syntax, const char *given, const char *name)
{
    if (streq(given, name))
        return true;
    return (syntax->flags & SYNTAX_ABBREVIATES) && strlen(given) >= SHORTEST_ABBREVIATION &&
           starts_with(name, given) && !option_group(syntax, given);
}

static bool same_option(const struct syntax *syntax, const char *given, const char *wanted)
{
    const char *group = option_group(syntax, wanted);
    for (char name[OPTION_NAME_SIZE]; names_next(&group, name, sizeof name);)
        if (is_spelling_of(syntax, given, name))
            return true;
    return is_spelling_of(syntax, given, wanted);
}

static bool same_word(const struct comparison *c, const struct word *given, const char *wanted)
{
    if (given->kind == WORD_KNOWN)
        return streq(given->text, wanted);
    size_t known = given->kind == WORD_PATTERN ? strcspn(given->text, "*?[")
                   : given->kind == WORD_ONE   ? strlen(given->text)
                                               : 0;
    return c->hopeful && strncmp(given->text, wanted, known) == 0;
}

static bool has_value(const struct comparison *c, const struct invocation_option *given,
                      const char *wanted)
{
    if (given->value.text)
        return same_word(c, &given->value, wanted);
    for (size_t i = 0; i < c->given->operand_count; i++)
        if (c->given->operands[i].may_be_value && same_word(c, &c->given->operands[i].word, wanted))
            return true;
    return false;
}

static bool has_option(const struct comparison *c, const struct invocation_option *wanted)
{
    const struct syntax *syntax = syntax_for(c->given, wanted->is_global);
    for (size_t i = 0; i < c->given->option_count; i++) {
        const struct invocation_option *given = &c->given->options[i];
        if (given->is_global == wanted->is_global &&
            same_option(syntax, given->name, wanted->name) &&
            (!wanted->value.text || has_value(c, given, wanted->value.text)))
            return true;
    }
    return c->hopeful && c->given->unknown_count > 0;
}

static bool same_subcommand(const struct comparison *c, const struct word *given,
                            const char *wanted)
{
    const char *aliases = c->given->syntax->aliases;
    const char *group = names_group(aliases, wanted);
    return same_word(c, given, wanted) ||
           (group && given->kind == WORD_KNOWN && group == names_group(aliases, given->text));
}

/* How many of the rule's first operands are subcommands, which no other operand may precede. */
static size_t subcommand_levels(const struct invocation *wanted)
{
    const struct syntax *syntax = wanted->syntax;
    if (syntax->flags & SYNTAX_NO_SUBCOMMANDS)
        return 0;
    size_t levels = 0;
    while (levels < wanted->operand_count && !wanted->operands[levels].may_be_value)
        levels++;
    if (levels > 1 && syntax->nested)
        return names_have(syntax->nested, wanted->operands[0].word.text) ? 2 : 1;
    return levels;
}

static bool has_operands(const struct comparison *c)
{
    size_t levels = subcommand_levels(c->wanted);
    size_t found = 0;
    for (size_t i = 0; i < c->given->operand_count && found < c->wanted->operand_count; i++) {
        const struct invocation_operand *given = &c->given->operands[i];
        const char *wanted = c->wanted->operands[found].word.text;
        bool is_known = given->word.kind == WORD_KNOWN;
        if (c->hopeful && (given->follows_unknown || may_become_option(&given->word)))
            return true;
        if (found < levels ? same_subcommand(c, &given->word, wanted)
                           : same_word(c, &given->word, wanted))
            found = is_known || given->word.kind == WORD_ONE ? found + 1 : SIZE_MAX;
        else if (found < levels && !given->may_be_value)
            return false;
    }
    return found >= c->wanted->operand_count || (c->hopeful && c->given->splits);
}

static bool compare(const struct comparison *c)
{
    for (size_t i = 0; i < c->wanted->option_count; i++)
        if (!has_option(c, &c->wanted->options[i]))
            return false;
    return has_operands(c);
}

static bool may_be_alias(const struct invocation *invocation)
{
    return invocation->syntax->own && invocation->operand_count > 0 &&
           !names_have(invocation->syntax->own, invocation->operands[0].word.text);
}

enum match invocation_matches(const struct invocation *invocation, const char *wanted)
{
    if (!*wanted)
        return MATCH_YES;
    cleanup_strv struct strv texts = { 0 };
    strv_split(&texts, wanted, ' ');
    cleanup_free struct word *words = xcalloc(texts.count, sizeof *words);
    for (size_t i = 0; i < texts.count; i++)
        words[i].text = texts.items[i];
    cleanup_invocation struct invocation rule = { 0 };
    begin(&rule, invocation->program);
    parse_words(&(struct parser){ .out = &rule, .rest = { words, texts.count }, .is_rule = true });

    if (compare(&(struct comparison){ invocation, &rule, false }))
        return MATCH_YES;
    bool maybe = compare(&(struct comparison){ invocation, &rule, true });
    return maybe || may_be_alias(invocation) ? MATCH_MAYBE : MATCH_NO;
}
