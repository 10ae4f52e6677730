/* What the host recognises before it hands something to a cell: pastes, and objects to sign. */
#include "unit.h"

#include "cell/pasted.h"
#include "cell/signable.h"

#include <string.h>

#define ID "0123456789012345678901234567890123456789"

static struct cursor text(const char *bytes)
{
    return cursor_of(bytes, strlen(bytes));
}

static char *pasted(const char *content)
{
    cleanup_free char *typed = xasprintf("\033[200~%s\033[201~", content);
    return pasted_path(text(typed));
}

TEST(a_dropped_path_is_read_as_each_terminal_spells_it)
{
    static const char *const spellings[] = { "/a/it's here.png", "'/a/it'\\''s here.png' ",
                                             "\"/a/it's here.png\"", "/a/it\\'s\\ here.png\r",
                                             "file:///a/it%27s%20here.png" };
    for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
        cleanup_free char *path = pasted(spellings[i]);
        assert_non_null(path);
        assert_string_equal(path, "/a/it's here.png");
    }
}

TEST(other_text_is_no_drop)
{
    assert_null(pasted("see /a/b"));
    assert_null(pasted("/a\n/b"));
    assert_null(pasted("~/a"));
    assert_null(pasted(""));
    assert_null(pasted_path(text("/a/b")));
    assert_true(pasted_is_paste_key(text("\033[118;5u")));
    assert_false(pasted_is_paste_key(text("\033[200~\x16\033[201~")));
}

TEST(only_commits_and_tags_are_signable)
{
    assert_string_equal(
        signable_kind(text("tree " ID "\nparent " ID "\nauthor a\ncommitter c\n\nm")), "commit");
    assert_string_equal(signable_kind(text("object " ID "\ntype commit\ntag v\ntagger t\n\nm")),
                        "tag");
    assert_null(signable_kind(text("certificate version 0.1\npusher p\n")));
    assert_null(signable_kind(text("tree of life\nauthor a\ncommitter c\n")));
    assert_null(signable_kind(text("tree " ID "\nI owe you\n")));
    assert_null(signable_kind(text("")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dropped_path_is_read_as_each_terminal_spells_it),
        cmocka_unit_test(other_text_is_no_drop),
        cmocka_unit_test(only_commits_and_tags_are_signable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
