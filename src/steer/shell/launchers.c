/* Finds the command that another command is told to run. */
#include "steer/shell/launchers.h"

#include "base/strv.h"
#include "base/text.h"
#include "steer/programs.h"

#define UNKNOWN_OPTION "a launcher has an option that riegel does not know"
#define UNKNOWN_TEXT "a shell gets its commands only when it runs"

/* A program that runs the rest of its arguments. Any option not listed here is a doubt. */
static const struct launcher {
    const char *programs;
    const char *switches, *valued;
    const char *moves, *stops; /* options that change the folder; with which nothing runs */
    size_t operands;           /* before the command */
    bool takes_assignments, runs_builtins;
} launchers[] = {
    { "env", "- -i -0 -v --ignore-environment --null", "-u -C --unset --chdir", "-C --chdir",
      .takes_assignments = true },
    { "command", "-p", .stops = "-v -V", .runs_builtins = true },
    { "builtin", .runs_builtins = true },
    { "exec", "-c -l", .valued = "-a" },
    { .programs = "nohup busybox toybox" },
    { "nice", "-0 -1 -2 -3 -4 -5 -6 -7 -8 -9", .valued = "-n --adjustment" },
    { "ionice", "-t --ignore", "-c -n --class --classdata", .stops = "-p" },
    { "setsid", .switches = "-c -f -w --ctty --fork --wait" },
    { "stdbuf", .valued = "-i -o -e --input --output --error" },
    { "time", "-p -v -a -q --portability --verbose", .valued = "-f -o --format --output" },
    { "timeout", "-v --foreground --preserve-status --verbose", "-k -s --kill-after --signal",
      .operands = 1 },
    { "taskset", "-a -c --cpu-list", .stops = "-p", .operands = 1 },
    { "chrt", "-b -f -i -o -r", .stops = "-p -m", .operands = 1 },
    { "flock", "-s -x -n -o -F --nonblock --shared", "-w -E --timeout", .operands = 1 },
    { "sudo doas", "-E -H -n -S -k -b", "-u -g -p -D --user", "-D", "-l -v",
      .takes_assignments = true },
    { "xargs", "-0 -r -t -p -x --null --no-run-if-empty --verbose",
      .valued = "-I -n -P -L -s -d -a -E --max-args --max-procs --delimiter --arg-file" },
};

struct launch {
    const struct launcher *launcher;
    const struct launch_sink *sink;
    struct words rest;
    const char *placeholder; /* of xargs -I */
};

static bool give_up(const struct launch_sink *sink, const char *why)
{
    sink->doubt(sink->context, why);
    return false;
}

/* Each returns whether to read on. */
static bool read_option(struct launch *launch, const char *name, const char *joined)
{
    const struct launcher *launcher = launch->launcher;
    if (names_have(launcher->stops, name) || names_have("--help --version", name))
        return false;
    if (names_have(launcher->moves, name))
        launch->sink->moved(launch->sink->context);
    if (!names_have(launcher->valued, name))
        return names_have(launcher->switches, name) || give_up(launch->sink, UNKNOWN_OPTION);
    if (!joined && launch->rest.count > 0) {
        joined = words_text(launch->rest, 0);
        if (!joined && (launch->rest.at[0].kind != WORD_ONE || streq(name, "-I")))
            return give_up(launch->sink, UNKNOWN_OPTION);
        launch->rest = words_after(launch->rest, 1);
    }
    if (streq(name, "-I"))
        launch->placeholder = joined;
    return true;
}

static bool read_option_word(struct launch *launch, const char *word)
{
    if (word[1] == '-' || !word[1]) {
        size_t length = strcspn(word, "=");
        cleanup_free char *name = xstrndup(word, length);
        return read_option(launch, name, word[length] ? word + length + 1 : NULL);
    }
    for (word++; *word; word++) {
        const char name[] = { '-', *word, '\0' };
        if (names_have(launch->launcher->valued, name))
            return read_option(launch, name, word[1] ? word + 1 : NULL);
        if (!read_option(launch, name, NULL))
            return false;
    }
    return true;
}

static bool read_options(struct launch *launch)
{
    for (const char *word; (word = words_text(launch->rest, 0)) && word[0] == '-';) {
        launch->rest = words_after(launch->rest, 1);
        if (streq(word, "--"))
            break;
        if (!read_option_word(launch, word))
            return false;
    }
    return true;
}

/* Passes the command on with `value` in place of each word that holds the placeholder, or, without
 * a placeholder, added at the end. */
static void pass_filled(const struct launch_sink *sink, struct words words, const char *placeholder,
                        struct word value)
{
    cleanup_free struct word *filled = xcalloc(words.count + 1, sizeof *filled);
    for (size_t i = 0; i < words.count; i++) {
        filled[i] = words.at[i];
        if (placeholder && strstr(filled[i].text, placeholder))
            filled[i] = streq(filled[i].text, placeholder) ? value : (struct word){ WORD_ONE, "" };
    }
    filled[words.count] = value;
    if (words.count > 0)
        sink->command(sink->context, (struct words){ filled, words.count + !placeholder }, false);
}

static void follow_listed(const struct launcher *launcher, struct words args,
                          const struct launch_sink *sink)
{
    struct launch launch = { launcher, sink, args, NULL };
    if (!read_options(&launch))
        return;
    if (launcher->operands > 0 && launch.rest.count > 0 && !words_text(launch.rest, 0)) {
        give_up(sink, UNKNOWN_OPTION);
        return;
    }
    struct words rest = words_after(launch.rest, launcher->operands);
    while (launcher->takes_assignments && rest.count > 0 && rest.at->kind != WORD_MANY &&
           strchr(rest.at->text, '='))
        rest = words_after(rest, 1);
    if (streq(launcher->programs, "xargs"))
        pass_filled(sink, rest, launch.placeholder,
                    (struct word){ launch.placeholder ? WORD_ONE : WORD_MANY, "" });
    else if (rest.count > 0 && rest.at->text[0] == '-')
        give_up(sink, UNKNOWN_OPTION);
    else if (rest.count > 0)
        sink->command(sink->context, rest, launcher->runs_builtins);
}

static void pass_text(const struct launch_sink *sink, struct words words)
{
    cleanup_strv struct strv parts = { 0 };
    for (size_t i = 0; i < words.count; i++) {
        if (!words_text(words, i)) {
            give_up(sink, UNKNOWN_TEXT);
            return;
        }
        strv_add(&parts, words.at[i].text);
    }
    cleanup_free char *text = strv_join(&parts, " ");
    sink->text(sink->context, text);
}

static struct words without_dashes(struct words args)
{
    return words_after(args, words_text(args, 0) && streq(args.at->text, "--"));
}

static void follow_shell(const char *program, struct words args, const struct launch_sink *sink)
{
    bool has_text = false;
    for (const char *word; (word = words_text(args, 0)) && (word[0] == '-' || word[0] == '+');) {
        if (names_have("--version --help -n", word))
            return;
        bool is_long = word[1] == '-';
        has_text |= !is_long && strchr(word, 'c');
        bool valued = is_long ? names_have("--rcfile --init-file", word) : !!strpbrk(word, "oO");
        args = words_after(args, valued ? 2 : 1);
    }
    if (streq(program, "zsh") || streq(program, "fish"))
        give_up(sink, "riegel reads only the syntax of sh and bash");
    if (has_text && args.count > 0)
        pass_text(sink, (struct words){ args.at, 1 });
    else
        give_up(sink, UNKNOWN_TEXT);
}

static void follow_find(struct words args, const struct launch_sink *sink)
{
    /* A found path is never an option; where it lies stays unknown. */
    const struct word found = { WORD_ONE, "." };
    for (size_t i = 0; i < args.count; i++) {
        const char *word = words_text(args, i);
        if (args.at[i].kind == WORD_MANY)
            give_up(sink, "find gets its expression only when it runs");
        if (!word || !names_have("-exec -execdir -ok -okdir", word))
            continue;
        if (ends_with(word, "dir"))
            sink->moved(sink->context);
        size_t start = ++i;
        while (i < args.count && !streq(args.at[i].text, ";") &&
               !(streq(args.at[i].text, "+") && streq(args.at[i - 1].text, "{}")))
            i++;
        pass_filled(sink, (struct words){ args.at + start, i - start }, "{}", found);
    }
}

static bool has_short_option(struct words args, char letter)
{
    for (size_t i = 0; i < args.count; i++)
        if (!words_text(args, i) || (args.at[i].text[0] == '-' && strchr(args.at[i].text, letter)))
            return true;
    return false;
}

static bool runs_unseen_commands(const char *program, struct words args)
{
    if (streq(program, "hash"))
        return has_short_option(args, 'p');
    if (names_have("mapfile readarray compgen complete", program))
        return has_short_option(args, 'C');
    return args.count > 0 &&
           names_have(". source alias enable fc bind chroot gdb ltrace nsenter parallel runuser "
                      "script setarch setpriv strace su unshare valgrind watch",
                      program);
}

void launcher_follow(const char *program, struct words args, const struct launch_sink *sink)
{
    for (size_t i = 0; i < ARRAY_SIZE(launchers); i++)
        if (names_have(launchers[i].programs, program))
            follow_listed(&launchers[i], args, sink);
    if (program_is_shell(program))
        follow_shell(program, args, sink);
    else if (streq(program, "eval"))
        pass_text(sink, without_dashes(args));
    else if (streq(program, "trap") && without_dashes(args).count > 1 && args.at->text[0] != '-')
        pass_text(sink, (struct words){ args.at, 1 });
    else if (streq(program, "trap") && args.count > 2 && streq(args.at->text, "--"))
        pass_text(sink, (struct words){ args.at + 1, 1 });
    else if (streq(program, "find"))
        follow_find(args, sink);
    else if (runs_unseen_commands(program, args))
        give_up(sink, "it runs commands that the text does not show");
}
