/* Reads paths, path patterns, and the patterns for commands and tools. */
#include "base/path.h"
#include "base/text.h"
#include "policy/glob.h"
#include "policy/read.h"

enum { MAX_COMMAND_WORDS = 32 };

static int never_matches(struct reader *reader, const char *text, const char *why)
{
    return error_set(reader->err, 0, "'%.200s' can never match: %s", text, why);
}

static bool starts_at_home(const char *text)
{
    return streq(text, "~") || starts_with(text, "~/");
}

static const char *start_problem(const char *text)
{
    if (*text == '~' && !starts_at_home(text) && strchr(text, '/'))
        return "only '~/' is expanded";
    if (*text == '$' && strchr(text, '/'))
        return "variables are not expanded; write '~/' for the home";
    return NULL;
}

char *read_plain_path(struct reader *reader, const json_t *value)
{
    const char *text = read_text(reader, value, "a path");
    if (!text)
        return NULL;
    const char *problem = start_problem(text);
    if (problem || (strchr(text, '*') && !reader->internal)) {
        never_matches(reader, text, problem ? problem : "a plain path is needed; name the folder");
        return NULL;
    }
    const struct policy *policy = reader->policy;
    if (starts_at_home(text))
        return path_clean(policy->home_dir, text + 1 + strspn(text + 1, "/"));
    return path_clean(reader->base_dir ? reader->base_dir : policy->workspace_dir, text);
}

int read_path(struct reader *reader, struct policy_rule *rule)
{
    char *path = read_plain_path(reader, rule->json);
    if (!path)
        return -1;
    rule_set_text(rule, path);
    return 0;
}

/* Pasted text may carry these, and they look like a space or like nothing. */
static const char *odd_space(const char *text)
{
    bool found = strstr(text, "\u00a0") || strstr(text, "\u200b") || strstr(text, "\ufeff");
    return found ? "it holds a no-break or invisible space; type it again" : NULL;
}

static const char *wildcard_problem(const char *text)
{
    const char *problem = odd_space(text);
    return problem ? problem : glob_problem(text);
}

static const char *pattern_problem(const char *text)
{
    if (*text == '!')
        return "there is no '!'; workspace.unprotect and files.unhide lift built-in rules";
    if (*text == ' ' || (ends_with(text, " ") && !ends_with(text, "\\ ")))
        return "it starts or ends with a space";
    if (strstr(text, "//"))
        return "it holds '//'; one '/' starts an absolute path";
    if (streq(text, "..") || starts_with(text, "../") || strstr(text, "/../") ||
        ends_with(text, "/.."))
        return "it holds '..'; write an absolute path";
    const char *problem = start_problem(text);
    return problem ? problem : wildcard_problem(text);
}

int read_pattern(struct reader *reader, struct policy_rule *rule)
{
    const char *text = read_text(reader, rule->json, "a path pattern");
    if (!text)
        return -1;
    const char *problem = pattern_problem(text);
    if (problem)
        return never_matches(reader, text, problem);
    cleanup_free char *name = xstrndup(text, strlen(text) - ends_with(text, "/"));
    bool at_home = starts_at_home(text);
    if (*name && !strchr(name, '/') && !at_home && !streq(name, ".")) {
        rule->value = take_ptr(&name);
        return 0;
    }
    cleanup_free char *base =
        glob_quote(at_home ? reader->policy->home_dir : reader->policy->workspace_dir);
    cleanup_free char *whole = path_clean(base, at_home ? text + 1 + (text[1] == '/') : text);
    rule->value = streq(whole, "/") ? xstrdup("/**") : take_ptr(&whole);
    return 0;
}

/* Words are separated by spaces. Quotes keep a space within a word. */
static const char *split_words(const char *text, struct strv *words)
{
    for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
        cleanup_buf struct buf word = BUF_INIT(POLICY_MAX_TEXT);
        int quote = 0;
        for (; *text && (quote || *text != ' '); text++) {
            if (!quote && strchr("|;&`<>", *text))
                return "a rule names one command, not shell syntax";
            if (quote ? *text == quote : *text == '"' || *text == '\'')
                quote ^= (unsigned char)*text;
            else
                buf_put_u8(&word, (uint8_t)*text);
        }
        if (quote)
            return "a quote is not closed";
        strv_push(words, buf_take_text(&word));
    }
    return NULL;
}

static const char *command_problem(const struct strv *words)
{
    if (words->count == 0 || !*words->items[0] || *words->items[0] == '-' ||
        strchr(words->items[0], '='))
        return "it must start with a program";
    if (words->count > MAX_COMMAND_WORDS)
        return "it has more than 32 words";
    for (size_t i = 0; i < words->count; i++)
        if (strpbrk(words->items[i], i == 0 ? "*()" : "*"))
            return "a rule is plain words such as 'git push', and covers whatever follows them";
    return strchr(words->items[0], '/') ? "name the program without its folder" : NULL;
}

int read_command(struct reader *reader, struct policy_rule *rule)
{
    const char *text = read_text(reader, rule->json, "a command such as \"git push\"");
    if (!text)
        return -1;
    const char *problem = odd_space(text);
    problem = problem ? problem : split_words(text, &rule->words);
    problem = problem ? problem : command_problem(&rule->words);
    return problem ? never_matches(reader, text, problem) : 0;
}

int read_tool(struct reader *reader, struct policy_rule *rule)
{
    const char *text = read_text(reader, rule->json, "\"SERVER/TOOL\"");
    if (!text)
        return -1;
    if (!strpbrk(text, "/*") || *text == '/' || ends_with(text, "/"))
        return never_matches(reader, text, "write 'SERVER/TOOL', or 'SERVER/*' for all its tools");
    const char *problem = wildcard_problem(text);
    return problem ? never_matches(reader, text, problem) : 0;
}
