/* The key reader, the screen's state, the words of a question, and an approver's ruling. */
#include "unit.h"

#include "base/strv.h"
#include "base/text.h"
#include "steer/ask/keys.h"
#include "steer/ask/question.h"
#include "steer/ask/ruling.h"
#include "steer/ask/screen.h"

#include <stdio.h>

/* Returns the lines that were entered, each followed by "|". A form feed is a pause. */
static const char *lines_of(const char *input)
{
    static char lines[256];
    struct keys keys = { 0 };
    int64_t now_ms = 0;
    size_t length = 0;
    for (; *input; input++) {
        if (*input == '\f')
            now_ms += 2 * KEYS_PAUSE_MS;
        else if (keys_read(&keys, *input, now_ms) == KEY_ENTER)
            length += snprintf(lines + length, sizeof lines - length, "%s|", keys.line);
    }
    lines[length] = '\0';
    return lines;
}

TEST(typed_lines_are_read_and_can_be_edited)
{
    assert_string_equal(lines_of("o\r"), "o|");
    assert_string_equal(lines_of("o\r\nn\n"), "o|n|");
    assert_string_equal(lines_of("x\177o\r"), "o|");
    assert_string_equal(lines_of("words\025a\r"), "a|");
    assert_string_equal(lines_of("\177\177\r"), "|");
    assert_string_equal(lines_of("oooooooooooooooooooo\r"), "oooooooooooooooo|");
}

TEST(nothing_inside_a_sequence_or_a_paste_is_a_key)
{
    static const char *const inputs[] = {
        "\033[0n",
        "\033[8;24;80t",
        "\033[8;24;80\ft",
        "\033[?2004;1$y",
        "\033[111u\033[13u",
        "\033[27;1;13~",
        "\033[1\r;2\nr",
        "\033o\033\r",
        "\033Oa",
        "\033/Z",
        "\033[Mo\ro",
        "\033[<0;1;1M",
        "\033]l\ro\r\033\\",
        "\033]11;rgb:aa/aa/aa\a",
        "\033P1$r\ao\r\033\\",
        "\033P\033o\r\033\\",
        "\033_Go\r\033\\",
        "\2330n",
        "\235o\r\234",
        "\220o\r\234",
        "\033[200~o\r\033[201~",
        "\033[200~\fo\r\033[20\033\033[201~",
    };
    for (size_t i = 0; i < ARRAY_SIZE(inputs); i++) {
        cleanup_free char *then_typed = xasprintf("%sz\r", inputs[i]);
        assert_string_equal(lines_of(then_typed), "z|");
    }
}

TEST(a_key_that_looks_like_a_start_does_not_swallow_later_ones)
{
    assert_string_equal(lines_of("\033\fo\r"), "o|");
    assert_string_equal(lines_of("\033]\fo\r"), "o|");
    assert_string_equal(lines_of("\033[200~text\f\003o\r"), "o|");
}

static char *after(const char *output, void (*change)(const struct screen *, struct buf *))
{
    struct screen screen = { 0 };
    struct buf out = BUF_INIT(SIZE_MAX);
    screen_follow(&screen, cursor_of(output, strlen(output)));
    change(&screen, &out);
    screen_free(&screen);
    return buf_take_text(&out);
}

TEST(what_the_cell_has_set_is_undone_and_set_again)
{
    static const char *const rows[][3] = {
        { "\033[>1u", "\033[>0u", "\033[<u" },
        { "\033[>4;2m", "\033[>4;0m", "\033[>4;2m" },
        { "\033[?1000;1003;1006h", "\033[?1003l", "\033[?1003h" },
        { "\033[?25l", "\033[?25h", "\033[?25l" },
        { "\033[?1004h", "\033[?1004l", "\033[?1004h" },
        { "\033[?2026h", "\033[?2026l", "\033[?2026h" },
        { "\033[2h", "\033[2l", "\033[2h" },
        { "\033[2;9r", "\033[r", "\033[2;9r" },
        { "\033]10;#000\033\\", "\033]110\a", "\033]10;#000\a" },
        { "\033]004;7;black\a", "\033]104\a", "\033]004;7;black\a" },
    };
    cleanup_free char *plain = after("", screen_leave);
    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        cleanup_free char *enter = after(rows[i][0], screen_enter);
        cleanup_free char *leave = after(rows[i][0], screen_leave);
        assert_non_null(strstr(enter, rows[i][1]));
        assert_non_null(strstr(leave, rows[i][2]));
        assert_null(strstr(plain, rows[i][2]));
    }
}

TEST(the_users_own_colours_and_screen_are_left_alone)
{
    cleanup_free char *enter = after("\033]11;?\a\033]4;1;?\a\033[?1049h", screen_enter);
    assert_null(strstr(enter, "\033]"));
    assert_null(strstr(enter, "1049"));
    cleanup_free char *reset = after("\033[?1049h\033[?25l\033[?25h\033[?1049l", screen_reset);
    assert_string_equal(reset, "");
}

TEST(a_question_fits_the_screen_and_its_subject_is_cut_last)
{
    cleanup_free char *subject = xasprintf("%0300dEND", 0);
    cleanup_free char *detail = xasprintf("\033[2J\n%04000d", 0);
    const struct question question = {
        .id = "abcdef",
        .topics = { { .kind = ASK_READ, .subject = subject } },
        .topic_count = 1,
        .detail = detail,
        .reason = detail,
        .choices = ~0U,
    };
    for (unsigned columns = 60; columns < 200; columns += 7) {
        cleanup_buf struct buf out = BUF_INIT(SIZE_MAX);
        question_draw(&question, &(struct question_layout){ columns, 24, 0, false }, &out);
        cleanup_strv struct strv lines = { 0 };
        strv_split(&lines, buf_text(&out), '\n');
        assert_in_range(lines.count, 1, 24);
        for (size_t i = 0; i < lines.count; i++)
            assert_in_range(strlen(lines.items[i]), 1, columns);
        assert_null(strchr(buf_text(&out), '\033'));
        assert_non_null(strstr(buf_text(&out), "D\r\n   tried"));
        assert_non_null(strstr(buf_text(&out), "more bytes not shown"));
    }
}

TEST(only_one_letter_that_is_on_offer_is_an_answer)
{
    const struct question question = { .choices = 1U << CHOICE_ONCE | 1U << CHOICE_NO };
    assert_int_equal(question_choice_of(&question, "o"), CHOICE_ONCE);
    assert_int_equal(question_choice_of(&question, "N"), CHOICE_NO);
    static const char *const wrong[] = { "", "a", "ok", " o", "y" };
    for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
        assert_int_equal(question_choice_of(&question, wrong[i]), ASK_CHOICES);
}

static bool parse(struct ruling *ruling, const char *text)
{
    return ruling_parse(ruling, cursor_of(text, strlen(text)));
}

TEST(a_ruling_is_one_line_or_one_object)
{
    struct ruling ruling;
    assert_true(parse(&ruling, "allow\n") && ruling.decision == POLICY_ALLOW);
    assert_true(parse(&ruling, " ask: not sure\r\n") && ruling.decision == POLICY_ASK);
    assert_string_equal(ruling.reason, "not sure");
    assert_true(parse(&ruling, "{\"decision\": \"deny\",\n\"reason\": \"no\"}\n"));
    assert_int_equal(ruling.decision, POLICY_DENY);
    assert_string_equal(ruling.reason, "no");

    static const char *const garbage[] = {
        "",
        "allowed",
        "ALLOW",
        "disallow",
        "allow\ndeny",
        "{}",
        "{\"decision\": true}",
        "{\"decision\": \"allow\"} deny",
        "{\"decision\": \"deny\", \"decision\": \"allow\"}",
    };
    for (size_t i = 0; i < ARRAY_SIZE(garbage); i++)
        assert_true(!parse(&ruling, garbage[i]) && ruling.decision == POLICY_DENY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(typed_lines_are_read_and_can_be_edited),
        cmocka_unit_test(nothing_inside_a_sequence_or_a_paste_is_a_key),
        cmocka_unit_test(a_key_that_looks_like_a_start_does_not_swallow_later_ones),
        cmocka_unit_test(what_the_cell_has_set_is_undone_and_set_again),
        cmocka_unit_test(the_users_own_colours_and_screen_are_left_alone),
        cmocka_unit_test(a_question_fits_the_screen_and_its_subject_is_cut_last),
        cmocka_unit_test(only_one_letter_that_is_on_offer_is_an_answer),
        cmocka_unit_test(a_ruling_is_one_line_or_one_object),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
