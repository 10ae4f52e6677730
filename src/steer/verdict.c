/* Judges one command line by the rules. */
#include "steer/verdict.h"

#include "base/text.h"
#include "steer/builtin.h"

enum { MAX_DISGUISES = 4 };

#define BUILT_IN(decision, name) \
    { \
        decision, false, "", "", "built-in: " name, "" \
    }

const struct command_rule rule_delete = BUILT_IN(POLICY_DENY, "recursive delete");
const struct command_rule rule_read_only = BUILT_IN(POLICY_ALLOW, "read-only command");
const struct command_rule rule_exempt = BUILT_IN(POLICY_ALLOW, "exempt from commands.otherwise");
const struct command_rule rule_git_step = BUILT_IN(POLICY_ALLOW, "step of a git command");

/* The deny and ask rules that match. */
struct findings {
    const struct command_rule *deny, *ask, *firm_ask, *doubt;
};

/* An answer about "git push" should not stand for one about "git push --force". */
static void keep_narrowest(const struct command_rule **kept, const struct command_rule *rule)
{
    if (!*kept || strlen(rule->rest) > strlen((*kept)->rest))
        *kept = rule;
}

static void note(struct findings *found, const struct command_rule *rule, enum match match)
{
    if (match == MATCH_MAYBE && (!found->doubt || rule->decision > found->doubt->decision))
        found->doubt = rule;
    if (match != MATCH_YES)
        return;
    keep_narrowest(rule->decision == POLICY_DENY ? &found->deny : &found->ask, rule);
    if (rule->decision == POLICY_ASK && !rule->only_tightens)
        keep_narrowest(&found->firm_ask, rule);
}

static void find_rules(const struct command_rules *rules, const struct command_line *line,
                       const char *name, const char *subcommand, struct words args,
                       struct findings *found)
{
    cleanup_invocation struct invocation invocation = { 0 };
    if (builtin_may_delete(name)) {
        invocation_parse(&invocation, name, subcommand, args);
        note(found, &rule_delete, builtin_deletes_root(rules, line, &invocation, args));
    }
    for (size_t i = 0; i < rules->count; i++) {
        const struct command_rule *rule = &rules->items[i];
        if (rule->decision == POLICY_ALLOW || !program_is(name, rule->program))
            continue;
        if (!invocation.program)
            invocation_parse(&invocation, name, subcommand, args);
        note(found, rule, invocation_matches(&invocation, rule->rest));
    }
}

static struct findings find_all(const struct command_rules *rules, const struct command_line *line)
{
    struct findings found = { 0 };
    for (size_t i = 0; i < COMMAND_NAMES && line->names[i]; i++) {
        const char *name = line->names[i];
        const char *subcommand = NULL;
        struct words args = line->args;
        if (i > 0 && streq(name, line->names[0]))
            continue;
        size_t disguises = 0;
        do
            find_rules(rules, line, name, subcommand, args, &found);
        while (disguises++ < MAX_DISGUISES && program_unwrap(&name, &subcommand, &args));
    }
    return found;
}

static bool is_prefix(const char *rest, struct words args)
{
    for (size_t i = 0; *rest; i++) {
        size_t length = strcspn(rest, " ");
        const char *word = words_text(args, i);
        if (!word || strncmp(word, rest, length) != 0 || word[length])
            return false;
        rest += length + (rest[length] == ' ');
    }
    return true;
}

/* What decides if no deny or ask rule matches. */
static const struct command_rule *find_fallback(const struct command_rules *rules,
                                                const struct command_line *line)
{
    for (size_t i = 0; i < rules->count; i++) {
        const struct command_rule *rule = &rules->items[i];
        if (rule->decision == POLICY_ALLOW && program_is(line->names[0], rule->program) &&
            is_prefix(rule->rest, line->args))
            return rule;
    }
    if (rules->otherwise.decision == POLICY_ALLOW)
        return &rules->otherwise;
    if (line->exempt || (line->installed && program_is_shell(line->names[0])))
        return &rule_exempt;
    if (rules->otherwise.decision == POLICY_ASK && line->installed &&
        builtin_is_read_only(line->names[0], line->args))
        return &rule_read_only;
    return &rules->otherwise;
}

struct command_verdict command_judge(const struct command_rules *rules,
                                     const struct command_line *line)
{
    struct findings found = find_all(rules, line);
    const struct command_rule *rule = found.deny;
    if (!rule) {
        const struct command_rule *fallback = find_fallback(rules, line);
        rule = fallback->decision == POLICY_DENY ? found.firm_ask : found.ask;
        rule = rule ? rule : fallback;
    }
    bool doubtful = found.doubt && found.doubt->decision > rule->decision;
    return (struct command_verdict){ rule->decision, rule, doubtful ? found.doubt : NULL };
}

char *command_subject(const struct command_line *line)
{
    cleanup_invocation struct invocation invocation = { 0 };
    invocation_parse(&invocation, line->names[0], NULL, line->args);
    if (!invocation.syntax->programs || (invocation.syntax->flags & SYNTAX_NO_SUBCOMMANDS) ||
        invocation.operand_count == 0)
        return xstrdup(line->names[0]);
    return xasprintf("%s %.100s", line->names[0], invocation.operands[0].word.text);
}

static char *without_query(const char *word)
{
    const char *host = strstr(word, "://");
    if (!host) {
        const char *query = strchr(word, '?');
        return query && strchr(query, '=') ? xstrndup(word, (size_t)(query - word)) : xstrdup(word);
    }
    host += strlen("://");
    const char *at = memrchr(host, '@', strcspn(host, "/?#"));
    const char *rest = at ? at + 1 : host;
    return xasprintf("%.*s%.*s", (int)(host - word), word, (int)strcspn(rest, "?#"), rest);
}

char *command_describe(const struct command_line *line, size_t limit, bool without_queries)
{
    cleanup_buf struct buf out = BUF_INIT(SIZE_MAX / 2);
    buf_put_text(&out, line->names[0]);
    for (size_t i = 0; i < line->args.count; i++) {
        const struct word *word = &line->args.at[i];
        cleanup_free char *text = without_queries ? without_query(word->text) : xstrdup(word->text);
        cleanup_free char *quoted = word->kind == WORD_KNOWN ? text_shell_word(text) : NULL;
        buf_printf(&out, " %s%s", quoted ? quoted : text, word->kind >= WORD_ONE ? "$?" : "");
    }
    /* Both ends matter: git's subcommand may follow a long row of options. */
    const char *text = buf_text(&out);
    cleanup_free char *brief = out.length <= limit ? xstrdup(text)
                                                   : xasprintf("%.*s [...] %s", (int)limit / 2,
                                                               text, text + out.length - limit / 2);
    return text_escape(brief);
}

char *command_refusal(const char *command, const struct command_rule *rule, const char *why)
{
    if (rule == &rule_delete)
        return xasprintf("denied: %s: a recursive delete of /, the home or the workspace is never "
                         "allowed; name what should go (%s)",
                         command, rule->name);
    if (why)
        return xasprintf("denied: %s: it needs the user's consent, and %s (%s)", command, why,
                         rule->name);
    return xasprintf("denied: %s: the user's policy forbids it; do not work around this, tell the "
                     "user if it is needed (%s)",
                     command, rule->name);
}
