/* riegel ask: from inside a cell, asks the user for a host, a port or a readable path. */
#include "base/door.h"
#include "base/text.h"
#include "cli/options.h"
#include "run/grants.h"

#include <signal.h>
#include <sys/wait.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static volatile sig_atomic_t child;

static void put_cut(struct buf *out, const char *text)
{
    static const char mark[] = " [cut here]";
    cleanup_free char *cut = xasprintf("%.*s%s", (int)(GRANTS_MAX_TEXT - sizeof mark), text, mark);
    buf_put_string(out, strlen(text) < GRANTS_MAX_TEXT ? text : cut);
}

static int write_request(const struct args *args, struct buf *out, struct error *err)
{
    cleanup_grants struct grants grants = { 0 };
    if (options_parse_grants(args, &grants, err) < 0 ||
        grants_pack(grants.items, grants.count, out, err) < 0)
        return -1;
    cleanup_strv struct strv words = { 0 };
    for (size_t i = 0; i < args->rest.count; i++)
        strv_push(&words, text_shell_word(args->rest.items[i]));
    cleanup_free char *command = strv_join(&words, " ");
    const char *reason = args_value(args, "reason");
    put_cut(out, reason ? reason : "");
    put_cut(out, command);
    return 0;
}

/* Returns whether the reply is a yes. */
static bool read_reply(struct cursor body, struct strv *lines)
{
    uint8_t granted;
    cleanup_free char *text = NULL;
    if (!cursor_get_u8(&body, &granted) || !cursor_dup_string(&body, &text))
        return false;
    strv_split(lines, text, '\n');
    while (lines->count && !*lines->items[lines->count - 1])
        strv_remove(lines, lines->count - 1);
    return granted;
}

static void pass_on(int number)
{
    kill(child, number);
}

/* Returns the wait status. As with system(), what the terminal sends is the command's to act on. */
static int run_command(char *const *argv, struct error *err)
{
    pid_t pid = child = fork();
    if (pid < 0)
        return error_set(err, errno, "cannot start '%s'", argv[0]);
    if (pid == 0) {
        execvp(argv[0], argv);
        int cause = errno;
        say("cannot run '%s': %s", argv[0], strerror(cause));
        _exit(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
    }
    signal(SIGINT, SIG_IGN);
    signal(SIGQUIT, SIG_IGN);
    signal(SIGTERM, pass_on);
    signal(SIGHUP, pass_on);
    int status;
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return error_set(err, errno, "cannot wait for '%s'", argv[0]);
    signal(SIGTERM, SIG_DFL);
    signal(SIGHUP, SIG_DFL);
    signal(SIGINT, SIG_DFL);
    return status;
}

/* Waits for the reply, so that the grant is gone before whatever follows this command. */
static void hand_back(int fd)
{
    cleanup_message struct message reply = { 0 };
    cleanup_strv struct strv wanted = { 0 };
    if (channel_send(fd, DOOR_ASK, NULL) < 0 || channel_receive(fd, &reply) <= 0 ||
        !read_reply(reply.body, &wanted) || !wanted.count)
        return;
    cleanup_free char *flags = strv_join(&wanted, " ");
    say("refused while the command ran: %s", flags);
    say_as("hint", "if the command needs that, add it to 'riegel ask'");
}

static int run_ask_command(const struct args *args, struct error *err)
{
    cleanup_buf struct buf request = BUF_INIT(CHANNEL_MAX_BODY);
    struct message reply;
    if (write_request(args, &request, err) < 0)
        return -1;
    cleanup_fd int fd = door_call(DOOR_ASK, &request, &reply, err);
    if (fd < 0)
        return door_exists() ? -1 : error_hint(err, "outside, 'riegel grant' widens a run");
    cleanup_strv struct strv lines = { 0 };
    bool granted = read_reply(reply.body, &lines);
    for (size_t i = 0; i < lines.count; i++)
        say_as(granted || i == 0 ? "riegel" : "hint", "%s", lines.items[i]);
    if (!granted || !args->rest.count)
        return granted ? 0 : EXIT_FINDING;

    signal(SIGCHLD, SIG_DFL);
    int status = run_command(args->rest.items, err);
    hand_back(fd);
    if (status >= 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGINT)
        raise(SIGINT); /* so that a shell's loop ends too */
    return status < 0 ? -1 : WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

const struct command cmd_ask = {
    .name = "ask",
    .synopsis = "GRANT... [--reason TEXT] [-- COMMAND...]",
    .summary = "inside a cell: ask the user for a host, a port or a readable path",
    .about =
        "Waits for the answer, and exits with 0 for a yes and 1 for a no. A yes holds for the\n"
        "rest of the run. With a command, it holds while that command runs in the cell, and\n"
        "the exit status is the command's. What the policy denies or locks cannot be granted.",
    .flags = (const struct flag[]){ GRANT_FLAGS,
                                    { "reason", 0, "TEXT", "tell the user what it is for" },
                                    { 0 } },
    .takes_rest = true,
    .run = run_ask_command,
};
