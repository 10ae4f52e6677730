/* At the end of a run on a terminal, shows what is held and offers to apply it. */
#include "base/text.h"
#include "changes/apply.h"
#include "changes/diff.h"
#include "policy/policy.h"
#include "run/changes.h"

#include <poll.h>
#include <signal.h>
#include <strings.h>
#include <termios.h>

enum { SHOWN_LINES_MAX = 200, SHOWN_BYTES_MAX = 32 * 1024 };

struct showing {
    struct diff_printer printer;
    bool incomplete; /* some content cannot be shown */
};

static void show_entry(void *context, const struct diff_entry *entry)
{
    struct showing *showing = context;
    showing->incomplete = showing->incomplete || entry->note;
    if (ftell(showing->printer.out) <= SHOWN_BYTES_MAX)
        diff_print(&showing->printer, entry);
}

/* Gives NULL, without an error, for what cannot be reviewed here: too much, or still changing. */
static int describe(struct run *run, char **text, struct error *err)
{
    static const struct selection everything;
    cleanup_held struct held *held = held_open(&run->places, err);
    if (!held || held_in_use(held))
        return held ? 0 : -1;
    size_t size = 0;
    struct showing showing = {
        .printer = { .out = open_memstream(text, &size),
                     .colour = text_wants_colour(STDERR_FILENO) },
    };
    if (!showing.printer.out)
        return error_set(err, errno, "cannot show what is held");
    cleanup_diff struct diff diff = { show_entry, &showing, &everything,
                                      .git.places = &run->places };
    int result = diff_held(&diff, &run->places, record_id(run->record), err);
    fclose(showing.printer.out);
    size_t lines = 0;
    for (size_t i = 0; i < size; i++)
        lines += (*text)[i] == '\n';
    if (result < 0 || showing.incomplete || !lines || lines > SHOWN_LINES_MAX ||
        size > SHOWN_BYTES_MAX)
        free(take_ptr(text));
    return result;
}

static void on_interrupt(int number)
{
    (void)number;
}

/* Keys that were meant for the cell, and the terminal's replies to it, are no answer. */
static bool user_agrees(uint64_t timeout_ms)
{
    struct sigaction before;
    struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
    char answer[16] = "";
    sigaction(SIGINT, &(struct sigaction){ .sa_handler = on_interrupt }, &before);
    tcdrain(STDERR_FILENO);
    tcflush(STDIN_FILENO, TCIFLUSH);
    fputs("riegel: apply these held changes to the host? [y/N] ", stderr);
    if (poll(&input, 1, timeout_ms && timeout_ms < INT_MAX ? (int)timeout_ms : -1) <= 0 ||
        read(STDIN_FILENO, answer, sizeof answer - 1) <= 0)
        fputs("\n", stderr);
    tcflush(STDIN_FILENO, TCIFLUSH);
    sigaction(SIGINT, &before, NULL);
    return strcasecmp(answer, "y\n") == 0 || strcasecmp(answer, "yes\n") == 0;
}

int run_changes_offer(struct run *run, struct error *err)
{
    cleanup_free char *shown = NULL;
    cleanup_free char *current = NULL;
    if (!run->on_terminal || run->policy->ask.unattended || tcgetpgrp(STDIN_FILENO) != getpgrp())
        return 0;
    if (describe(run, &shown, err) < 0)
        return -1;
    if (!shown)
        return 0;
    fputs(shown, stderr);
    if (!user_agrees(run->policy->ask.timeout_ms)) {
        say("they stay held");
        return 0;
    }
    cleanup_fd int lock_fd = edit_lock(&run->places, err);
    if (lock_fd < 0 || describe(run, &current, err) < 0)
        return -1;
    if (!current || !streq(shown, current)) {
        error_set(err, 0, "nothing was applied: another run has been at the held files meanwhile");
        return error_hint(err, "look again with 'riegel diff', then 'riegel apply'");
    }
    struct request request = { 0 };
    struct outcome outcome = { .out = stderr };
    if (apply_held(&run->places, record_id(run->record), &request, &outcome, err) < 0)
        return -1;
    outcome_finish(&outcome, &request, "apply", NULL);
    return 0;
}
