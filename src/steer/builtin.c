/* The built-in rules about deleting a root, and about git's own steps. */
#include "steer/builtin.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/glob.h"

bool builtin_may_delete(const char *program)
{
    return streq(program, "rm") || streq(program, "find");
}

static bool covers(const char *path, bool is_pattern, const char *root)
{
    return is_pattern ? glob_match_path(path, root, GLOB_PREFIX) : path_within(root, path);
}

static enum match names_root(const struct command_rules *rules, const struct command_line *line,
                             const struct word *word)
{
    if (word->kind >= WORD_ONE)
        return MATCH_MAYBE;
    bool unsure = false;
    cleanup_free char *path =
        word->text[0] ? line->locate(line->context, word->text, &unsure) : NULL;
    bool is_pattern = word->kind == WORD_PATTERN;
    if (path &&
        (covers(path, is_pattern, rules->home) || covers(path, is_pattern, rules->workspace)))
        return MATCH_YES;
    return unsure ? MATCH_MAYBE : MATCH_NO;
}

static enum match stricter(enum match a, enum match b)
{
    return a > b ? a : b;
}

static enum match rm_deletes_root(const struct command_rules *rules,
                                  const struct command_line *line, const struct invocation *rm)
{
    enum match recursive = invocation_matches(rm, "-r");
    /* One word cannot be both the option and the folder. */
    if (recursive == MATCH_NO || (recursive == MATCH_MAYBE && !rm->splits && rm->operand_count < 2))
        return MATCH_NO;
    enum match root = rm->splits ? MATCH_MAYBE : MATCH_NO;
    for (size_t i = 0; i < rm->operand_count && root != MATCH_YES; i++)
        root = stricter(root, names_root(rules, line, &rm->operands[i].word));
    return root < recursive ? root : recursive;
}

/* Only if nothing narrows down what -delete takes. */
static enum match find_expression_deletes_all(struct words expression)
{
    enum match result = MATCH_NO;
    for (size_t i = 0; i < expression.count; i++) {
        const char *word = words_text(expression, i);
        if (!word)
            result = MATCH_MAYBE;
        else if (streq(word, "-delete"))
            return result == MATCH_NO ? MATCH_YES : result;
        else if (streq(word, "-mindepth"))
            i++;
        else if (!names_have("-depth -xdev -mount -print -print0 -true -a -and", word))
            break;
    }
    return result;
}

static enum match find_deletes_root(const struct command_rules *rules,
                                    const struct command_line *line, struct words args)
{
    while (args.count > 0 && names_have("-H -L -P", args.at[0].text))
        args = words_after(args, 1);
    size_t starts = 0;
    while (starts < args.count && strspn(args.at[starts].text, "-(!") == 0)
        starts++;
    enum match deletes = find_expression_deletes_all(words_after(args, starts));
    if (deletes == MATCH_NO)
        return MATCH_NO;
    enum match root = starts ? MATCH_NO : names_root(rules, line, &(struct word){ .text = "." });
    for (size_t i = 0; i < starts; i++)
        root = stricter(root, names_root(rules, line, &args.at[i]));
    return root < deletes ? root : deletes;
}

enum match builtin_deletes_root(const struct command_rules *rules, const struct command_line *line,
                                const struct invocation *invocation, struct words args)
{
    return streq(invocation->program, "rm") ? rm_deletes_root(rules, line, invocation)
                                            : find_deletes_root(rules, line, args);
}

bool builtin_is_git_step(const struct command_line *line, struct words parent)
{
    const char *step = words_text(line->args, 0);
    if (!streq(line->names[0], "git") || !step || parent.count == 0 ||
        !streq(path_base(parent.at->text), "git"))
        return false;
    cleanup_invocation struct invocation git = { 0 };
    invocation_parse(&git, "git", NULL, words_after(parent, 1));
    if (invocation_matches(&git, "worktree add") == MATCH_YES)
        return names_have("reset branch", step);
    return invocation_matches(&git, "stash") == MATCH_YES &&
           names_have("add checkout clean reset", step);
}
