/* Policy files as people save them, and what is said about broken ones. */
#include "base/jsonc.h"
#include "base/text.h"
#include "policy/edit.h"
#include "policy/keys.h"
#include "policy/parse.h"
#include "policy/show.h"
#include "unit.h"

static struct error err;

static struct policy *parsed(const char *text)
{
    struct policy *policy = policy_parse(text, &err);
    if (!policy)
        fail_msg("%s: %s", text, err.message);
    return policy;
}

static void expect_same(const char *a, const char *b)
{
    cleanup_policy struct policy *first = parsed(a);
    cleanup_policy struct policy *second = parsed(b);
    if (!streq(policy_hash(first).hex, policy_hash(second).hex))
        fail_msg("%s differs from %s", a, b);
}

static const char everything[] =
    "{ \"version\": 1, \"presets\": [\"npm\"], \"tier\": \"native\",\n"
    "\"workspace\": { \"mode\": \"staged\", \"protect\": [\"deploy/**\"], \"delete\": \"ask\" },\n"
    "\"files\": { \"read\": [\"~/data\"], \"write\": [\"../out\"], \"hide\": [\"*.pem\"] },\n"
    "\"env\": { \"pass\": [\"APP_*\"], \"set\": { \"CI\": \"1\" } },\n"
    "\"network\": { \"allow\": [\"a.test\", { \"host\": \"b.test:8443\", \"methods\": [\"get\"] "
    "}],\n"
    "  \"hosts\": { \"A.test\": \"127.0.0.1\" }, \"forward\": [5432],\n"
    "  \"publish\": [\"8080:3000\", \"auto\"],\n"
    "  \"proxy\": { \"url\": \"http://me:hunter2@proxy.test:3128\", \"bypass\": [\"*.corp.test\"] "
    "} },\n"
    "\"credentials\": { \"KEY\": { \"from\": { \"file\": \"~/key\" }, \"hosts\": [\"a.test\"] } "
    "},\n"
    "\"commands\": { \"deny\": [\"git push\"], \"otherwise\": \"ask\" },\n"
    "\"ask\": { \"timeout\": \"1m30s\", \"approver\": [\"judge\", \"-v\"] },\n"
    "\"limits\": { \"memory\": \"1.5G\", \"cpus\": 0.5, \"time\": 60 } }";

static void expect_everything(const struct policy *policy)
{
    assert_int_equal(policy->workspace.mode, MODE_STAGED);
    assert_string_equal(policy->files.read.items[0]->text, "/home/user/data");
    assert_string_equal(policy->files.write.items[0]->text, "/home/user/out");
    assert_string_equal(policy->network.hosts.items[0]->text, "a.test");
    assert_int_equal(policy->network.publish.count, 1);
    assert_int_equal(policy->network.publish.items[0]->host_port, 8080);
    assert_true(policy->network.publish_auto);
    assert_string_equal(policy->credentials.items[0]->credential->from, "/home/user/key");
    assert_string_equal(policy->commands.deny.items[0]->words.items[1], "push");
    assert_int_equal(policy->commands.deny.items[0]->origin.line, 10);
    assert_string_equal(policy->ask.approver.items[1], "-v");
    assert_int_equal(policy->ask.timeout_ms, 90000);
    assert_int_equal(policy->limits.memory_bytes, 3ULL << 29);
    assert_int_equal(policy->limits.millicpus, 500);
    assert_int_equal(policy->limits.time_ms, 60000);
    assert_non_null(policy_passes_env(policy, "APP_X"));
    assert_null(policy_passes_env(policy, "MYAPP_X"));
}

TEST(no_policy_gives_the_documented_defaults)
{
    cleanup_policy struct policy *policy = parsed("{}");
    assert_int_equal(policy->workspace.mode, MODE_LIVE);
    assert_int_equal(policy->workspace.delete, DELETE_JOURNAL);
    assert_int_equal(policy->network.otherwise, POLICY_ASK);
    assert_int_equal(policy->network.secrets, SECRETS_REDACT);
    assert_int_equal(policy->model.web_search, POLICY_DENY);
    assert_int_equal(policy->commands.otherwise, POLICY_ALLOW);
    assert_int_equal(policy->ask.timeout_ms, 300000);
    assert_int_equal(policy->limits.processes, 4096);
    assert_int_equal(policy->limits.memory_bytes, 0);
    assert_int_equal(policy->record.max_bytes, 5ULL << 30);
}

TEST(packing_keeps_the_sections_that_were_asked_for)
{
    cleanup_policy struct policy *policy = parsed(everything);
    expect_everything(policy);
    cleanup_fd int whole = policy_pack_file(policy, POLICY_WHOLE, &err);
    cleanup_policy struct policy *copy = policy_unpack_file(whole, &err);
    expect_everything(copy);
    assert_string_equal(policy_hash(copy).hex, policy_hash(policy).hex);

    cleanup_buf struct buf packed = BUF_INIT(POLICY_MAX_PACKED);
    policy_pack(policy, POLICY_STEERING, &packed);
    assert_null(memmem(packed.data, packed.length, "hunter2", 7));
    for (size_t length = 0; length <= packed.length; length++) {
        struct cursor in = cursor_of(packed.data, length);
        cleanup_policy struct policy *part = policy_unpack(&in, &err);
        assert_int_equal(part && part->commands.deny.count == 1, length == packed.length);
    }
}

/* Whether the policy is accepted. If so, another process must get the same one. */
static bool survives_packing(const char *text)
{
    cleanup_policy struct policy *policy = policy_parse(text, &err);
    if (!policy)
        return false;
    cleanup_buf struct buf packed = BUF_INIT(POLICY_MAX_PACKED);
    policy_pack(policy, POLICY_WHOLE, &packed);
    struct cursor in = buf_cursor(&packed);
    cleanup_policy struct policy *copy = policy_unpack(&in, &err);
    if (!copy || !streq(policy_hash(copy).hex, policy_hash(policy).hex))
        fail_msg("%s: %s", text, copy ? "changes when it is read again" : err.message);
    return true;
}

TEST(a_normal_form_is_its_own_normal_form)
{
    static const char *const places[][2] = {
        { "{'network':{'allow':[{'host':'a.test','git':{'repos':['", "']}}]}}" },
        { "{'network':{'allow':[{'host':'a.test','paths':['/", "']}]}}" },
        { "{'network':{'allow':['a.test/", "']}}" },
        { "{'network':{'deny':['", "']}}" },
        { "{'network':{'deny':['tls://", "']}}" },
        { "{'network':{'hosts':{'", "':'127.0.0.1'}}}" },
        { "{'network':{'proxy':{'bypass':['", "']}}}" },
        { "{'files':{'read':['", "']}}" },
        { "{'files':{'hide':['", "']}}" },
        { "{'credentials':{'K':{'hosts':['a.test'],'from':{'file':'", "'}}}}" },
    };
    static const char *const parts[] = { "a", "B",   "1",   "/",   "/",    ".", "..", ".git",
                                         "*", "*.",  "~",   "$",   "[",    "]", ":",  "::1",
                                         ";", "%2e", "%2F", "%25", "\\\\", "{", "?",  "@" };
    unsigned seed = 1;
    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        size_t accepted = 0;
        for (int round = 0; round < 3000; round++) {
            cleanup_buf struct buf text = BUF_INIT(200);
            buf_put_text(&text, places[i][0]);
            for (int count = 1 + rand_r(&seed) % 5; count > 0; count--)
                buf_put_text(&text, parts[rand_r(&seed) % ARRAY_SIZE(parts)]);
            buf_put_text(&text, places[i][1]);
            cleanup_free char *policy = double_quotes(buf_take_text(&text));
            accepted += survives_packing(policy);
        }
        assert_true(accepted > 20);
    }
}

TEST(what_is_shown_reads_back_and_holds_no_password)
{
    cleanup_policy struct policy *policy = parsed(everything);
    cleanup_json json_t *shown = policy_to_json(policy);
    cleanup_free char *all = json_dumps(shown, 0);
    assert_null(strstr(all, "hunter2"));
    cleanup_free char *text = json_dumps(json_object_get(shown, "policy"), 0);
    expect_same(everything, text);
}

TEST(spelling_and_order_do_not_matter)
{
    const char *clean = "{\"network\":{\"allow\":[\"a.test\",\"b.test\"]}}";
    expect_same(
        clean, "\ufeff{\r\n// c \"\r\n\"network\":{/* } */\"allow\":[\"b.test\",\"A.Test.\",],},}");
    expect_same(clean, "{\"$schema\":\"x\",\"network\":{\"allow\":[{\"host\":\"a.test\"},\"b."
                       "test\",\"b.test\"]}}");
    expect_same(
        "{\"network\":{\"allow\":[\"HTTPS://u:p@A.test/v1/?q#f\"]}}",
        "{\"network\":{\"allow\":[{\"host\":\"a.test:443\",\"paths\":[\"/v1\",\"/v1/**\"]}]}}");
    expect_same("{\"limits\":{\"time\":\"2h\"}}", "{\"limits\":{\"time\":\"120 min\"}}");
    cleanup_policy struct policy *first = parsed(clean);
    cleanup_policy struct policy *second =
        parsed("{\"network\":{\"deny\":[\"a.test\",\"b.test\"]}}");
    assert_string_not_equal(policy_hash(first).hex, policy_hash(second).hex);
}

TEST(utf16_is_read_in_both_orders_with_or_without_a_mark)
{
    static const uint16_t units[] = { 0xfeff, '[', '"', 0xe9, 0xd83d, 0xde00, '"', ']' };
    for (int form = 0; form < 4; form++) {
        cleanup_buf struct buf text = BUF_INIT(100);
        for (size_t i = form & 1; i < ARRAY_SIZE(units); i++)
            buf_put_u16(&text, form & 2 ? __builtin_bswap16(units[i]) : units[i]);
        cleanup_json json_t *list = jsonc_parse("f", buf_cursor(&text), 0, &err);
        assert_string_equal(json_string_value(json_array_get(list, 0)), "\u00e9\U0001f600");
        assert_null(jsonc_parse("f", cursor_of(text.data, text.length - 1), 0, &err));
        assert_non_null(strstr(err.message, "UTF-16"));
    }
}

TEST(errors_name_the_place_and_the_cause)
{
    static const char *const cases[][2] = {
        { "{\n  \"netwrok\": {}}", ":2:3: unknown key 'netwrok'; did you mean 'network'?" },
        { "{\"network\": {\"alow\": []}}",
          ":1:14: unknown key 'network.alow'; did you mean 'network.allow'" },
        { "{\"mode\": \"live\"}", "did you mean 'model'" },
        { "{\"hide\": []}", "did you mean 'files.hide'" },
        { "{\"network.allow\": []}", "unknown key 'network.allow'" },
        { "{/* \u00e9 */\"tier\": \"native\", \"tier\": \"native\"}",
          ":1:27: the key \"tier\" is repeated" },
        { "{\n\u201cfiles\u201d: {}}", ":2:1: a curly quote" },
        { "{\"files\u201d: {}\n}", ":1:8: a curly quote" },
        { "{\u00a0}", ":1:2: a no-break space" },
        { "{\"files\": {\"read\": [", "ends too early" },
        { "{} /* x", ":1:4: this comment never ends" },
        { "{\"files\": {\"read\": [,]}}", ":1:21: not valid JSON" },
        { "[]", "expected an object" },
        { "{\"files\": {\"read\": \"/x\"}}", "files.read: expected a list in [ ], not text" },
        { "{\"new\": 1, \"version\": 2}", "reads version 1, not 2" },
        { "{\"workspace\": {\"mode\": \"readonly\"}}", "did you mean 'read-only'" },
        { "{\"network\": {\"otherwise\": \"allow\"}}", "unknown value 'allow'" },
        { "{\"network\": {\"allow\": [{\"host\": \"a.b\",\n \"method\": 1}]}}",
          ":2:2: network.allow: unknown key 'method'; did you mean 'methods'" },
        { "{\"network\": {\"allow\": [\"a*.b\"]}}", "is not a host" },
        { "{\"network\": {\"allow\": [\"a.b:70000\"]}}", "no valid port" },
        { "{\"network\": {\"deny\": [\"10.0.0.0/8\"]}}", "ranges of addresses" },
        { "{\"network\": {\"allow\": [{\"host\": \"a.b\", \"paths\": [\"v1\"]}]}}",
          "can never match" },
        { "{\"network\": {\"allow\": [{\"host\": \"a.b\", \"paths\": []}]}}", "can never match" },
        { "{\"network\": {\"allow\": [{\"host\": \"a.b\", \"git\": {\"push\": [\"main\"]}}]}}",
          "whole ref" },
        { "{\"network\": {\"allow\": [{\"host\": \"a.b\", \"git\": {\"repos\": "
          "[\"a.git.git\"]}}]}}",
          "can never match" },
        { "{\"network\": {\"deny\": [{\"host\": \"a.b\", \"git\": {\"repos\": [\"a//b\"]}}]}}",
          "can never match" },
        { "{\"network\": {\"allow\": [{\"host\": \"a.b\", \"protocol\": \"tcp\"}]}}",
          "needs a port" },
        { "{\"network\": {\"allow\": [{\"host\": \"a.b\", \"protocol\": \"tls\", \"methods\": "
          "\"read\"}]}}",
          "cannot be seen" },
        { "{\"network\": {\"allow\": [{\"host\": \"a.b\", \"model\": \"x\"}]}}",
          "unknown key 'model'" },
        { "{\"network\": {\"quiet\": []}}", "unknown key" },
        { "{\"supplies\": {}}", "unknown key" },
        { "{\"network\": {\"hosts\": {\"a.b\": \"c.d\"}}}", "not an IP address" },
        { "{\"credentials\": {\"K\": {\"from\": {\"env\": \"K\"}}}}", "must name the hosts" },
        { "{\"credentials\": {\"K\": {\"from\": {\"value\": \"K\"}}}}", "unknown key 'value'" },
        { "{\"files\": {\"hide\": [\"\"]}}", "is empty" },
        { "{\"files\": {\"hide\": [\"a\\\\x\"]}}", "can never match" },
        { "{\"files\": {\"hide\": [\"[a\"]}}", "can never match" },
        { "{\"files\": {\"hide\": [\"!a\"]}}", "can never match" },
        { "{\"files\": {\"hide\": [\"../a\"]}}", "can never match" },
        { "{\"files\": {\"hide\": [\"*.{a,b}\"]}}", "can never match" },
        { "{\"files\": {\"hide\": [\"$HOME/a\"]}}", "can never match" },
        { "{\"files\": {\"read\": [\"~/a/**\"]}}", "plain path" },
        { "{\"commands\": {\"deny\": [\"Bash(git push:*)\"]}}", "can never match" },
        { "{\"commands\": {\"deny\": [\"curl | sh\"]}}", "can never match" },
        { "{\"commands\": {\"deny\": [\"git\u00a0push\"]}}", "no-break" },
        { "{\"tools\": {\"deny\": [\"github\"]}}", "can never match" },
        { "{\"limits\": {\"memory\": \"8 gigs\"}}", "is not a size" },
        { "{\"limits\": {\"time\": \"1h30\"}}", "is not a duration" },
        { "{\"limits\": {\"processes\": 0}}", "above zero" },
        { "{\"limits\": {\"upload\": 1e30}}", "too large" },
        { "{\"lock\": [\"network\"]}", "only the managed policy" },
        { "{\"image\": \"--privileged\"}", "is not a name" },
        { "{\"kubernetes\": {\"context\": \"a b\"}}", "is not a name" },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        cleanup_policy struct policy *policy = policy_parse(cases[i][0], &err);
        if (policy || !starts_with(err.message, "policy.json:") ||
            !strstr(err.message, cases[i][1]))
            fail_msg("%s: %s", cases[i][0], policy ? "accepted" : err.message);
    }
}

TEST(size_and_depth_are_limited)
{
    for (size_t extra = 0; extra < 2; extra++) {
        cleanup_buf struct buf text = BUF_INIT(2 * JSONC_MAX_BYTES);
        size_t depth = JSONC_MAX_DEPTH + extra;
        memset(buf_extend(&text, depth), '[', depth);
        memset(buf_extend(&text, depth), ']', depth);
        cleanup_json json_t *deep = jsonc_parse("f", buf_cursor(&text), 0, &err);
        assert_int_equal(deep == NULL, extra);
        buf_reset(&text);
        memset(buf_extend(&text, JSONC_MAX_BYTES + extra), ' ', JSONC_MAX_BYTES + extra);
        cleanup_json json_t *large = jsonc_parse("f", buf_cursor(&text), 0, &err);
        assert_int_equal(large == NULL, extra);
    }
}

TEST(edits_keep_comments_and_layout)
{
    static const struct {
        const char *before, *key, *value, *after;
        enum policy_edit edit;
    } cases[] = {
        { "", "network.allow", "A.test", "{\n  \"network\": { \"allow\": [\"a.test\"] }\n}\n",
          EDIT_ADD },
        { "{\r\n\t\"presets\": [\r\n\t\t\"npm\" // js\r\n\t]\r\n}", "presets", "go",
          "{\r\n\t\"presets\": [\r\n\t\t\"npm\", // js\r\n\t\t\"go\"\r\n\t]\r\n}", EDIT_ADD },
        { "{\"presets\": [\"npm\",]}", "presets", "go", "{\"presets\": [\"npm\", \"go\"]}",
          EDIT_ADD },
        { "{\"presets\": [\"npm\"]}", "presets", "npm", "{\"presets\": [\"npm\"]}", EDIT_ADD },
        { "{\"limits\": {\"cpus\": /* ! */ 1}}", "limits.cpus", "2",
          "{\"limits\": {\"cpus\": /* ! */ 2}}", EDIT_ADD },
        { "{\"env\": {}}", "env.set", "A=b=c", "{\"env\": {\"set\": { \"A\": \"b=c\" }}}",
          EDIT_ADD },
        { "{\"files\": {}}", "files.read", "../data", "{\"files\": {\"read\": [\"~/data\"]}}",
          EDIT_ADD },
        { "{\"presets\": [\"a\", \"b\", \"c\"]}", "presets", "b", "{\"presets\": [\"a\", \"c\"]}",
          EDIT_REMOVE },
        { "{\"presets\": [\"a\", \"b\"]}", "presets", "b", "{\"presets\": [\"a\"]}", EDIT_REMOVE },
        { "{\"presets\": [\n  \"a\", // one\n  \"b\"\n]}", "presets", "b",
          "{\"presets\": [\n  \"a\" // one\n]}", EDIT_REMOVE },
        { "{\"network\": {\"deny\": [{\"host\": \"A.b\", \"methods\": \"read\"}]}}", "network.deny",
          "a.b", "{\"network\": {\"deny\": []}}", EDIT_REMOVE },
        { "{\"network\": {\"hosts\": {\"a.b\": \"::1\"}}}", "network.hosts", "a.b",
          "{\"network\": {\"hosts\": {}}}", EDIT_REMOVE },
        { "{\"typo\": 1, /* x */ \"version\": 1}", "typo", NULL, "{/* x */ \"version\": 1}",
          EDIT_REMOVE },
    };
    cleanup_policy struct policy *policy = parsed("{}");
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        cleanup_buf struct buf text = BUF_INIT(JSONC_MAX_BYTES);
        buf_put_text(&text, cases[i].before);
        int changed = policy_edit(policy, "f", &text, cases[i].edit, cases[i].key, cases[i].value,
                                  NULL, &err);
        assert_string_equal(buf_text(&text), cases[i].after);
        assert_int_equal(changed, !streq(cases[i].before, cases[i].after));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_policy_gives_the_documented_defaults),
        cmocka_unit_test(packing_keeps_the_sections_that_were_asked_for),
        cmocka_unit_test(a_normal_form_is_its_own_normal_form),
        cmocka_unit_test(what_is_shown_reads_back_and_holds_no_password),
        cmocka_unit_test(spelling_and_order_do_not_matter),
        cmocka_unit_test(utf16_is_read_in_both_orders_with_or_without_a_mark),
        cmocka_unit_test(errors_name_the_place_and_the_cause),
        cmocka_unit_test(size_and_depth_are_limited),
        cmocka_unit_test(edits_keep_comments_and_layout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
