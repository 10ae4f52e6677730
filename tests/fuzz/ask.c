/* All that reads foreign bytes on the way to an answer. No text in a question becomes a control. */
#include "approver/judge.h"
#include "steer/ask/keys.h"
#include "steer/ask/question.h"
#include "steer/ask/screen.h"

static void read_keys(struct cursor in)
{
    struct keys keys = { 0 };
    int64_t now_ms = 0;
    for (uint8_t byte; cursor_get_u8(&in, &byte); now_ms += byte == '\f' ? 1000 : 0)
        if (keys_read(&keys, byte, now_ms) == KEY_ENTER && byte != '\r' && byte != '\n')
            abort();
}

static void follow(struct cursor in)
{
    struct screen screen = { 0 };
    cleanup_buf struct buf out = BUF_INIT(SIZE_MAX);
    screen_follow(&screen, in);
    screen_enter(&screen, &out);
    screen_leave(&screen, &out);
    screen_reset(&screen, &out);
    screen_free(&screen);
}

static void draw(struct cursor in)
{
    uint8_t size[2];
    if (!cursor_get(&in, size, sizeof size))
        return;
    cleanup_free char *text = xstrndup((const char *)in.at, in.left);
    const struct question question = {
        .topics = { { ASK_HOST, text, false } }, .topic_count = 1, .detail = text, .choices = ~0U
    };
    cleanup_buf struct buf out = BUF_INIT(SIZE_MAX);
    question_draw(&question, &(struct question_layout){ size[0], size[1], 0, false }, &out);
    struct cursor page = buf_cursor(&out);
    for (uint8_t byte; page.left;)
        if (!cursor_skip_text(&page, "\r\n") && cursor_get_u8(&page, &byte) && byte < ' ')
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_of(data, size);
    struct ruling ruling;
    struct error err;
    read_keys(in);
    follow(in);
    draw(in);
    if (!ruling_parse(&ruling, in) && ruling.decision != POLICY_DENY)
        abort();
    (void)!judge_read_reply(judge_find_api("anthropic"), in, &ruling, &err);
    (void)!judge_read_reply(judge_find_api("openai"), in, &ruling, &err);
    return 0;
}
