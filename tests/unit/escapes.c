/* The filter on a cell's terminal output. */
#include "unit.h"

#include "cell/escapes.h"

#include <string.h>

/* Whole, and a byte at a time. */
static void assert_shows(const char *written, const char *shown)
{
    for (size_t step = strlen(written);; step = 1) {
        struct escapes escapes = { 0 };
        cleanup_buf struct buf out = BUF_INIT(1024);
        struct cursor in = cursor_of(written, strlen(written));
        for (struct cursor part; in.left && cursor_get_part(&in, step, &part);)
            escapes_filter(&escapes, part, &out);
        escapes_free(&escapes);
        assert_string_equal(buf_text(&out), shown);
        if (step == 1)
            return;
    }
}

TEST(what_draws_on_the_screen_passes_unchanged)
{
    static const char *const harmless[] = {
        "text \xc2\xa9 \xe2\x94\x9d\r\n\a",
        "\033[1;38;2;1;2;3m\033[?2004h\033[6n\033[c\033[18t\033(B\033=\0337",
        "\033]0;title\a\033]8;;https://a.test/?q\033\\link\033]8;;\033\\",
        "\033]11;?\033\\\033]52;c;eA==\a\033]9;4;1;50\a\033]9;done\a",
        "\033P0;1q#0~~\033\\",
    };
    for (size_t i = 0; i < ARRAY_SIZE(harmless); i++)
        assert_shows(harmless[i], harmless[i]);
}

TEST(what_reaches_past_the_screen_is_dropped)
{
    static const char *const harmful[] = {
        "a\033]52;c;?\ab",
        "a\033]052;;?\033\\b",
        "a\033]5522;type=read\033\\b",
        "a\033]1337;File=:eA==\ab",
        "a\033_Gt=f;L2V0Yw==\033\\b",
        "a\033P@kitty-cmd{}\033\\b",
        "a\033P1000p\033\\b",
        "a\033P$qtext\033\\b",
        "a\033[21tb",
        "a\033[5ib",
        "a\005b",
        "a\033]9;7;calc\ab",
        "a\033%@b",
        "a\033]5\n2;c;?\ab",
        "a\033]0;x\302\234\302\23552;c;?\ab",
    };
    for (size_t i = 0; i < ARRAY_SIZE(harmful); i++)
        assert_shows(harmful[i], "ab");
}

TEST(dropping_a_part_never_joins_a_sequence)
{
    assert_shows("\033\033]52;c;?\a]52;c;?\a", "]52;c;?\a");
    assert_shows("\033\r]52;c;?\a", "\r");
    assert_shows("\xc2\x9d"
                 "52;c;?\a",
                 "52;c;?\a");
    assert_shows("\xc2\033[5i\x9d", "\x9d");
    assert_shows("\033Ptmux;\033\033]52;c;?\a\033\\", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_draws_on_the_screen_passes_unchanged),
        cmocka_unit_test(what_reaches_past_the_screen_is_dropped),
        cmocka_unit_test(dropping_a_part_never_joins_a_sequence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
