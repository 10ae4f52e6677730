/* Shows the oldest open question on the user's terminal, and reads the answer.
 *
 * Only keys that are typed while the question is visible count. So it first waits until the
 * terminal has worked through all that the cell wrote, and then until the keyboard is at rest. */
#include "run/ask_state.h"

#include "base/clock.h"
#include "base/random.h"
#include "base/text.h"
#include "run/terminal.h"
#include "run/watch.h"
#include "steer/ask/keys.h"

#include <stdio.h>

#define CLEAR "\033[H\033[2J"

enum { FENCE_POSTS = 3, FENCE_MS = 2000, REST_MS = 400, RETRY_MS = 500 };

enum phase {
    AWAY,    /* the terminal is the cell's, or another program's */
    FENCING, /* waits for the terminal to report cursor positions that the cell cannot guess */
    RESTING,
    SHOWN,
};

struct run_prompt {
    enum phase phase;
    struct event *timer;
    struct keys keys;
    char posts[FENCE_POSTS][24]; /* the reports that are due */
    size_t posts_passed;
    char id[QUESTION_ID_LENGTH + 1]; /* of the question that is shown, or was last announced */
    size_t waiting;
};

static size_t count_waiting(const struct run *run)
{
    size_t count = 0;
    while (ask_open_question(run, count + 1))
        count++;
    return count;
}

static void show(struct run *run, const char *text)
{
    cleanup_buf struct buf out = BUF_INIT(SIZE_MAX);
    buf_put_text(&out, text);
    run_terminal_show(run, &out);
}

static void draw(struct run *run)
{
    struct run_prompt *prompt = run->asks->prompt;
    struct winsize size = run_terminal_size(run);
    prompt->waiting = count_waiting(run);
    const struct question_layout layout = { size.ws_col, size.ws_row, prompt->waiting,
                                            text_wants_colour(STDERR_FILENO) };
    cleanup_buf struct buf out = BUF_INIT(SIZE_MAX);
    buf_put_text(&out, CLEAR);
    question_draw(ask_open_question(run, 0), &layout, &out);
    buf_put_text(&out, prompt->keys.line);
    run_terminal_show(run, &out);
}

static void rest(struct run *run, const char *notice)
{
    struct run_prompt *prompt = run->asks->prompt;
    if (notice) {
        cleanup_free char *text = xasprintf(CLEAR " riegel: %s", notice);
        show(run, text);
    }
    prompt->phase = RESTING;
    watch_for(prompt->timer, REST_MS);
}

static void set_fence(struct run *run)
{
    struct run_prompt *prompt = run->asks->prompt;
    struct winsize size = run_terminal_size(run);
    cleanup_buf struct buf out = BUF_INIT(SIZE_MAX);
    for (size_t i = 0; i < FENCE_POSTS; i++) {
        unsigned chance[2];
        random_bytes(chance, sizeof chance);
        unsigned row = 1 + chance[0] % size.ws_row;
        unsigned column = 1 + chance[1] % size.ws_col;
        snprintf(prompt->posts[i], sizeof prompt->posts[i], "\033[%u;%uR", row, column);
        buf_printf(&out, "\033[%u;%uH\033[6n", row, column);
    }
    buf_put_text(&out, CLEAR " riegel: one moment, a question follows");
    run_terminal_show(run, &out);
    prompt->posts_passed = 0;
    prompt->phase = FENCING;
    watch_for(prompt->timer, FENCE_MS); /* not all that poses as a terminal replies */
}

static void end_fence(struct run *run)
{
    rest(run, NULL);
    prompt_update(run);
}

/* The cell may be waiting for a reply that it provoked. */
static void on_reply(struct run *run)
{
    struct run_prompt *prompt = run->asks->prompt;
    const struct keys *keys = &prompt->keys;
    size_t *passed = &prompt->posts_passed;
    if (*passed < FENCE_POSTS && streq(keys->sequence, prompt->posts[*passed])) {
        ++*passed;
        return;
    }
    if (prompt->phase == FENCING && ends_with(keys->sequence, "R"))
        *passed = 0;
    run_terminal_type(run, cursor_of(keys->sequence, keys->sequence_length));
}

static void take_line(struct run *run, const char *line)
{
    struct run_prompt *prompt = run->asks->prompt;
    enum ask_choice choice = question_choice_of(ask_open_question(run, 0), line);
    char id[sizeof prompt->id];
    text_copy(id, sizeof id, prompt->id);
    struct error err;
    if (choice == ASK_CHOICES)
        rest(run, "that was no answer; type one letter, then Enter");
    else if (ask_choose(run, id, choice, &err) < 0)
        error_print(&err);
}

/* What the user did in one chunk of input. */
struct gesture {
    bool moved, edited, entered, cancelled;
    char line[KEYS_MAX_LINE + 1];
};

static void read_gesture(struct run *run, struct cursor typed, struct gesture *gesture)
{
    struct keys *keys = &run->asks->prompt->keys;
    int64_t now_ms = clock_now_ms();
    for (uint8_t byte; cursor_get_u8(&typed, &byte);) {
        enum key_event event = keys_read(keys, byte, now_ms);
        if (event == KEY_REPLY)
            on_reply(run);
        /* Text that goes on after its line is a paste that the terminal has not marked. */
        if (event == KEY_ENTER || (event == KEY_EDIT && gesture->entered))
            text_copy(gesture->line, sizeof gesture->line, gesture->entered ? "" : keys->line);
        gesture->moved |= event != KEY_REPLY && event != KEY_NOTHING;
        gesture->edited |= event == KEY_EDIT;
        gesture->entered |= event == KEY_ENTER;
        gesture->cancelled |= event == KEY_CANCEL;
    }
}

static void on_keys(struct run *run, struct cursor typed)
{
    struct run_prompt *prompt = run->asks->prompt;
    struct gesture gesture = { 0 };
    read_gesture(run, typed, &gesture);
    if (prompt->phase == FENCING && prompt->posts_passed == FENCE_POSTS) {
        end_fence(run);
    } else if (prompt->phase == RESTING && gesture.moved) {
        rest(run, NULL);
    } else if (prompt->phase == SHOWN && gesture.cancelled) {
        ask_deny_all(run, "the user dismissed the question");
    } else if (prompt->phase == SHOWN && gesture.entered) {
        take_line(run, gesture.line);
    } else if (prompt->phase == SHOWN && gesture.edited) {
        cleanup_free char *text = xasprintf("\r > %s\033[K", prompt->keys.line);
        show(run, text);
    }
}

static void on_resized(struct run *run)
{
    if (run->asks->prompt->phase == SHOWN)
        draw(run);
}

static void on_evicted(struct run *run)
{
    run->asks->prompt->phase = AWAY;
    watch_for(run->asks->prompt->timer, RETRY_MS);
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct run *run = context;
    struct run_prompt *prompt = run->asks->prompt;
    if (prompt->phase == FENCING) {
        end_fence(run);
    } else if (prompt->phase == RESTING) {
        prompt->phase = SHOWN;
        prompt->keys.line[0] = '\0';
        text_copy(prompt->id, sizeof prompt->id, ask_open_question(run, 0)->id);
        draw(run);
    } else {
        prompt_update(run);
    }
}

/* No signal tells a job that it has come to the foreground, so this is tried again and again. */
static void take_terminal(struct run *run, const struct question *question)
{
    static const struct terminal_guest guest = { on_keys, on_resized, on_evicted };
    struct run_prompt *prompt = run->asks->prompt;
    if (run_terminal_lend(run, &guest)) {
        prompt->keys = (struct keys){ 0 };
        set_fence(run);
        return;
    }
    if (!streq(prompt->id, question->id))
        say("a question about %s %.200s is waiting: riegel approve %s",
            ask_kind_name(question->topics[0].kind), question->topics[0].subject, question->id);
    text_copy(prompt->id, sizeof prompt->id, question->id);
    watch_for(prompt->timer, RETRY_MS);
}

void prompt_update(struct run *run)
{
    const struct question *question = ask_open_question(run, 0);
    if (!run->asks->prompt && question) {
        run->asks->prompt = xcalloc(1, sizeof *run->asks->prompt);
        run->asks->prompt->timer = watch_new(run, -1, 0, on_timer, run);
    }
    struct run_prompt *prompt = run->asks->prompt;
    /* The fence's replies must not reach the cell. */
    if (!prompt || prompt->phase == FENCING)
        return;
    if (!question) {
        event_del(prompt->timer);
        prompt->phase = AWAY;
        run_terminal_take_back(run);
    } else if (prompt->phase == AWAY) {
        take_terminal(run, question);
    } else if (prompt->phase == SHOWN && !streq(prompt->id, question->id)) {
        rest(run, "one moment, another question follows");
    } else if (prompt->phase == SHOWN && prompt->waiting != count_waiting(run)) {
        draw(run);
    }
}

void prompt_free(struct run *run)
{
    cleanup_free struct run_prompt *prompt = take_ptr(&run->asks->prompt);
    if (prompt)
        watch_close(&prompt->timer);
}
