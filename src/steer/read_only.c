/* The commands that only read. docs/steering.md repeats the tables. */
#include "steer/builtin.h"

#include "base/text.h"

#define ANY SIZE_MAX

static const struct {
    const char *programs, *subcommands;
    const char *unless; /* options with which it writes, separated by commas */
    size_t most_operands;
} readers[] = {
    { "[ base64 basename cat cksum cmp column comm cut date df diff dircolors dirname du echo "
      "egrep expr false fgrep fold getconf getopt grep head hexdump id jq locale ls lsb_release "
      "md5sum nl "
      "nproc od paste pgrep printenv printf ps pwd readlink realpath rev rg seq sha1sum sha256sum "
      "sha512sum sleep stat strings tac tail test tput tr true tty uname wc which whoami",
      .most_operands = ANY },
    { "env nice stdbuf timeout xargs", .most_operands = ANY },
    { "file", NULL, "-C,--compile", ANY },
    { "find", NULL, "-delete,-fls,-fprint,-fprint0,-fprintf", ANY },
    { "sort", NULL, "-o", ANY },
    { "tree", NULL, "-o,-R", ANY },
    { "uniq", .most_operands = 1 },
    { "git",
      "blame cat-file check-ignore describe diff for-each-ref grep log ls-files ls-tree merge-base "
      "rev-list rev-parse shortlog show show-ref status version",
      "--output", ANY },
    { "git", "branch remote tag", "--set-upstream-to,--unset-upstream,--edit-description", 1 },
};

static const char *operand(const struct invocation *invocation, size_t index)
{
    bool is_known =
        index < invocation->operand_count && invocation->operands[index].word.kind == WORD_KNOWN;
    return is_known ? invocation->operands[index].word.text : "";
}

static bool has_only_options(const struct invocation *invocation, const char *options)
{
    for (size_t i = 0; i < invocation->option_count; i++)
        if (!names_have(options, invocation->options[i].name))
            return false;
    return invocation->unknown_count == 0;
}

static bool has_any_option(const struct invocation *invocation, const char *subcommand,
                           const char *options)
{
    for (char option[OPTION_NAME_SIZE]; names_next(&options, option, sizeof option);) {
        cleanup_free char *words = subcommand ? xasprintf("%s %s", subcommand, option) : NULL;
        if (invocation_matches(invocation, words ? words : option) != MATCH_NO)
            return true;
    }
    return false;
}

/* What follows the next slash that is not quoted, or "?" if there is none. */
static const char *after_slash(const char *text)
{
    for (; *text && *text != '/'; text++)
        text += text[0] == '\\' && text[1];
    return *text ? text + 1 : "?";
}

/* One command that prints, deletes or replaces; sed's "w" would write a file. */
static bool sed_only_reads(const struct invocation *sed)
{
    const char *script = operand(sed, 0);
    script = script[0] == '/' ? after_slash(script + 1) : script + strspn(script, "0123456789,$");
    if (!has_only_options(sed, "-n -E -r"))
        return false;
    if (!starts_with(script, "s/"))
        return names_have("p d q", script);
    const char *flags = after_slash(after_slash(script + 2));
    return flags[strspn(flags, "gip")] == '\0';
}

static bool awk_only_reads(const struct invocation *awk)
{
    return has_only_options(awk, "-F") && operand(awk, 0)[0] && !strpbrk(operand(awk, 0), ">@");
}

/* `git config` takes options only before its first operand. */
static bool git_config_only_reads(struct words args)
{
    while (words_text(args, 0) && !streq(args.at->text, "config"))
        args = words_after(args, 1);
    for (size_t i = 1; words_text(args, i) && args.at[i].text[0] == '-'; i++)
        if (names_have("--get --get-all --get-regexp --list -l", args.at[i].text))
            return true;
    return false;
}

static bool git_only_lists(const struct invocation *git, struct words args)
{
    const char *subcommand = operand(git, 0);
    if (streq(subcommand, "config"))
        return git_config_only_reads(args);
    const char *verb = streq(subcommand, "remote") ? "get-url" : "list";
    return names_have("remote stash worktree", subcommand) && streq(operand(git, 1), verb) &&
           !has_any_option(git, subcommand, "--output");
}

bool builtin_is_read_only(const char *program, struct words args)
{
    if (args.count == 1 && words_text(args, 0) && streq(args.at->text, "--version"))
        return true;
    cleanup_invocation struct invocation invocation = { 0 };
    invocation_parse(&invocation, program, NULL, args);
    if (streq(program, "sed"))
        return sed_only_reads(&invocation);
    if (streq(program, "awk"))
        return awk_only_reads(&invocation);
    if (streq(program, "git") && git_only_lists(&invocation, args))
        return true;
    const char *subcommand = operand(&invocation, 0);
    for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
        if (!names_have(readers[i].programs, program) ||
            (readers[i].subcommands && !names_have(readers[i].subcommands, subcommand)))
            continue;
        size_t operands = invocation.splits ? ANY : invocation.operand_count;
        return operands <= readers[i].most_operands &&
               !has_any_option(&invocation, readers[i].subcommands ? subcommand : NULL,
                               readers[i].unless);
    }
    return false;
}
