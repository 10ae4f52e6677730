/* TOML in and out, through the real helper. */
#include "base/toml.h"

#include "unit.h"

#include <string.h>

static json_t *parse(const char *text, struct error *err)
{
    return toml_parse("x.toml", cursor_of(text, strlen(text)), err);
}

static void expect(const char *toml, const char *json)
{
    struct error err;
    json_t *got = parse(toml, &err);
    if (!got)
        fail_msg("%s", err.message);
    json_t *wanted = json_loads(json, 0, NULL);
    assert_true(json_equal(got, wanted));
    json_decref(got);
    json_decref(wanted);
}

TEST(reads_what_people_write)
{
    expect("", "{}");
    expect("\xef\xbb\xbf# note\r\na.\"b c\" = 'x\\y'\r\n", "{\"a\": {\"b c\": \"x\\\\y\"}}");
    expect("a = {\n b = 1, # why\n c = [1.5, true],\n}", "{\"a\": {\"b\": 1, \"c\": [1.5, true]}}");
    expect("[[a]]\nb = 2026-01-02\n[[a]]", "{\"a\": [{\"b\": \"2026-01-02\"}, {}]}");
}

TEST(an_error_names_line_and_column)
{
    struct error err;
    assert_null(parse("a = 1\na = 2\n", &err));
    assert_memory_equal(err.message, "x.toml:2:5: ", 12);
}

TEST(endless_nesting_is_an_error)
{
    cleanup_buf struct buf text = BUF_INIT(1 << 20);
    for (int i = 0; i < 200000; i++)
        buf_put_text(&text, "a.");
    buf_put_text(&text, "a = 1");
    struct error err;
    assert_null(parse(buf_text(&text), &err));
    assert_memory_equal(err.message, "x.toml: ", 8);
}

TEST(what_is_written_reads_back)
{
    const char *json = "{\"t\": {\"\": {}, \"a.b\": {\"n\": -3}}, \"r\": 2.0, \"e\": 1e100,"
                       " \"s\": \"\\\"\\\\\\n\\t\\u007f\\u001b\\ud83d\\ude00\","
                       " \"l\": [{\"x\": [], \"y\": {}}, false]}";
    json_t *root = json_loads(json, 0, NULL);
    cleanup_buf struct buf text = BUF_INIT(4096);
    toml_write(root, &text);
    expect(buf_text(&text), json);
    json_decref(root);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_what_people_write),
        cmocka_unit_test(an_error_names_line_and_column),
        cmocka_unit_test(endless_nesting_is_an_error),
        cmocka_unit_test(what_is_written_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
