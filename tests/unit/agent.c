/* The pure parts of setting an agent up: telling tokens, merging settings, reading logins. */
#include "agent/document.h"
#include "agent/login.h"
#include "agent/secrets.h"

#include "unit.h"

#define TOKEN "ghp_Vt9Bn4Kd8Wm3Zc6Hy1Fs5Gp0JaUe7Ri2Ox9N"

/* JSON with single quotes. */
static json_t *parse(const char *text)
{
    cleanup_free char *copy = double_quotes(xstrdup(text));
    json_t *value = json_loads(copy, 0, NULL);
    assert_non_null(value);
    return value;
}

static void assert_document(json_t *got, const char *wanted)
{
    cleanup_json json_t *expected = parse(wanted);
    if (!json_equal(got, expected))
        fail_msg("got %s, wanted %s", json_dumps(got, 0), wanted);
}

TEST(tokens_are_told_from_plain_settings)
{
    static const struct {
        const char *name, *value;
        bool secret;
    } cases[] = {
        { "GITHUB_PERSONAL_ACCESS_TOKEN", "anything", true },
        { "DB_PASSWORD", "hunter2", true },
        { "X-Api-Key", "abc", true },
        { "AWS_SECRET_ACCESS_KEY", "/Zc6Hy1Fs5Gp0JaUe7Ri2/Ox9Nb4Tk8Dv3Mw6Cz1", true },
        { "INNOCENT", TOKEN, true },
        { "INNOCENT", "0123456789abcdef0123456789abcdef", true },
        { "DATABASE_URL", "postgres://app:hunter2@db/app", true },
        { "WEBHOOK", "https://hooks.example.org/T0/Xq7Lr2Vt9Bn4Kd8Wm3Zc6Hy1", true },
        { "API_KEY", "${API_KEY:-hunter2}", true },
        { "API_KEY", "${API_KEY}", false },
        { "Authorization", "Bearer ${TOKEN}", false },
        { "CLAUDE_CODE_MAX_OUTPUT_TOKENS", "32000", false },
        { "GIT_AUTHOR_NAME", "Ada", false },
        { "KEY_FILE", "/home/ada/key.pem", false },
        { "AUTH_URL", "https://login.example.org", false },
        { "DATABASE_URL", "postgres://localhost:5432/app", false },
        { "ANTHROPIC_MODEL", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", false },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        if (secret_is_likely(cases[i].name, cases[i].value) != cases[i].secret)
            fail_msg("%s=%s", cases[i].name, cases[i].value);
}

TEST(only_the_token_is_taken_out_of_a_text)
{
    static const char *const cases[][2] = {
        { "gh auth --with " TOKEN " now", "gh auth --with withheld now" },
        { "postgres://app:p@ss@db/app", "postgres://app:withheld@db/app" },
        { "https://x.test/mcp?apiKey=abcdefgh&b=1", "https://x.test/mcp?apiKey=withheld&b=1" },
        { "--access-token='abcdefgh' x", "--access-token='withheld' x" },
        { "Authorization: Bearer abcd1234", "Authorization: Bearer withheld" },
        { "Basic knowledge of keys=1", NULL },
        { "TOKEN=$TOKEN make", NULL },
        { "ls --sort-key=name", NULL },
        { "Bash(git push:*)", NULL },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        cleanup_free char *got = secret_blank(cases[i][0]);
        assert_string_equal(got ? got : "", cases[i][1] ? cases[i][1] : "");
    }
}

TEST(a_document_loses_its_tokens_and_nothing_else)
{
    cleanup_json json_t *document = parse(
        "{'env': {'A_TOKEN': 'x', 'B': 'y'}, 'args': ['--api-key', 'abcdefgh', '--keyboard', 'de'],"
        " 'env_key': 'PROVIDER_2_API_KEY', 'oauth': {'client_secret': 'abcdefgh12345678'}}");
    struct secret_scrub scrub = { 0 };
    secret_scrub(&scrub, document);
    assert_document(document,
                    "{'env': {'B': 'y'}, 'args': ['--api-key', 'withheld', '--keyboard', 'de'],"
                    " 'env_key': 'PROVIDER_2_API_KEY', 'oauth': {}}");
    assert_int_equal(scrub.removed.count, 2);
    assert_int_equal(scrub.blanked, 1);
    strv_free(&scrub.removed);
}

TEST(only_the_hosts_changes_are_made_inside)
{
    static const char *const cases[][4] = {
        /* before, after, inside, wanted */
        { "{'a': 1}", "{'a': 1}", "{'a': 2}", "{'a': 2}" },
        { "{'a': 1}", "{'a': 1}", "{}", "{}" },
        { "{'a': 1}", "{'a': 3}", "{'a': 2}", "{'a': 3}" },
        { "{'a': 1}", "{}", "{'a': 1, 'b': 2}", "{'b': 2}" },
        { "{'t': {'a': 1}}", "{'t': {'a': 2}}", "{'t': {'b': 1}}", "{'t': {'a': 2, 'b': 1}}" },
        { "{'t': {'a': 1}}", "{}", "{'t': {'a': 1, 'b': 1}}", "{'t': {'b': 1}}" },
        { "{'t': {'a': 1}}", "{'t': {'a': 2}}", "{'t': 7}", "{'t': {'a': 2}}" },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        cleanup_json json_t *before = parse(cases[i][0]);
        cleanup_json json_t *after = parse(cases[i][1]);
        cleanup_json json_t *inside = parse(cases[i][2]);
        document_apply_changes(inside, before, after);
        assert_document(inside, cases[i][3]);
    }
}

TEST(claims_of_any_length_survive_a_token)
{
    static const char *const cases[] = { "{'a': '?'}", "{'a': '?>'}", "{'a': '?>~'}" };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        cleanup_json json_t *claims = parse(cases[i]);
        cleanup_free char *token = login_jwt_make(claims, "signature");
        cleanup_json json_t *read = login_jwt_claims(token);
        assert_document(read, cases[i]);
    }
    assert_null(login_jwt_claims("no dots"));
}

TEST(a_reply_without_a_new_refresh_token_keeps_the_old_one)
{
    cleanup_json json_t *content =
        parse("{'claudeAiOauth': {'accessToken': 'a', 'refreshToken': 'r'}}");
    cleanup_json json_t *reply = parse("{'access_token': 'b', 'expires_in': 1e300}");
    login_format_claude.update(content, reply, 1000);
    assert_document(content, "{'claudeAiOauth': {'accessToken': 'b', 'refreshToken': 'r',"
                             " 'expiresAt': 4600000}}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tokens_are_told_from_plain_settings),
        cmocka_unit_test(only_the_token_is_taken_out_of_a_text),
        cmocka_unit_test(a_document_loses_its_tokens_and_nothing_else),
        cmocka_unit_test(only_the_hosts_changes_are_made_inside),
        cmocka_unit_test(claims_of_any_length_survive_a_token),
        cmocka_unit_test(a_reply_without_a_new_refresh_token_keeps_the_old_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
