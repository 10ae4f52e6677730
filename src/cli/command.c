/* Parses a command line by a command's table of flags. */
#include "cli/command.h"

#include "base/text.h"

#include <stdio.h>

static const struct flag *find_in(const struct flag *flags, const char *word)
{
    size_t length = strcspn(word, "=");
    for (const struct flag *flag = flags; flag && flag->name; flag++) {
        bool matches = starts_with(word, "--")
                           ? length == strlen(flag->name) + 2 && starts_with(word + 2, flag->name)
                           : word[0] == '-' && flag->letter && word[1] == flag->letter &&
                                 (flag->value || !word[2]);
        if (matches)
            return flag;
    }
    return NULL;
}

const struct flag *command_find_flag(const struct command *command, const char *word)
{
    const struct flag *flag = find_in(command->flags, word);
    return flag ? flag : find_in(command->shared_flags, word);
}

/* Returns how many words the flag used. */
static int parse_flag(struct args *args, char *const *argv, struct error *err)
{
    const char *word = argv[0];
    const struct flag *flag = command_find_flag(args->command, word);
    if (!flag)
        return error_set(err, 0, "unknown option '%s'", word);
    const char *equals = strchr(word, '=');
    const char *joined = word[1] == '-' ? (equals ? equals + 1 : NULL) : word[2] ? word + 2 : NULL;
    if (joined && !flag->value)
        return error_set(err, 0, "--%s takes no value", flag->name);
    bool takes_next = flag->value && !joined;
    if (takes_next && !argv[1])
        return error_set(err, 0, "--%s needs a value: %s", flag->name, flag->value);
    *ARRAY_PUSH(args->flags, args->flag_count) =
        (struct given_flag){ flag, takes_next ? argv[1] : joined };
    return takes_next ? 2 : 1;
}

static int parse(struct args *args, char *const *argv, struct error *err)
{
    const struct command *command = args->command;
    while (*argv && !streq(*argv, "--")) {
        bool is_flag = (*argv)[0] == '-' && (*argv)[1];
        if (streq(*argv, "--help") || streq(*argv, "-h"))
            return 1;
        if (!is_flag && command->word_ends_flags)
            break;
        int used = is_flag ? parse_flag(args, argv, err) : 1;
        if (used < 0)
            return -1;
        if (!is_flag)
            strv_add(&args->words, *argv);
        argv += used;
    }
    argv += *argv && streq(*argv, "--");
    for (; *argv; argv++)
        strv_add(command->takes_rest ? &args->rest : &args->words, *argv);
    if (args->words.count > command->max_words)
        return error_set(err, 0, "unexpected '%s'", args->words.items[command->max_words]);
    return 0;
}

int args_parse(struct args *args, const struct command *command, char *const *argv,
               struct error *err)
{
    *args = (struct args){ .command = command };
    int result = parse(args, argv, err);
    return result < 0
               ? error_hint(err, "see 'riegel %s --help'", *command->name ? command->name : "run")
               : result;
}

void args_free(struct args *args)
{
    free(args->flags);
    strv_free(&args->words);
    strv_free(&args->rest);
}

static const struct given_flag *last_given(const struct args *args, const char *name)
{
    for (size_t i = args->flag_count; i-- > 0;)
        if (streq(args->flags[i].flag->name, name))
            return &args->flags[i];
    return NULL;
}

bool args_has(const struct args *args, const char *name)
{
    return last_given(args, name) != NULL;
}

const char *args_value(const struct args *args, const char *name)
{
    const struct given_flag *given = last_given(args, name);
    return given ? given->value : NULL;
}

void command_print_flags(const struct flag *flags)
{
    for (const struct flag *flag = flags; flag && flag->name; flag++) {
        const char letter[] = { '-', flag->letter, ',', '\0' };
        cleanup_free char *spelling = xasprintf("%3s --%s %s", flag->letter ? letter : "",
                                                flag->name, flag->value ? flag->value : "");
        printf("  %-26s %s\n", spelling, flag->help);
    }
}

void command_print_help(const struct command *command)
{
    cleanup_strv struct strv forms = { 0 };
    strv_split(&forms, command->synopsis, '\n');
    for (size_t i = 0; i < forms.count; i++)
        printf("%-6s riegel %s%s%s\n", i ? "" : "usage:", command->name, *command->name ? " " : "",
               forms.items[i]);
    printf("\n%s\n", command->about ? command->about : command->summary);
    if (command->flags || command->shared_flags)
        printf("\nOptions:\n");
    command_print_flags(command->flags);
    command_print_flags(command->shared_flags);
}
