/* The helpers that everything else stands on. */
#include "unit.h"

#include "base/channel.h"
#include "base/fs.h"
#include "base/map.h"
#include "base/path.h"
#include "base/strv.h"
#include "base/text.h"

static void assert_made(char *made, const char *expected)
{
    assert_string_equal(made, expected);
    free(made);
}

TEST(escaped_text_is_one_harmless_line)
{
    assert_made(text_escape("gr\xc3\xbcn \\ ok"), "gr\xc3\xbcn \\ ok");
    assert_made(text_escape("a\n\x1b[2J\x7f"), "a\\n\\x1b[2J\\x7f");
    assert_made(text_escape("\xc2\x9b \xff \xc0\xaf \xc3"), "\\xc2\\x9b \\xff \\xc0\\xaf \\xc3");
    assert_made(text_escape("\xe2\x80\x8f"), "\\xe2\\x80\\x8f");
    assert_made(text_shell_word("it's"), "'it'\\''s'");
    assert_made(text_shell_word(""), "''");
}

TEST(a_path_is_not_within_a_folder_that_only_starts_alike)
{
    assert_string_equal(path_below("/a/b/c", "/a"), "b/c");
    assert_string_equal(path_below("/a", "/"), "a");
    assert_string_equal(path_below("/a", "/a"), "");
    assert_null(path_below("/ab", "/a"));
    assert_made(path_clean("/a/b", "../../../c//./d/"), "/c/d");
    assert_made(path_parent("/a"), "/");
    assert_made(path_parent("a"), "");
}

TEST(a_buffer_stops_at_its_limit_and_a_cursor_at_its_end)
{
    cleanup_buf struct buf out = BUF_INIT(8);
    buf_put_string(&out, "abc");
    buf_put_u16(&out, 7);
    assert_true(out.overflow);
    assert_int_equal(out.length, 7);

    char text[4];
    struct cursor in = cursor_of(out.data, 6);
    assert_false(cursor_get_string(&in, text, sizeof text));
    in = buf_cursor(&out);
    assert_false(cursor_get_string(&in, text, 3));
    assert_true(cursor_get_string(&in, text, sizeof text));
    assert_string_equal(text, "abc");
}

TEST(lists_and_maps_keep_what_they_are_given)
{
    cleanup_strv struct strv keys = { 0 };
    struct map map = { 0 };
    for (int i = 0; i < 1000; i++) {
        strv_push(&keys, xasprintf("key %d", i));
        map_put(&map, keys.items[i], keys.items[i]);
        assert_null(keys.items[i + 1]);
    }
    assert_string_equal(map_remove(&map, "key 7"), "key 7");
    assert_false(map_has(&map, "key 7"));
    size_t seen = 0;
    MAP_FOREACH (entry, &map)
        seen += streq(entry->key, entry->value);
    assert_int_equal(seen, 999);
    map_free(&map);
}

TEST(file_helpers_follow_no_symlink_and_remove_any_depth)
{
    char top[] = "/tmp/base.XXXXXX";
    assert_non_null(mkdtemp(top));
    cleanup_fd int top_fd = fs_open(AT_FDCWD, top, O_PATH, 0);
    cleanup_fd int deep_fd = fs_make_dirs(top_fd, "kept", 0700);
    assert_int_equal(fs_replace(top_fd, "kept/file", "x", 1, 0600), 0);
    close_fd(&deep_fd);
    deep_fd = fs_make_dirs(top_fd, "tree", 0700);
    assert_int_equal(symlinkat("../kept", deep_fd, "link"), 0);
    for (int i = 0; i < 3000; i++) {
        cleanup_fd int parent_fd = take_fd(&deep_fd);
        deep_fd = fs_make_dirs(parent_fd, "deeper", 0700);
        assert_int_equal(fchmodat(parent_fd, ".", 0500, 0), 0);
    }

    assert_int_equal(fs_replace(top_fd, "tree/link/file", "y", 1, 0600), -1);
    assert_int_equal(fs_open(top_fd, "..", O_PATH, 0), -1);
    assert_int_equal(fs_remove_tree(top_fd, "tree"), 0);
    assert_int_equal(faccessat(top_fd, "tree", F_OK, 0), -1);
    cleanup_buf struct buf content = BUF_INIT(8);
    assert_int_equal(fs_read(top_fd, "kept/file", &content), 0);
    assert_string_equal(buf_text(&content), "x");
    assert_int_equal(fs_remove_tree(AT_FDCWD, top), 0);
}

static int count_call(void *context, struct message *message, struct error *err)
{
    (void)message, (void)err;
    return ++*(int *)context;
}

TEST(a_message_outside_the_table_is_not_handled)
{
    const struct message_rule rules[] = { [1] = { .max_length = 1, .handle = count_call } };
    struct error err;
    int ends[2];
    int calls = 0;
    assert_int_equal(channel_pair(ends, &err), 0);
    cleanup_buf struct buf two = BUF_INIT(2);
    buf_put_u16(&two, 0);

    assert_int_equal(channel_send(ends[0], 1, NULL), 0);
    assert_int_equal(channel_dispatch(ends[1], rules, 2, &calls, &err), 1);
    assert_int_equal(channel_send(ends[0], 2, NULL), 0);
    assert_int_equal(channel_send(ends[0], 1, &two), 0);
    assert_int_equal(channel_send_fds(ends[0], 1, NULL, ends, 1), 0);
    for (int i = 0; i < 3; i++)
        assert_int_equal(channel_dispatch(ends[1], rules, 2, &calls, &err), -1);
    assert_int_equal(calls, 1);
    close(ends[0]);
    assert_int_equal(channel_dispatch(ends[1], rules, 2, &calls, &err), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(escaped_text_is_one_harmless_line),
        cmocka_unit_test(a_path_is_not_within_a_folder_that_only_starts_alike),
        cmocka_unit_test(a_buffer_stops_at_its_limit_and_a_cursor_at_its_end),
        cmocka_unit_test(lists_and_maps_keep_what_they_are_given),
        cmocka_unit_test(file_helpers_follow_no_symlink_and_remove_any_depth),
        cmocka_unit_test(a_message_outside_the_table_is_not_handled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
