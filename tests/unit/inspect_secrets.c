/* Placeholders, the matcher, and the choice of values that count as secrets. */
#include "unit.h"

#include "base/base64.h"
#include "base/text.h"
#include "credential/aws.h"
#include "credential/disguise.h"
#include "credential/source.h"
#include "credential/values.h"
#include "gateway/inspect/hex.h"
#include "gateway/inspect/matcher.h"

#define SECRET "sk-decoy-Zx81/Qp+7Lm?Vb45~Tr90Yw"

static struct cursor text(const char *string)
{
    return cursor_of(string, strlen(string));
}

static void blank(void *data, const struct match *match)
{
    matcher_blank(data, match);
}

static char *redacted(const char *secret, const char *input)
{
    struct matcher matcher = { 0 };
    char *copy = xstrdup(input);
    matcher_add(&matcher, secret, 0);
    matcher_scan(&matcher, text(copy), 0, blank, copy);
    matcher_free(&matcher);
    return copy;
}

static bool is_found(const char *secret, const char *input)
{
    cleanup_free char *output = redacted(secret, input);
    return !streq(output, input);
}

TEST(a_match_is_overwritten_and_nothing_else)
{
    cleanup_free char *output = redacted("abcDEF123456", "{\"a\":\"x\\nabcDEF123456\\n\"}");
    assert_string_equal(output, "{\"a\":\"x\\nREDACTEDREDA\\n\"}");
}

TEST(escaped_forms_are_found)
{
    assert_true(is_found(SECRET, "k=sk-decoy-Zx81%2FQp%2B7Lm%3FVb45%7eTr90Yw&x"));
    assert_true(is_found(SECRET, "\"sk-decoy-Zx81\\/Qp\\u002b7Lm?Vb45~Tr90Yw\""));
    assert_true(is_found(SECRET, "\"sk-decoy-Zx81\\\\\\/Qp+7Lm?Vb45~\\\\nTr90Yw\""));
    assert_true(is_found("abcdefgh1", "%61%62%63%64%65%66%67%68%31"));
    assert_true(is_found("pass%41word\\n12", "pass%41word\\n12"));
    assert_true(is_found("pass%41word\\n12", "pass%2541word%5Cn12"));
    assert_true(is_found("two words here", "two+words%20here"));
}

TEST(near_misses_are_left_alone)
{
    assert_false(is_found(SECRET, "sk-decoy-Zx81/Qp+7Lm?Vb45~Tr90Y"));
    assert_false(is_found(SECRET, "tk-decoy-Zx81/Qp+7Lm?Vb45~Tr90Yw"));
    assert_false(is_found("short", "a short text"));
}

TEST(base64_and_hex_are_found_at_every_offset_and_across_lines)
{
    for (size_t before = 0; before < 70; before++) {
        cleanup_buf struct buf plain = BUF_INIT(1000);
        buf_printf(&plain, "%*s" SECRET "after", (int)before, "");
        for (int hex = 0; hex < 2; hex++) {
            cleanup_buf struct buf encoded = BUF_INIT(1000);
            cleanup_buf struct buf wrapped = BUF_INIT(1000);
            (hex ? hex_encode : base64_encode)(buf_cursor(&plain), &encoded);
            assert_true(is_found(SECRET, buf_text(&encoded)));
            for (size_t i = 0; i < encoded.length; i++) {
                uint8_t byte = encoded.data[i];
                buf_put_text(&wrapped, i % 76 ? "" : before % 2 ? "\r\n" : "\\n");
                buf_put_u8(&wrapped, byte == '+' ? '-' : byte == '/' ? '_' : byte);
            }
            assert_true(is_found(SECRET, buf_text(&wrapped)));
        }
    }
}

static void count(void *counter, const struct match *match)
{
    (void)match;
    ++*(int *)counter;
}

TEST(a_secret_in_two_reads_is_reported_once)
{
    const char *input = "some text before " SECRET " and after";
    struct matcher matcher = { 0 };
    matcher_add(&matcher, SECRET, 0);
    for (size_t split = 0; split <= strlen(input); split++) {
        int found = 0;
        matcher_scan(&matcher, cursor_of(input, split), 0, count, &found);
        matcher_scan(&matcher, text(input), split, count, &found);
        assert_int_equal(found, 1);
    }
    matcher_free(&matcher);
}

TEST(a_placeholder_keeps_the_shape_and_nothing_more)
{
    static const struct {
        const char *value, *prefix, *alphabet;
    } cases[] = {
        { "sk-ant-api03-Ab3_x-9KqLmN0pQrStUvWxYz", "sk-ant-api03-", NULL },
        { "gho_16C7e42F292c6912E7710c838347Ae178B4a", "gho_", NULL },
        { "github_pat_11ABCDEFG0abcdefghijkl", "github_pat_", NULL },
        { "AKIAIOSFODNN7EXAMPLE", "AKIA", "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789" },
        { "0123456789abcdef0123456789abcdef", "", "0123456789abcdef" },
        { "123e4567-e89b-12d3-a456-426614174000", "", "0123456789abcdef-" },
        { "correct-horse-battery-staple", "", NULL },
        { "7", "", "0123456789" },
        { "..", "", NULL },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const char *value = cases[i].value;
        size_t kept = strlen(cases[i].prefix);
        cleanup_free char *placeholder = disguise("key", value);
        cleanup_free char *again = disguise("key", value);
        cleanup_free char *other = disguise("other key", value);
        assert_int_equal(strlen(placeholder), strlen(value));
        assert_true(starts_with(placeholder, cases[i].prefix));
        assert_int_not_equal(strncmp(placeholder + kept, value + kept, 4), 0);
        assert_string_equal(placeholder, again);
        assert_true(strlen(value) < 8 || !streq(placeholder, other));
        if (cases[i].alphabet)
            assert_int_equal(strspn(placeholder, cases[i].alphabet), strlen(value));
    }
}

TEST(only_long_random_values_count)
{
    static const char *const random[] = {
        "Zx81Qp7LmVb45Tr90Yw2",
        "9f8e7d6c5b4a39281706f5e4d3c2b1a0",
        "123e4567-e89b-12d3-a456-426614174000",
        "sk_live_decoy1234567890abcdef",
        "qzkvmwxtrbnlphgdsfjcyq",
        "p@4$w0rD#x!Zq9^mK2&",
        "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
    };
    static const char *const ordinary[] = {
        "localhost",
        "my-application-production",
        "com.example.MyApplicationService",
        "claude-3-5-sonnet-20241022",
        "ec2-12-34-56-78.compute-1.amazonaws.com",
        "/usr/lib/x86_64-linux-gnu/pkgconfig",
        "noreply@mail.example.org",
        "2024-01-15T10:30:00Z",
        "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
        "internationalizationsupport",
    };
    for (size_t i = 0; i < ARRAY_SIZE(random); i++)
        if (!value_looks_random(random[i]))
            fail_msg("missed %s", random[i]);
    for (size_t i = 0; i < ARRAY_SIZE(ordinary); i++)
        if (value_looks_random(ordinary[i]))
            fail_msg("took %s", ordinary[i]);
}

static void list_value(void *list, const char *path, const char *key, const char *value)
{
    (void)path;
    buf_printf(list, "%s=%s ", key, value);
}

TEST(values_are_found_in_the_usual_formats)
{
    static const char *const cases[][2] = {
        { "HOST=localhost\r\nexport KEY=\"Zx81Qp7LmVb45Tr90Yw2\" # note\r\n",
          "KEY=Zx81Qp7LmVb45Tr90Yw2 " },
        { "KEY = Zx81Qp7LmVb45Tr90Yw2", "KEY=Zx81Qp7LmVb45Tr90Yw2 " },
        { "DB=postgres://app:Zx81Qp7LmVb45Tr90Yw2@db.example.org:5432/app",
          "DB=Zx81Qp7LmVb45Tr90Yw2 " },
        { "token: Zx81Qp7LmVb45Tr90Yw2\n", "token=Zx81Qp7LmVb45Tr90Yw2 " },
        { "{\"key\":\"BEGIN\\nZx81Qp7LmVb45Tr90Yw2\\nEND\"}", "=Zx81Qp7LmVb45Tr90Yw2 " },
        { "Zx81Qp7LmVb45Tr90Yw=\n", "=Zx81Qp7LmVb45Tr90Yw " },
        { "K=Zx81Qp7LmVb45Tr90Yw==\n", "K=Zx81Qp7LmVb45Tr90Yw== " },
        { "OAUTH2_S3_K8S_B2B_TOKEN=\nEC2_S3_V4_X509_I18N_KEY=on\n", "" },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        cleanup_buf struct buf list = BUF_INIT(1000);
        values_in_text(&(struct value_search){ .found = list_value, .context = &list }, "f",
                       cases[i][0]);
        assert_string_equal(buf_text(&list), cases[i][1]);
    }
}

TEST(a_source_gives_one_trimmed_line)
{
    struct error err;
    cleanup_free char *value = source_value(text("\xef\xbb\xbf decoy key\r\n"), &err);
    assert_string_equal(value, "decoy key");
    assert_null(source_value(text("decoy\r\nX-Other: header"), &err));
    assert_null(strstr(err.message, "decoy"));
    assert_int_equal(err.code, 0);
    assert_null(source_value(text(" \n"), &err));
    assert_int_equal(err.code, ENOENT);
}

TEST(aws_settings_come_from_their_own_section)
{
    const char *file = "[default]\r\nregion=one\r\n; note\r\n[profile  \"two\"] # note\r\n"
                       "s3 =\r\n  region = nested\r\nRegion : two\r\n[empty]\r\n";
    cleanup_free char *one = aws_setting(file, "default", "region");
    cleanup_free char *two = aws_setting(file, "profile two", "region");
    assert_string_equal(one, "one");
    assert_string_equal(two, "two");
    assert_null(aws_setting(file, "empty", "region"));
}

TEST(a_credential_process_gives_keys_and_their_expiry)
{
    struct error err;
    cleanup_aws struct aws_login login = { 0 };
    cleanup_aws struct aws_login broken = { 0 };
    assert_int_equal(
        aws_read_process(text("{\"Version\":1,\"AccessKeyId\":\"id\",\"SecretAccessKey\":\"s\","
                              "\"Expiration\":\"2001-09-09T03:46:40.5+02:00\"}"),
                         &login, &err),
        0);
    assert_int_equal(login.expires, 1000000000);
    assert_int_equal(aws_read_process(text("{\"Version\":1}"), &broken, &err), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_match_is_overwritten_and_nothing_else),
        cmocka_unit_test(escaped_forms_are_found),
        cmocka_unit_test(near_misses_are_left_alone),
        cmocka_unit_test(base64_and_hex_are_found_at_every_offset_and_across_lines),
        cmocka_unit_test(a_secret_in_two_reads_is_reported_once),
        cmocka_unit_test(a_placeholder_keeps_the_shape_and_nothing_more),
        cmocka_unit_test(only_long_random_values_count),
        cmocka_unit_test(values_are_found_in_the_usual_formats),
        cmocka_unit_test(a_source_gives_one_trimmed_line),
        cmocka_unit_test(aws_settings_come_from_their_own_section),
        cmocka_unit_test(a_credential_process_gives_keys_and_their_expiry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
