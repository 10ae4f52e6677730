/* The readers and writers of what requests and replies carry. */
#include "unit.h"

#include "base/text.h"
#include "gateway/inspect/auth.h"
#include "gateway/inspect/codec.h"
#include "gateway/inspect/events.h"
#include "gateway/inspect/graphql.h"
#include "gateway/inspect/model.h"
#include "gateway/inspect/push.h"
#include "gateway/inspect/sigv4.h"

#define ZERO "0000000000000000000000000000000000000000"
#define ONE "1111111111111111111111111111111111111111"

enum { ALL = MODEL_WEB_SEARCH | MODEL_WEB_FETCH | MODEL_REMOTE_MCP };

static struct cursor text(const char *string)
{
    return cursor_of(string, strlen(string));
}

/* The cases spell JSON with single quotes. */
static char *json(const char *quoted)
{
    return double_quotes(xstrdup(quoted));
}

TEST(a_placeholder_is_swapped_in_each_known_form)
{
    static const char *const cases[][2] = {
        { "FAKE", "real" },
        { "Bearer FAKE", "Bearer real" },
        { "token  FAKE", "token  real" },
        { "Token token=\"FAKE\"", "Token token=\"real\"" },
        { "session=FAKE", "session=real" },
        { "Basic FAKE", "Basic real" },
        { "Basic bWU6RkFLRQ==", "Basic bWU6cmVhbA==" }, /* me:FAKE */
        { "basic RkFLRTo=", "Basic cmVhbDo=" },         /* FAKE: */
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        cleanup_free char *swapped = auth_swap(cases[i][0], "FAKE", "real");
        assert_string_equal(swapped ? swapped : "nothing", cases[i][1]);
    }
}

TEST(a_placeholder_beside_another_key_is_not_swapped)
{
    static const char *const cases[] = {
        "Bearer other, FAKE", "Bearer FAKE other", "Bearer FAKEx",           "Bearer xFAKE",
        "a=other; b=FAKE",    "Bearer %FAKE",      "Basic RkFLRTpvdGhlcg==", /* FAKE:other */
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_null(auth_swap(cases[i], "FAKE", "real"));
        assert_true(auth_mentions(cases[i], "FAKE"));
    }
    assert_true(auth_headers_alike("x-api-key", "Authorization"));
    assert_true(auth_headers_alike("x-own", "X_Own"));
    assert_false(auth_headers_alike("x-own", "authorization"));
}

static void put_packet(struct buf *out, const char *line, const char *capabilities)
{
    buf_printf(out, "%04zx%s", 4 + strlen(line) + (capabilities ? strlen(capabilities) + 1 : 0),
               line);
    if (capabilities) {
        buf_put_u8(out, 0);
        buf_put_text(out, capabilities);
    }
}

TEST(a_push_is_read_however_it_is_cut)
{
    cleanup_buf struct buf body = BUF_INIT(1000);
    struct push push = { 0 };
    put_packet(&body, "shallow " ONE "\n", NULL);
    put_packet(&body, ZERO " " ONE " refs/heads/new", " report-status-v2 side-band-64k");
    put_packet(&body, ONE " " ZERO " refs/heads/old\n", NULL);
    buf_put_text(&body, "0000");
    for (size_t length = 0; length < body.length; length++)
        assert_int_equal(push_parse(&push, cursor_of(body.data, length)), PUSH_INCOMPLETE);
    assert_int_equal(push_parse(&push, buf_cursor(&body)), PUSH_COMPLETE);
    assert_int_equal(push.count, 2);
    assert_string_equal(push.commands[1].ref, "refs/heads/old");
    assert_true(push.commands[1].deletes && !push.commands[0].deletes);
    assert_true(push.reports && push.side_band && !push.has_options);
    push_free(&push);
}

TEST(a_push_that_a_server_might_read_otherwise_is_malformed)
{
    static const char *const lines[] = {
        "push-cert",
        ZERO " " ONE " refs/heads/agent/../main",
        ZERO " " ONE " refs/heads/agent//x",
        ZERO " " ONE " refs/heads/agent/x refs/heads/main",
        ZERO " " ONE " refs/heads/agent/x\nrefs/heads/main",
        ZERO " " ONE " HEAD",
        ZERO " " ONE "11 refs/heads/x",
    };
    for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
        cleanup_buf struct buf body = BUF_INIT(1000);
        struct push push = { 0 };
        put_packet(&body, lines[i], NULL);
        assert_int_equal(push_parse(&push, buf_cursor(&body)), PUSH_MALFORMED);
        push_free(&push);
    }
    assert_int_equal(push_parse(&(struct push){ 0 }, text("0001")), PUSH_MALFORMED);
    assert_int_equal(push_parse(&(struct push){ 0 }, text("+004")), PUSH_MALFORMED);
}

TEST(mutations_are_named_by_their_fields)
{
    static const char *const cases[][2] = {
        { "{ viewer { login } }", "" },
        { "query mutation($a: [Int] = [1, -2.5e3]) @x(y: {z: \"mutation {a}\"}) { mutation }", "" },
        { "# mutation { a }\r\n{ a(b: \"\"\" \" } mutation { c \"\"\") }", "" },
        { "mutation { allowed: forbidden(a: \"\\\" }\") { id } __typename }", "forbidden" },
        { "query A { a } mutation B { b, c } mutation C { b }", "b c" },
        { "mutation { ... on Mutation { a } ... @skip(if: false) { b } }", "a b" },
        { "mutation { ...F } fragment F on M { a ...G } fragment G on M { b ...F }", "a b" },
        { "mutation { a { ...F } } fragment F on T { id }", "a" },
        { "mutation { ...F } fragment F on M { a } fragment F on M { b }", "a b" },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        cleanup_strv struct strv mutations = { 0 };
        struct error err;
        assert_int_equal(graphql_read_document(text(cases[i][0]), &mutations, &err), 0);
        cleanup_free char *names = strv_join(&mutations, " ");
        assert_string_equal(names, cases[i][1]);
    }
}

TEST(graphql_that_a_server_might_read_otherwise_is_refused)
{
    static const char *const bodies[] = {
        "{'query':''}",
        "{'query':'{ a'}",
        "{'query':'{ a ) }'}",
        "{'query':'subscription { a }'}",
        "{'query':'{ a } #\\rmutation { b }'}",
        "{'query':'{ a } #\\u2028mutation { b }'}",
        "{'query':'{ a(b: \\'\\n) } mutation { c(d: \\') }'}",
        "{'query':'{ a(b: \\'\\'\\'\\\\\\'\\'\\') } mutation { c } #\\'\\'\\') }'}",
        "{'query':'{ a }\\u0000mutation { b }'}",
        "{'query':'{ a }','query':'mutation { b }'}",
        "{'query':'{ a }','Query':'mutation { b }'}",
        "{'query':'{ a }','extensions':{'persistedQuery':{}}}",
        "{'id':'stored'}",
        "[{'query':'{ a }'},{'query':7}]",
        "[]",
    };
    for (size_t i = 0; i < ARRAY_SIZE(bodies); i++) {
        cleanup_strv struct strv mutations = { 0 };
        cleanup_free char *body = json(bodies[i]);
        struct error err;
        if (graphql_read_json(text(body), &mutations, &err) == 0)
            fail_msg("took %s", body);
    }
    cleanup_strv struct strv mutations = { 0 };
    cleanup_free char *batch = json("[{'query':'{a}','variables':{}},{'query':'mutation{b}'}]");
    assert_int_equal(graphql_read_json(text(batch), &mutations, &(struct error){ 0 }), 0);
    assert_true(mutations.count == 1 && strv_contains(&mutations, "b"));
}

TEST(provider_side_tools_are_cut_out_and_the_rest_keeps_its_bytes)
{
    static const char *const cases[][2] = {
        { "{'t':0.70,'tools':[{'type':'web_search_20250305'},{'name':'a', "
          "'n':18446744073709551615}]}",
          "{'t':0.70,'tools':[{'name':'a','n':18446744073709551615}]}" },
        { "{'tools':[{'type':'web_fetch_20250910'}],'tool_choice':'required','s':'\\ud83d'}",
          "{'s':'\\ud83d'}" },
        { "{'tools':[{'type':'mcp'},{'type':'function'}],'tool_choice':'auto'}",
          "{'tools':[{'type':'function'}],'tool_choice':'auto'}" },
        { "{'mcp_servers':[{}],'web_search_options':{},'a':1}", "{'a':1}" },
        { "{'input':[{'tools':[{'type':'namespace','tools':[{'type':'web_search'}]}]}]}",
          "{'input':[{'tools':[{'type':'namespace','tools':[]}]}]}" },
        { "{'requests':[{'params':{'tools':[{'type':'mcp_toolset'}]}}]}",
          "{'requests':[{'params':{'tools':[]}}]}" },
        { "{'T\\u006fols':[{'type':'custom','TYPE':'web\\u005fsearch'}],'tool\xc5\xbf':[{'type':'"
          "mcp'}]}",
          "{}" },
        { "{'tools':[{'googleSearch':{}},{'url_context':{}}]}", "{}" },
        { "{'tools':[{'type':'shell','environment':{'network_policy':{}}}]}", "{}" },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        cleanup_free char *body = json(cases[i][0]);
        cleanup_free char *wanted = json(cases[i][1]);
        cleanup_buf struct buf out = BUF_INIT(1000);
        struct model_findings findings;
        assert_true(model_filter(text(body), 0, &out, &findings));
        assert_int_equal(findings.removed + findings.refused + out.length, 0);
        assert_true(model_filter(text(body), ALL, &out, &findings));
        assert_string_equal(buf_text(&out), wanted);
        assert_int_equal(findings.refused, 0);
    }
}

static struct model_findings findings_for(const char *quoted)
{
    cleanup_free char *body = json(quoted);
    cleanup_buf struct buf out = BUF_INIT(1000);
    struct model_findings findings;
    assert_true(model_filter(text(body), ALL, &out, &findings));
    return findings;
}

TEST(an_address_for_the_provider_to_fetch_is_refused)
{
    static const char *const bodies[] = {
        "{'messages':[{'content':[{'type':'image','source':{'type':'url','url':'https://a'}}]}]}",
        "{'messages':[{'content':[{'type':'tool_result','content':[{'source':{'url':'//a'}}]}]}]}",
        "{'messages':[{'content':[{'type':'image_url','image_url':{'url':'https://a'}}]}]}",
        "{'input':[{'content':[{'type':'input_file','file_url':'https://a'}]}]}",
        "{'input':[{'content':[{'type':'input_image','image_url':'http://a','type':'tool_use'}]}]}",
        "{'messages':[{'content':[{'image_url':{'type':'result','url':'https://a'}}]}]}",
        "{'prompt':{'id':'stored'}}",
        "{'model':'gpt-4o-search-preview'}",
    };
    for (size_t i = 0; i < ARRAY_SIZE(bodies); i++)
        if (!findings_for(bodies[i]).refused)
            fail_msg("took %s", bodies[i]);
}

TEST(the_agents_own_tools_and_data_pass)
{
    static const char *const bodies[] = {
        "{'tools':[{'name':'web_search','input_schema':{'properties':{'url':'a','tools':[]}}}]}",
        "{'tools':[{'type':'function','function':{'name':'web_fetch'}}]}",
        "{'messages':[{'content':[{'type':'tool_use','input':{'url':'https://a','plugins':1}}]}]}",
        "{'messages':[{'content':[{'content':[{'type':'web_search_result','url':'https://a'}]}]}]}",
        "{'input':[{'content':[{'type':'input_image','image_url':'data:image/png;base64,AA'}]}]}",
        "{'messages':[{'content':'{\\'tools\\':[{\\'type\\':\\'mcp\\'}]}'}],'mcp_servers':null}",
    };
    for (size_t i = 0; i < ARRAY_SIZE(bodies); i++) {
        struct model_findings findings = findings_for(bodies[i]);
        if (findings.removed || findings.refused)
            fail_msg("touched %s", bodies[i]);
    }
}

TEST(model_requests_are_counted_in_batches_and_messages)
{
    assert_int_equal(findings_for("{'requests':[{},{},{}]}").requests, 3);
    assert_int_equal(findings_for("{'type':'response.create'}").requests, 1);
    assert_true(model_path_is_inference("/v1/messages"));
    assert_false(model_path_is_inference("/v1/messages/count_tokens"));
    assert_int_equal(model_path_features("POST", "/v1/alpha/search"), MODEL_WEB_SEARCH);
    assert_int_equal(model_path_features("GET", "/mcp/readonly"), MODEL_REMOTE_MCP);
    assert_true(model_is_known_host("api.individual.githubcopilot.com"));
    assert_false(model_is_known_host("api.github.com"));
}

TEST(each_codec_round_trips_and_stops_at_the_limit)
{
    enum { SIZE = 128 * 1024 };
    cleanup_free uint8_t *zeros = xcalloc(1, SIZE);
    for (enum codec codec = CODEC_GZIP; codec <= CODEC_ZSTD; codec++) {
        cleanup_buf struct buf packed = BUF_INIT(4 * SIZE);
        cleanup_buf struct buf fits = BUF_INIT(2 * SIZE);
        cleanup_buf struct buf tight = BUF_INIT(2 * SIZE - 1);
        assert_true(codec_encode(codec, cursor_of(zeros, SIZE), &packed));
        assert_true(codec_encode(codec, cursor_of(zeros, SIZE), &packed));
        assert_true(codec_decode(codec, buf_cursor(&packed), &fits));
        assert_int_equal(fits.length, 2 * SIZE);
        assert_false(codec_decode(codec, buf_cursor(&packed), &tight));
        assert_true(tight.overflow);
        buf_reset(&fits);
        assert_false(codec_decode(codec, cursor_of(packed.data, packed.length - 1), &fits));
    }
}

TEST(events_end_at_an_empty_line_of_any_kind)
{
    static const char *const events[] = { "id: 1\ndata: a\ndata:b\n\n",
                                          "id: 1\r\ndata: a\r\ndata:b\r\n\r",
                                          "id: 1\rdata: a\rdata:b\r\r" };
    for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
        cleanup_buf struct buf data = BUF_INIT(100);
        cleanup_buf struct buf out = BUF_INIT(100);
        size_t scanned = 0;
        for (size_t length = 0; length < strlen(events[i]); length++)
            assert_int_equal(events_first_length(cursor_of(events[i], length), &scanned), 0);
        assert_int_equal(events_first_length(text(events[i]), &scanned), strlen(events[i]));
        events_get_data(text(events[i]), &data);
        assert_string_equal(buf_text(&data), "a\nb");
        events_put_with_data(text(events[i]), text("c"), &out);
        assert_string_equal(buf_text(&out), "id: 1\ndata: c\n\n");
    }
}

/* The example "get-vanilla-query-order-key-case" of AWS's test suite. */
TEST(a_request_is_signed_as_aws_signs_it)
{
    struct request_head head = { .method = "GET",
                                 .authority = "example.amazonaws.com",
                                 .path = "/",
                                 .query = "Param2=value2&Param1=value1" };
    struct sigv4 claim;
    headers_add(&head.headers, "X-Amz-Date", "20150830T123600Z");
    assert_true(sigv4_parse("AWS4-HMAC-SHA256 Credential=FAKE/20150830/us-east-1/service/"
                            "aws4_request, SignedHeaders=expect;host;x-amz-date, Signature=0",
                            &claim));
    sigv4_sign(&head, &claim,
               &(struct sigv4_key){ "AKIDEXAMPLE", "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY", "" },
               text(""));
    assert_string_equal(headers_get(&head.headers, "authorization"),
                        "AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/20150830/us-east-1/service/"
                        "aws4_request, SignedHeaders=host;x-amz-date, Signature="
                        "b97d918cfa904a5beff61c982a1b6f458b799221646efd99d3219ec94cdf2500");
    headers_free(&head.headers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_placeholder_is_swapped_in_each_known_form),
        cmocka_unit_test(a_placeholder_beside_another_key_is_not_swapped),
        cmocka_unit_test(a_push_is_read_however_it_is_cut),
        cmocka_unit_test(a_push_that_a_server_might_read_otherwise_is_malformed),
        cmocka_unit_test(mutations_are_named_by_their_fields),
        cmocka_unit_test(graphql_that_a_server_might_read_otherwise_is_refused),
        cmocka_unit_test(provider_side_tools_are_cut_out_and_the_rest_keeps_its_bytes),
        cmocka_unit_test(an_address_for_the_provider_to_fetch_is_refused),
        cmocka_unit_test(the_agents_own_tools_and_data_pass),
        cmocka_unit_test(model_requests_are_counted_in_batches_and_messages),
        cmocka_unit_test(each_codec_round_trips_and_stops_at_the_limit),
        cmocka_unit_test(events_end_at_an_empty_line_of_any_kind),
        cmocka_unit_test(a_request_is_signed_as_aws_signs_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
