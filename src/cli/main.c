/* The riegel program: finds the command and runs it. */
#include "agent/agent.h"
#include "base/path.h"
#include "base/suggest.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/complete.h"
#include "config.h"
#include "run/run.h"

#include <stdio.h>

extern const struct command cmd_run, cmd_runs, cmd_show, cmd_log, cmd_diff, cmd_undo, cmd_apply,
    cmd_discard, cmd_approve, cmd_grant, cmd_stop, cmd_gc, cmd_home, cmd_explain, cmd_policy,
    cmd_shim, cmd_doctor, cmd_report, cmd_why, cmd_ask, cmd_hook, cmd_mcp, cmd_agent, cmd_init,
    cmd_checkup, cmd_verify;
extern const struct command stand_in_open, stand_in_gpg, stand_in_ssh_keygen;

static const struct command *const commands[] = {
    &cmd_run,     &cmd_runs,    &cmd_show,  &cmd_log,    &cmd_diff,    &cmd_undo,   &cmd_apply,
    &cmd_discard, &cmd_approve, &cmd_grant, &cmd_stop,   &cmd_gc,      &cmd_home,   &cmd_explain,
    &cmd_policy,  &cmd_init,    &cmd_shim,  &cmd_doctor, &cmd_checkup, &cmd_verify, &cmd_report,
    &cmd_why,     &cmd_ask,     &cmd_hook,  &cmd_mcp,
};

static void print_overview(FILE *out)
{
    fputs("usage: riegel [OPTIONS] claude|codex|copilot [ARG...]\n"
          "       riegel COMMAND [ARG...]\n\n"
          "Runs a coding agent, or any command, in a cell that the kernel enforces.\n\n"
          "Commands:\n",
          out);
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        fprintf(out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nEvery command has --help; 'riegel run --help' lists the OPTIONS.\n", out);
}

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        if (streq(commands[i]->name, name))
            return commands[i];
    return NULL;
}

static int run_command(const struct command *command, char *const *argv)
{
    struct error err = { 0 };
    cleanup_args struct args args = { 0 };
    int status = args_parse(&args, command, argv, &err);
    if (status == 1) {
        command_print_help(command);
        status = 0;
    } else if (status == 0) {
        status = command->run(&args, &err);
    }
    if (status >= 0 && (fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
        status = error_set(&err, errno, "cannot write the output");
    if (status >= 0)
        return status;
    error_print(&err);
    return command->starts_run ? RUN_EXIT_REFUSED : EXIT_ERROR;
}

/* Inside a cell, riegel also goes by the names of programs that it stands in for. */
static const struct command *find_stand_in(const char *program)
{
    static const struct command *const stand_ins[] = { &stand_in_open, &stand_in_gpg,
                                                       &stand_in_ssh_keygen };
    for (size_t i = 0; i < ARRAY_SIZE(stand_ins); i++)
        if (streq(stand_ins[i]->name, path_base(program)))
            return stand_ins[i];
    return NULL;
}

static int run_stand_in(const struct command *command, char *const *argv)
{
    cleanup_args struct args args = { .command = command };
    for (; *argv; argv++)
        strv_add(&args.rest, *argv);
    struct error err;
    int status = command->run(&args, &err);
    if (status < 0)
        error_print(&err);
    return status < 0 ? EXIT_FINDING : status;
}

static int refuse_unknown(const char *word)
{
    struct suggestion near = { .typed = word };
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        suggest_offer(&near, commands[i]->name);
    suggest_offer(&near, "claude");
    suggest_offer(&near, "codex");
    suggest_offer(&near, "copilot");
    say("unknown command '%s'", word);
    if (near.best)
        say_as("hint", "did you mean '%s'?", near.best);
    else
        say_as("hint", "to run it in a cell: riegel run -- %s", word);
    return EXIT_ERROR;
}

int main(int argc, char **argv)
{
    const struct command *stand_in = argc ? find_stand_in(argv[0]) : NULL;
    if (stand_in)
        return run_stand_in(stand_in, argv + 1);
    if (argc < 2 || streq(argv[1], "--help") || streq(argv[1], "-h") || streq(argv[1], "help")) {
        print_overview(argc < 2 ? stderr : stdout);
        return argc < 2 ? EXIT_ERROR : 0;
    }
    if (streq(argv[1], "--version")) {
        puts("riegel " RIEGEL_VERSION);
        return 0;
    }
    if (streq(argv[1], "--complete"))
        return complete_print(commands, ARRAY_SIZE(commands), &cmd_agent, argv + 2);
    const struct command *command = find_command(argv[1]);
    if (command)
        return run_command(command, argv + 2);
    if (argv[1][0] == '-' || agent_is_name(argv[1]))
        return run_command(&cmd_agent, argv + 1);
    return refuse_unknown(argv[1]);
}
