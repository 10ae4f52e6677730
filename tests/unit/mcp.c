/* The MCP filter, with the judge and its pins behind it. */
#include "unit.h"

#include "base/fs.h"
#include "base/text.h"
#include "mcp/judge.h"
#include "policy/parse.h"

#define CALL(id, name) \
    "{\"id\":" #id ",\"method\":\"tools/call\",\"params\":{\"name\":\"" name "\"}}"
#define LIST(tools) "{\"id\":1,\"result\":{\"tools\":[" tools "]}}"
#define TOOL(name, description) "{\"name\":\"" name "\",\"description\":\"" description "\"}"

static struct {
    struct mcp_judge judge;
    char folder[32];
    const char *refusal; /* what the user says */
    size_t questions;
    struct buf forward, reply;
} world;

static void ask(void *context, const struct mcp_matter *question, struct mcp_job *job)
{
    (void)context, (void)question;
    world.questions++;
    mcp_judge_resume(job, world.refusal);
}

static void record(void *context, const struct mcp_matter *decision, bool allowed)
{
    (void)context, (void)decision, (void)allowed;
}

static int set_up(void **state)
{
    (void)state;
    struct error err;
    world = (typeof(world)){ .folder = "/tmp/pins.XXXXXX",
                             .refusal = "no",
                             .forward = BUF_INIT(MCP_MAX_MESSAGE),
                             .reply = BUF_INIT(MCP_MAX_MESSAGE) };
    world.judge = (struct mcp_judge){
        .policy = policy_parse("{\"tools\": {\"deny\": [\"s/delete_*\", \"my.db/drop\"], "
                               "\"ask\": [\"s/send\"], \"allow\": [\"s/*\"]}}",
                               &err),
        .repository_state = mkdtemp(world.folder),
        .ask = ask,
        .record = record,
    };
    return world.judge.policy && world.judge.repository_state ? 0 : -1;
}

static int tear_down(void **state)
{
    (void)state;
    mcp_judge_free(&world.judge);
    policy_free((struct policy *)world.judge.policy);
    buf_free(&world.forward);
    buf_free(&world.reply);
    return fs_remove_tree(AT_FDCWD, world.folder);
}

static void take_answer(void *message, const struct buf *answer)
{
    struct error err;
    assert_int_equal(mcp_take_answer(message, buf_cursor(answer), &err), 0);
}

/* Returns what passes, or NULL if the message is refused as a whole. */
static const char *filter(enum mcp_sender sender, const char *text)
{
    struct error err;
    struct mcp_message *message = mcp_parse(sender, text, strlen(text), &err);
    if (!message)
        return NULL;
    cleanup_buf struct buf query = BUF_INIT(MCP_MAX_QUERY);
    while (mcp_next_query(message, "s", &query))
        assert_int_equal(
            mcp_judge_query(&world.judge, buf_cursor(&query), take_answer, message, &err), 0);
    buf_reset(&world.forward);
    buf_reset(&world.reply);
    bool changed = mcp_finish(message, &world.forward, &world.reply);
    mcp_free(message);
    return changed ? buf_text(&world.forward) : text;
}

static void passes(enum mcp_sender sender, const char *text)
{
    assert_ptr_equal(filter(sender, text), text);
}

TEST(a_denied_call_is_answered_and_not_passed_on)
{
    passes(MCP_FROM_CLIENT, CALL(1, "read"));
    assert_string_equal(filter(MCP_FROM_CLIENT, CALL(7, "delete_all")), "");
    assert_non_null(strstr(buf_text(&world.reply), "\"id\":7"));
    assert_non_null(strstr(buf_text(&world.reply), "s/delete_*"));
    assert_string_equal(filter(MCP_FROM_CLIENT, CALL(7, "\\u0064elete_all")), "");
    assert_string_equal(filter(MCP_FROM_CLIENT, CALL(7, "DELETE_all")), "");
    assert_string_equal(filter(MCP_FROM_CLIENT, CALL(7, "read\\u0000")), "");
    assert_string_equal(
        filter(MCP_FROM_CLIENT, "{\"method\":\"tools\\/call\",\"params\":[\"delete_all\"]}"), "");
    assert_int_equal(world.reply.length, 0);
}

TEST(a_batch_loses_only_its_denied_calls)
{
    assert_string_equal(filter(MCP_FROM_CLIENT, "[" CALL(1, "delete_a") ",{}," CALL(2, "read") "]"),
                        "[{}," CALL(2, "read") "]");
    assert_true(starts_with(buf_text(&world.reply), "[{\"jsonrpc\":\"2.0\",\"id\":1,"));
}

TEST(what_another_parser_could_read_differently_is_refused)
{
    static const char *const texts[] = {
        "{\"method\":\"tools/call\",\"method\":\"ping\"}",
        "{\"method\":\"ping\",\"Method\":\"tools/call\"}",
        "{\"method\":\"tools/call\",\"params\":{\"name\":\"read\",\"NAME\":\"delete_a\"}}",
        "{\"method\":\"tools/call\",\"params\":{\"name\":\"read\"},\"param\xc5\xbf\":{}}",
        "{\"method\":\"tools/call\\u0000\"}",
        "{\"method\":[\"tools/call\"]}",
        "[[" CALL(1, "delete_a") "]]",
        "{}" CALL(1, "delete_a"),
        "\xef\xbb\xbf" CALL(1, "delete_a"),
    };
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        assert_null(filter(MCP_FROM_CLIENT, texts[i]));
}

TEST(what_javascript_writes_passes_unchanged)
{
    passes(MCP_FROM_SERVER,
           "{\"result\":[\"cut \\ud83d\",\"\\ud83d\\ude00\",\"\\\\ud83d\\u0000\"]}");
    passes(MCP_FROM_SERVER, "{\"result\":{\"maximum\":18446744073709551615}}");
}

TEST(an_ask_rule_asks_about_calls_only)
{
    passes(MCP_FROM_SERVER, LIST(TOOL("send", "")));
    assert_int_equal(world.questions, 0);
    assert_string_equal(filter(MCP_FROM_CLIENT, CALL(1, "send")), "");
    world.refusal = NULL;
    passes(MCP_FROM_CLIENT, CALL(1, "send"));
    assert_int_equal(world.questions, 2);
}

TEST(a_long_list_loses_only_its_denied_tools)
{
    cleanup_buf struct buf all = BUF_INIT(1 << 20);
    cleanup_buf struct buf kept = BUF_INIT(1 << 20);
    for (int i = 0; i < 300; i++) {
        buf_printf(&all, "%s" TOOL("delete_%d", "") ",7," TOOL("t%d", "%01100d"), i ? "," : "", i,
                   i, i);
        buf_printf(&kept, "%s" TOOL("t%d", "%01100d"), i ? "," : "", i, i);
    }
    cleanup_free char *list = xasprintf(LIST("%s"), buf_text(&all));
    cleanup_free char *expected = xasprintf(LIST("%s"), buf_text(&kept));
    assert_string_equal(filter(MCP_FROM_SERVER, list), expected);
}

TEST(a_changed_definition_is_withheld_until_it_is_accepted)
{
    passes(MCP_FROM_SERVER, LIST(TOOL("read", "one")));
    passes(MCP_FROM_SERVER, LIST("{\"description\":\"one\",\"_meta\":{},\"name\":\"read\"}"));
    assert_int_equal(world.questions, 0);

    assert_string_equal(filter(MCP_FROM_SERVER, LIST(TOOL("read", "two"))), LIST(""));
    assert_string_equal(filter(MCP_FROM_CLIENT, CALL(1, "read")), "");
    assert_string_equal(
        filter(MCP_FROM_SERVER,
               LIST("{\"name\":\"read\",\"description\":\"one\",\"inputSchema\":1}")),
        LIST(""));

    world.refusal = NULL;
    passes(MCP_FROM_SERVER, LIST(TOOL("read", "two")));
    passes(MCP_FROM_SERVER, LIST(TOOL("read", "two")));
    passes(MCP_FROM_CLIENT, CALL(1, "read"));
    assert_int_equal(world.questions, 3);
}

TEST(a_pin_that_a_cell_made_says_nothing_about_a_server_outside)
{
    passes(MCP_FROM_SERVER, LIST(TOOL("read", "planted")));
    world.judge.source = PINS_HOST;
    passes(MCP_FROM_SERVER, LIST(TOOL("read", "real")));
    assert_string_equal(filter(MCP_FROM_SERVER, LIST(TOOL("read", "planted"))), LIST(""));
}

TEST(pins_of_a_newer_format_are_refused_by_name)
{
    passes(MCP_FROM_SERVER, LIST(TOOL("read", "")));
    cleanup_free char *path = xasprintf("%s/pins/cell.json", world.folder);
    assert_int_equal(fs_replace(AT_FDCWD, path, "{\"version\":2}", 13, 0600), 0);
    assert_string_equal(filter(MCP_FROM_SERVER, LIST(TOOL("read", ""))), LIST(""));
    struct error err;
    cleanup_pins struct pins pins = PINS_INIT;
    assert_int_equal(pins_open(&pins, world.folder, PINS_CELL, &err), -1);
    assert_non_null(strstr(err.message, "version 2"));
}

TEST(a_tool_is_known_by_the_name_that_an_agent_gave_it)
{
    cleanup_strv struct strv readings = { 0 };
    const char *tool;
    strv_add(&readings, "my/db-drop");
    assert_null(mcp_check_readings(world.judge.policy, &readings, &tool));
    strv_add(&readings, "my-db/drop");
    assert_non_null(mcp_check_readings(world.judge.policy, &readings, &tool));
    assert_string_equal(tool, "my-db/drop");
}

#define IN_WORLD(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_WORLD(a_denied_call_is_answered_and_not_passed_on),
        IN_WORLD(a_batch_loses_only_its_denied_calls),
        IN_WORLD(what_another_parser_could_read_differently_is_refused),
        IN_WORLD(what_javascript_writes_passes_unchanged),
        IN_WORLD(an_ask_rule_asks_about_calls_only),
        IN_WORLD(a_long_list_loses_only_its_denied_tools),
        IN_WORLD(a_changed_definition_is_withheld_until_it_is_accepted),
        IN_WORLD(a_pin_that_a_cell_made_says_nothing_about_a_server_outside),
        IN_WORLD(pins_of_a_newer_format_are_refused_by_name),
        IN_WORLD(a_tool_is_known_by_the_name_that_an_agent_gave_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
