/* Puts a question into words. */
#include "steer/ask/question.h"

#include "base/text.h"
#include "record/store.h"

#include <ctype.h>

enum { LABEL_WIDTH = 13, MIN_COLUMNS = 40 };

static const struct {
    const char *name, *words;
} kinds[ASK_KINDS] = {
    [ASK_HOST] = { "host", "May the cell connect to this host?" },
    [ASK_PORT] = { "port", "May the cell reach this port on your machine's loopback?" },
    [ASK_COMMAND] = { "command", "May the cell run this command?" },
    [ASK_DELETE] = { "delete", "May the cell delete this?" },
    [ASK_TOOL] = { "tool", "May the agent use this tool?" },
    [ASK_READ] = { "read", "May the cell read this path, with all below it?" },
    [ASK_PUBLISH] = { "publish", "May the cell serve this port on your machine's loopback?" },
    [ASK_LINK] = { "link", "Open this link in your browser, outside the cell?" },
};

static const struct {
    char letter;
    const char *name, *words;
} choices[ASK_CHOICES] = {
    [CHOICE_ONCE] = { 'o', "once", "once" },
    [CHOICE_RUN] = { 't', "this-run", "this run" },
    [CHOICE_ALWAYS] = { 'a', "always", "always, in this repository" },
    [CHOICE_READ_ONLY] = { 'r', "read-only", "read-only, this run" },
    [CHOICE_NO] = { 'n', "no", "no" },
    [CHOICE_NO_MORE] = { 'q', "no-more", "no, and stop asking" },
};

void question_free(struct question *question)
{
    for (size_t i = 0; i < question->topic_count; i++)
        free(question->topics[i].subject);
    free(question->detail);
    free(question->rule);
    free(question->reason);
    free(question->command);
    free(question->remark);
    *question = (struct question){ 0 };
}

const char *ask_kind_name(enum ask_kind kind)
{
    return kinds[kind].name;
}

const char *ask_choice_name(enum ask_choice choice)
{
    return choices[choice].name;
}

enum ask_choice question_choice_of(const struct question *question, const char *line)
{
    for (enum ask_choice choice = 0; choice < ASK_CHOICES; choice++)
        if (question_offers(question, choice) &&
            tolower((unsigned char)line[0]) == choices[choice].letter && !line[1])
            return choice;
    return ASK_CHOICES;
}

static bool is_for_reading(const struct question *question, const struct ask_topic *topic)
{
    return question->at_door && topic->reading;
}

json_t *question_to_json(const struct question *question)
{
    json_t *wants = json_array();
    for (size_t i = 0; i < question->topic_count; i++) {
        const struct ask_topic *topic = &question->topics[i];
        json_array_append_new(wants, json_pack("{sssosb}", "kind", kinds[topic->kind].name,
                                               "subject", store_text(topic->subject), "read_only",
                                               is_for_reading(question, topic)));
    }
    json_t *answers = json_array();
    for (enum ask_choice choice = 0; choice < ASK_CHOICES; choice++)
        if (question_offers(question, choice))
            json_array_append_new(answers, json_string(choices[choice].name));
    return json_pack("{sssosososososo}", "id", question->id, "wants", wants, "tried",
                     store_text(question->detail), "rule", store_text(question->rule), "reason",
                     store_text(question->reason), "command", store_text(question->command),
                     "answers", answers);
}

struct page {
    struct buf *out;
    size_t columns, rows_used;
};

static void end_line(struct page *page)
{
    buf_put_text(page->out, "\r\n");
    page->rows_used++;
}

/* How many bytes of valid UTF-8 surely fit: outside ASCII, a character may take two columns. */
static size_t fitting(const char *text, size_t columns)
{
    size_t length = 0;
    for (size_t used = 0; text[length]; length++) {
        unsigned char byte = (unsigned char)text[length];
        used += byte < 0x80 ? 1 : byte >= 0xc0 ? 2 : 0;
        if (used > columns)
            break;
    }
    return length;
}

/* Riegel's own words, wrapped at `joint`. */
static void put_wrapped(struct page *page, const char *text, const char *joint)
{
    while (*text) {
        size_t length = fitting(text, page->columns - 2);
        size_t cut = length;
        while (text[length] && cut && !starts_with(text + cut, joint))
            cut--;
        length = cut ? cut : length;
        buf_printf(page->out, " %.*s", (int)length, text);
        end_line(page);
        text += length;
        text += strspn(text, " ");
    }
}

static void put_field(struct page *page, const char *label, const char *value, size_t most_rows)
{
    if (!value || !*value)
        return;
    cleanup_free char *escaped = text_escape(value);
    const char *rest = escaped;
    for (size_t row = 0; *rest && row <= most_rows; row++) {
        size_t length = fitting(rest, page->columns - LABEL_WIDTH - 1);
        if (row == most_rows && rest[length])
            buf_printf(page->out, "   (%zu more bytes not shown)", strlen(rest));
        else
            buf_printf(page->out, "   %-*s%.*s", LABEL_WIDTH - 3, row ? "" : label, (int)length,
                       rest);
        end_line(page);
        rest += length;
    }
}

static void put_choices(struct page *page, const struct question *question)
{
    cleanup_buf struct buf line = BUF_INIT(1024);
    for (enum ask_choice choice = 0; choice < ASK_CHOICES; choice++)
        if (question_offers(question, choice))
            buf_printf(&line, "%s[%c] %s", line.length ? "   " : "", choices[choice].letter,
                       choice == CHOICE_ONCE && question->command ? "once, while the command runs"
                                                                  : choices[choice].words);
    put_wrapped(page, buf_text(&line), "   ");
}

static void put_heading(struct page *page, const struct question *question,
                        const struct question_layout *layout)
{
    cleanup_free char *heading = xasprintf(
        "riegel asks: %s", question->topic_count == 1 ? kinds[question->topics[0].kind].words
                                                      : "May the cell have all of these?");
    buf_put_text(page->out, layout->bold ? "\033[1m" : "");
    put_wrapped(page, heading, " ");
    buf_put_text(page->out, layout->bold ? "\033[0m" : "");
    end_line(page);
}

static void put_page(struct page *page, const struct question *question,
                     const struct question_layout *layout, size_t subject_rows, size_t other_rows)
{
    put_heading(page, question, layout);
    for (size_t i = 0; i < question->topic_count; i++) {
        const struct ask_topic *topic = &question->topics[i];
        put_field(page, is_for_reading(question, topic) ? "read host" : kinds[topic->kind].name,
                  topic->subject, subject_rows);
    }
    put_field(page, "tried", question->detail, other_rows);
    put_field(page, "rule", question->rule, other_rows);
    put_field(page, "to run", question->command, other_rows);
    put_field(page, "it says", question->reason, other_rows);
    put_field(page, "approver", question->remark, other_rows);
    end_line(page);
    if (question->at_door)
        put_wrapped(page,
                    question->command ? "A grant applies to the whole cell, not only to this "
                                        "command. The command and the reason are the cell's words."
                                      : "A grant applies to the whole cell.",
                    " ");
    put_choices(page, question);
    cleanup_free char *more =
        layout->waiting ? xasprintf(" %zu more waiting.", layout->waiting) : xstrdup("");
    cleanup_free char *how = xasprintf(
        "Type a letter and Enter, or elsewhere: riegel approve %s.%s", question->id, more);
    put_wrapped(page, how, " ");
    buf_put_text(page->out, " > ");
}

void question_draw(const struct question *question, const struct question_layout *layout,
                   struct buf *out)
{
    size_t start = out->length;
    size_t subject_rows = layout->rows;
    size_t other_rows = layout->rows;
    for (;;) {
        struct page page = { out, layout->columns < MIN_COLUMNS ? MIN_COLUMNS : layout->columns,
                             1 };
        put_page(&page, question, layout, subject_rows, other_rows);
        if (page.rows_used <= layout->rows || subject_rows <= 1)
            return;
        /* What the answer is about is cut last. */
        size_t *rows = other_rows > 1 ? &other_rows : &subject_rows;
        *rows -= 1 + *rows / 16;
        buf_truncate(out, start);
    }
}
