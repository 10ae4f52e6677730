/* The gateway's parsers and tables. */
#include "unit.h"

#include "base/text.h"
#include "gateway/client_hello.h"
#include "gateway/dns.h"
#include "gateway/gateway.h"
#include "gateway/http1.h"
#include "gateway/names.h"
#include "gateway/proxy.h"
#include "gateway/websocket.h"

#include <stdio.h>

#define BYTES(text) cursor_of(text, sizeof(text) - 1)

static struct evbuffer *buffer_of(struct cursor bytes)
{
    struct evbuffer *buffer = gateway_buffer();
    evbuffer_add(buffer, bytes.at, bytes.left);
    return buffer;
}

static const char *host_behind(uint32_t value)
{
    static char host[HOST_SIZE];
    struct address address = { { [10] = 0xff, 0xff, value >> 24, value >> 16, value >> 8, value } };
    return names_host(&address, host) ? host : "nothing";
}

TEST(a_made_up_address_leads_back_to_its_name_until_it_is_forgotten)
{
    uint32_t first = names_address("first.test", false);
    assert_int_equal(first >> 22, 0x7f400000 >> 22);
    assert_string_equal(host_behind(first), "first.test");
    assert_string_equal(host_behind(names_address("first.test", true)), "first.test");
    assert_string_equal(host_behind(names_address("app.localhost", false)), "127.0.0.1");
    assert_string_equal(host_behind(0xc0000201), "192.0.2.1");
    for (int i = 0; i < NAMES_MAX; i++) {
        char name[32];
        snprintf(name, sizeof name, "n%d.test", i);
        assert_string_equal(host_behind(names_address(name, false)), name);
    }
    assert_string_equal(host_behind(first), "nothing");
}

TEST(a_dns_label_cannot_smuggle_a_dot_or_a_pointer)
{
    struct dns_query query;
#define QUERY(name) BYTES("\0\1\1\0\0\1\0\0\0\0\0\0" name "\0\1\0\1")
    assert_true(dns_parse_query(QUERY("\3API\4test\0"), &query));
    assert_string_equal(query.host, "api.test");
    assert_true(dns_parse_query(QUERY("\10api.test\0"), &query));
    assert_string_equal(query.host, "");
    assert_false(dns_parse_query(QUERY("\300\14"), &query));
}

TEST(a_client_hello_with_two_names_is_refused)
{
    static const char name[] = "\0\0\0\15\0\13\0\0\10api.test";
    for (size_t count = 0; count <= 2; count++) {
        cleanup_buf struct buf record = BUF_INIT(256);
        size_t extensions = count * (sizeof name - 1);
        buf_put(&record, "\26\3\1", 3);
        buf_put_u16(&record, 44 + extensions);
        buf_put_u32(&record, 1 << 24 | (40 + extensions));
        buf_put(&record, (char[38]){ 0 }, 38);
        buf_put_u16(&record, extensions);
        for (size_t i = 0; i < count; i++)
            buf_put(&record, name, sizeof name - 1);
        char host[HOST_SIZE];
        assert_int_equal(client_hello_parse(cursor_of(record.data, record.length - 1), host),
                         CLIENT_HELLO_INCOMPLETE);
        assert_int_equal(client_hello_parse(buf_cursor(&record), host),
                         count < 2 ? CLIENT_HELLO_READ : CLIENT_HELLO_BAD);
        assert_string_equal(host, count ? "api.test" : "");
    }
}

TEST(a_response_with_ambiguous_framing_is_refused)
{
    static const struct {
        const char *text;
        enum http1_result result;
    } cases[] = {
        { "HTTP/1.1 200\r\nContent-Length: 0\r\n\r\n", HTTP1_DONE },
        { "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n", HTTP1_MORE },
        { "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", HTTP1_BAD },
        { "HTTP/1.1 200 OK\r\nContent-Length: 99999999999999999999\r\n\r\n", HTTP1_BAD },
        { "HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", HTTP1_BAD },
        { "HTTP/1.1 101 OK\r\nUpgrade: h2c\r\n\r\n", HTTP1_BAD },
        { "HTTP/1.1 2000 OK\r\n\r\n", HTTP1_BAD },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct evbuffer *in = buffer_of(cursor_of(cases[i].text, strlen(cases[i].text)));
        struct response_head head = { 0 };
        assert_int_equal(http1_read_response(&(struct http1_reader){ 0 }, in, "GET", &head),
                         cases[i].result);
        headers_free(&head.headers);
        evbuffer_free(in);
    }
}

static int read_frames(struct cursor bytes, const char *last_message)
{
    struct websocket_reader *reader = websocket_reader_new(false);
    struct evbuffer *in = buffer_of(bytes);
    struct evbuffer *payload = gateway_buffer();
    enum websocket_opcode opcode = WEBSOCKET_PING;
    int result;
    while ((result = websocket_read(reader, in, &opcode, payload)) > 0 && opcode == WEBSOCKET_PING)
        ;
    assert_true(cursor_equals(cursor_of(evbuffer_pullup(payload, -1), evbuffer_get_length(payload)),
                              last_message));
    websocket_reader_free(reader);
    evbuffer_free(in);
    evbuffer_free(payload);
    return result;
}

TEST(websocket_fragments_are_joined_and_what_cannot_be_read_is_refused)
{
    assert_int_equal(read_frames(BYTES("\1\1x\211\0\200\1y"), "xy"), 1);
    assert_int_equal(read_frames(BYTES("\1\1x"), ""), 0);
    assert_int_equal(read_frames(BYTES("\301\1x"), ""), -1);      /* compressed */
    assert_int_equal(read_frames(BYTES("\200\1x"), ""), -1);      /* continues nothing */
    assert_int_equal(read_frames(BYTES("\1\1x\201\1y"), ""), -1); /* interleaved */
    assert_int_equal(read_frames(BYTES("\202\177\0\0\0\0\2\0\0\1"), ""), -1); /* too long */
}

TEST(no_proxy_names_domains_ports_and_ranges)
{
    static const struct {
        const char *list, *host;
        bool named;
    } cases[] = {
        { "corp.example", "a.corp.example", true },
        { "x, .Corp.Example", "corp.example", true },
        { "*.corp.example", "a.corp.example", true },
        { "corp.example", "notcorp.example", false },
        { "a.test:443", "a.test", true },
        { "a.test:8443", "a.test", false },
        { "192.0.2.0/25", "192.0.2.127", true },
        { "192.0.2.0/25", "192.0.2.128", false },
        { "2001:db8::/32", "2001:db8::1", true },
        { "192.0.2.0/", "192.0.2.1", false },
        { "*", "a.test", true },
        { ",.,", "a.test", false },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct endpoint to = { .port = 443 };
        text_copy(to.host, sizeof to.host, cases[i].host);
        if (proxy_list_names(cases[i].list, &to) != cases[i].named)
            fail_msg("'%s' against %s", cases[i].list, cases[i].host);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_made_up_address_leads_back_to_its_name_until_it_is_forgotten),
        cmocka_unit_test(a_dns_label_cannot_smuggle_a_dot_or_a_pointer),
        cmocka_unit_test(a_client_hello_with_two_names_is_refused),
        cmocka_unit_test(a_response_with_ambiguous_framing_is_refused),
        cmocka_unit_test(websocket_fragments_are_joined_and_what_cannot_be_read_is_refused),
        cmocka_unit_test(no_proxy_names_domains_ports_and_ranges),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
