/* Verdicts on hosts, requests and addresses. Nothing here makes a socket. */
#include "base/text.h"
#include "policy/net.h"
#include "policy/parse.h"
#include "unit.h"

static struct error err;

/* Single quotes stand for double ones. */
static struct policy *with_network(const char *section)
{
    cleanup_free char *text = double_quotes(xasprintf("{'network': {%s}}", section));
    struct policy *policy = policy_parse(text, &err);
    if (!policy)
        fail_msg("%s", err.message);
    return policy;
}

/* Reads "METHOD URL [DETAIL]"; the detail is body, upgrade, query, invalid, +MUTATION, or a ref
 * with
 * ":" before it for a delete. */
static struct net_verdict verdict_on(const struct policy *policy, const char *line)
{
    cleanup_strv struct strv words = { 0 };
    strv_split(&words, line, ' ');
    cleanup_url struct url url = { 0 };
    assert_int_equal(url_parse(&url, words.items[1], &err), 0);
    const char *detail = words.items[2] ? words.items[2] : "";
    struct net_request request = {
        .host = url.host,
        .port = url.port ? url.port : 443,
        .method = words.items[0],
        .path = url.path,
        .query = url.query,
        .has_body = streq(detail, "body") || *words.items[0] == 'P',
        .upgrade = streq(detail, "upgrade"),
        .ref = strstr(detail, "refs/"),
        .deletes_ref = *detail == ':',
        .graphql = *detail == '+'             ? GRAPHQL_MUTATION
                   : streq(detail, "query")   ? GRAPHQL_QUERY
                   : streq(detail, "invalid") ? GRAPHQL_INVALID
                                              : GRAPHQL_UNREAD,
        .mutation = *detail == '+' ? detail + 1 : NULL,
    };
    return policy_check_request(policy, &request);
}

/* Each line is "OUTCOME REQUEST"; "refs" and "graphql" say that the body is needed. */
static void expect_lines(const struct policy *policy, const char *const *lines)
{
    for (; *lines; lines++) {
        struct net_verdict verdict = verdict_on(policy, strchr(*lines, ' ') + 1);
        const char *got = verdict.needs == NET_NEEDS_REFS ? "refs"
                          : verdict.needs == NET_NEEDS_GRAPHQL
                              ? "graphql"
                              : policy_decision_name(verdict.decision);
        if (!starts_with(*lines, got))
            fail_msg("got %s for: %s", got, *lines);
        assert_true(!verdict.needs || verdict.decision == POLICY_DENY);
    }
}

#define EXPECT(policy, ...) expect_lines(policy, (const char *const[]){ __VA_ARGS__, NULL })

TEST(hosts_match_by_name_depth_and_port)
{
    cleanup_policy struct policy *policy =
        with_network("'allow': ['a.test', '*.b.test', 'c.test:8443', 'localhost:81']");
    EXPECT(policy, "allow POST A.TEST.", "allow GET http://a.test", "ask GET a.test:8443",
           "ask GET x.a.test", "ask GET xa.test", "allow GET x.y.b.test", "ask GET b.test",
           "ask GET xb.test", "allow GET c.test:8443", "ask GET c.test", "allow GET 127.0.0.1:81",
           "allow GET [::1]:81");
}

TEST(star_is_any_public_host)
{
    cleanup_policy struct policy *policy =
        with_network("'allow': ['*', '169.254.169.254'], 'hosts': {'m.test': '169.254.1.1'}");
    EXPECT(policy, "allow GET a.test", "allow GET 203.0.113.1", "ask GET 10.0.0.1",
           "ask GET localhost", "ask GET [fd12::1]", "deny GET 169.254.169.254", "deny GET m.test",
           "deny GET [::ffff:a9fe:a9fe]");
}

TEST(deny_beats_ask_beats_allow)
{
    cleanup_policy struct policy *policy =
        with_network("'allow': ['*.test', 'a.test:8443'], 'ask': ['a.test', 'b.test', {'host': "
                     "'c.test', 'methods': ['PUT']}],"
                     "'deny': ['https://a.test'], 'otherwise': 'deny'");
    EXPECT(policy, "deny GET a.test", "deny GET a.test:8443", "ask GET b.test", "ask PUT c.test",
           "allow GET c.test", "deny GET other.example");
    assert_int_equal(policy_check_host(policy, "c.test", 443).decision, POLICY_ALLOW);
    assert_int_equal(policy_check_host(policy, "b.test", 443).decision, POLICY_ASK);
}

TEST(reading_sends_nothing)
{
    cleanup_policy struct policy *policy =
        with_network("'allow': [{'host': 'a.test', 'methods': 'read'}], 'otherwise': 'deny'");
    EXPECT(policy, "allow GET a.test/x?y", "allow HEAD a.test", "allow GET a.test/@scope%2fname",
           "deny GET a.test body", "deny GET a.test upgrade", "deny get a.test", "deny POST a.test",
           "deny DELETE a.test", "allow POST a.test/r.git/git-upload-pack",
           "deny POST a.test/upload;/git-upload-pack", "deny PUT a.test/r.git/git-upload-pack",
           "refs POST a.test/r.git/git-receive-pack",
           "deny POST a.test/r.git/git-receive-pack refs/heads/x", "graphql POST a.test/graphql",
           "allow POST a.test/graphql query", "deny POST a.test/graphql +x",
           "deny POST a.test/graphql invalid", "deny POST a.test/upload%3f/graphql query",
           "deny GET a.test/graphql?query=%6Dutation{x}");
}

TEST(no_spelling_of_a_path_slips_past_an_allow_rule)
{
    cleanup_policy struct policy *policy =
        with_network("'allow': [{'host': 'a.test', 'paths': ['/v1/**', '/u/*/name', '/p/a%2Fb']}], "
                     "'otherwise': 'deny'");
    EXPECT(policy, "allow GET a.test/v1/", "allow GET a.test/x/../v1/%61",
           "allow GET a.test/v1/a%2Fb", "allow GET a.test/u/x/name", "allow GET a.test/p/a%2Fb",
           "deny GET a.test/v1", "deny GET a.test/v1x/", "deny GET a.test/V1/x",
           "deny GET a.test/v1/../admin", "deny GET a.test/v1/%2e%2E/admin",
           "deny GET a.test/v1/..%2fadmin", "deny GET a.test/v1/..%5cadmin",
           "deny GET a.test/v1/..\\admin", "deny GET a.test/v1/..;/admin",
           "deny GET a.test/v1/%252e%252e/admin", "deny GET a.test/v1%2fx",
           "deny GET a.test/u/x%2fy/name", "deny GET a.test/u//name",
           "deny GET a.test/u/x%3f/name");
}

TEST(no_spelling_of_a_path_slips_past_a_deny_rule)
{
    cleanup_policy struct policy *policy = with_network(
        "'allow': ['a.test'], 'deny': [{'host': '*.test', 'paths': ['/admin/**', '/x/key']}]");
    EXPECT(policy, "allow GET a.test/administer", "allow GET a.test/a%2fb", "deny GET a.test/admin",
           "deny GET a.test/ADMIN/x", "deny GET a.test//admin/x", "deny GET a.test/%61dmin/x",
           "deny GET a.test/admin%2fx", "deny GET a.test/admin;v=1/x",
           "deny GET a.test/y/..%2fadmin/x", "deny GET a.test/.%2fadmin/x",
           "deny GET a.test/x/key/", "deny GET a.test/x/key%3f", "deny GET a.test/%2561dmin/");
}

TEST(git_rules_go_by_repository_and_ref)
{
    cleanup_policy struct policy *policy = with_network(
        "'allow': [{'host': 'g.test', 'git': {'repos': ['acme/app'], 'push': "
        "['refs/heads/agent/**']}}, 'h.test'],"
        "'deny': [{'host': 'h.test', 'git': {'push': ['refs/heads/main']}}], 'otherwise': 'deny'");
    EXPECT(policy, "allow GET g.test/acme/app.git/info/refs?service=git-upload-pack",
           "allow POST g.test/Acme/App/git-upload-pack",
           "deny POST g.test/acme/other/git-upload-pack",
           "deny POST g.test/acme/app/x/git-upload-pack", "deny GET g.test/acme/app/issues",
           "allow GET g.test/acme/app/info/refs?service=git-receive-pack",
           "refs POST g.test/acme/app/git-receive-pack",
           "allow POST g.test/acme/app/git-receive-pack refs/heads/agent/a/b",
           "deny POST g.test/acme/app/git-receive-pack :refs/heads/agent/a",
           "deny POST g.test/acme/app/git-receive-pack refs/heads/main",
           "deny POST g.test/acme/app/git-receive-pack refs/heads/agent/../main",
           "deny POST g.test/acme/other/git-receive-pack refs/heads/agent/a",
           "refs POST h.test/r/git-receive-pack", "refs POST h.test/r/GIT-receive-pack/",
           "allow POST h.test/r/git-receive-pack refs/heads/topic",
           "deny POST h.test/r/git-receive-pack refs/heads/main",
           "allow POST h.test/r/git-upload-pack");
}

TEST(a_repository_is_the_same_under_each_name_that_git_serves_it_by)
{
    static const char *const names[] = { "acme/app",      "acme/app.git",      "acme/app.GIT",
                                         "acme/app/.git", "acme/app.git/.git", "/acme/app//" };
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        cleanup_free char *rules =
            xasprintf("'allow': ['g.test'], 'deny': [{'host': 'g.test', 'git': {'repos': ['%s']}}]",
                      names[i]);
        cleanup_policy struct policy *policy = with_network(rules);
        EXPECT(policy, "allow POST g.test/acme/other/.git/git-upload-pack");
        for (size_t j = 0; j < ARRAY_SIZE(names); j++) {
            cleanup_free char *request = xasprintf("deny POST g.test/%s/git-upload-pack", names[j]);
            EXPECT(policy, request);
        }
    }
}

TEST(graphql_rules_go_by_mutation)
{
    cleanup_policy struct policy *policy = with_network(
        "'allow': [{'host': 'q.test', 'graphql': {'mutations': ['create*']}}, 'r.test'],"
        "'deny': [{'host': 'r.test', 'graphql': {'mutations': ['drop']}}], 'otherwise': 'deny'");
    EXPECT(policy, "graphql POST q.test/graphql", "allow POST q.test/api/graphql query",
           "allow POST q.test/graphql +createX", "deny POST q.test/graphql +drop",
           "deny POST q.test/graphql invalid", "deny GET q.test/graphql upgrade",
           "deny POST q.test/other", "graphql POST r.test/graphql",
           "allow POST r.test/graphql +add", "deny POST r.test/graphql +drop",
           "deny POST r.test/graphql invalid", "deny GET r.test/graphql upgrade",
           "allow POST r.test/other");
}

TEST(a_raw_stream_cannot_carry_what_a_rule_forbids)
{
    cleanup_policy struct policy *policy =
        with_network("'allow': ['tcp://db.test:5432', 'tls://a.test', 'tls://b.test', "
                     "'localhost:90'], 'forward': [90, 91],"
                     "'deny': [{'host': 'b.test', 'methods': ['PUT']}, {'host': 'localhost:90', "
                     "'paths': ['/x']}]");
    assert_int_equal(policy_check_host(policy, "db.test", 5432).protocol, NET_TCP);
    assert_int_equal(policy_check_host(policy, "a.test", 443).protocol, NET_TLS);
    assert_int_equal(policy_check_host(policy, "a.test", 80).decision, POLICY_ASK);
    assert_int_equal(policy_check_host(policy, "b.test", 443).protocol, NET_HTTP);
    assert_int_equal(policy_check_forward(policy, 90).decision, POLICY_DENY);
    assert_int_equal(policy_check_forward(policy, 91).decision, POLICY_ALLOW);
    assert_int_equal(policy_check_forward(policy, 92).decision, POLICY_ASK);
}

static const struct policy_rule *grant(struct policy *policy, enum grant_kind kind,
                                       const char *value, enum policy_layer layer, uint64_t id)
{
    return policy_grant_add(policy, &(struct policy_grant){ kind, value }, layer, id, &err);
}

TEST(answers_and_grants_come_and_go)
{
    cleanup_policy struct policy *policy =
        with_network("'ask': ['a.test'], 'deny': ['no.test', {'host': 'g.test', 'paths': ['/x']}], "
                     "'otherwise': 'deny'");
    assert_non_null(grant(policy, GRANT_NET_READ, "a.test", LAYER_ANSWER, 1));
    assert_non_null(grant(policy, GRANT_NET, "b.test", LAYER_ANSWER, 1));
    assert_non_null(grant(policy, GRANT_NET, "g.test", LAYER_GRANT, 2));
    assert_non_null(grant(policy, GRANT_FORWARD, "5432", LAYER_GRANT, 2));
    assert_null(grant(policy, GRANT_NET, "no.test", LAYER_GRANT, 3));
    assert_non_null(strstr(err.message, "network.deny no.test"));
    EXPECT(policy, "allow GET a.test", "ask POST a.test", "deny GET b.test", "allow GET g.test",
           "deny GET g.test/x");
    assert_int_equal(policy_check_forward(policy, 5432).decision, POLICY_ALLOW);
    policy_grant_remove(policy, 2);
    EXPECT(policy, "allow GET a.test", "deny GET g.test");
    assert_int_equal(policy_check_forward(policy, 5432).decision, POLICY_DENY);
}

TEST(a_denial_says_what_to_ask_for)
{
    cleanup_policy struct policy *policy = with_network("'deny': ['no.test']");
    struct net_request request = { "a.test", 8443, "GET", .path = "/" };
    struct net_verdict verdict = policy_check_request(policy, &request);
    cleanup_free char *line = net_verdict_ask(policy, &request, &verdict);
    assert_string_equal(line, "riegel ask --net-read a.test:8443");
    request.host = "no.test";
    verdict = policy_check_request(policy, &request);
    assert_null(net_verdict_ask(policy, &request, &verdict));
    cleanup_free char *why = net_verdict_why(policy, &request, &verdict);
    assert_non_null(strstr(why, "policy.json:1"));
}

static struct address address_of(const char *text)
{
    struct address address;
    assert_true(address_parse(text, &address));
    return address;
}

TEST(addresses_are_classified_in_every_wrapping)
{
    static const char *const cases[] = {
        [ADDRESS_PUBLIC] =
            "203.0.113.9 172.32.0.1 100.128.0.1 2001:db8::1 64:ff9b::cb00:7109 2002:cb00:7109::1",
        [ADDRESS_PRIVATE] =
            "10.1.2.3 172.31.0.1 192.168.0.1 100.64.0.1 fd12::1 ::ffff:10.0.0.1 "
            "64:ff9b::a00:1 64:ff9b:1::cb00:7109 2002:c0a8:1::1 2001:0:1:2:3:4:f5ff:fffe",
        [ADDRESS_LOOPBACK] = "127.0.0.1 127.64.0.2 ::1 ::ffff:127.0.0.1 2002:7f00:1::",
        [ADDRESS_LINK_LOCAL] = "169.254.0.1 fe80::1 febf::1",
        [ADDRESS_METADATA] =
            "169.254.169.254 169.254.170.2 100.100.100.200 168.63.129.16 fd00:ec2::254 "
            "fd20:ce::254 ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe 2002:a9fe:a9fe::",
        [ADDRESS_RESERVED] =
            "0.0.0.0 0.1.2.3 224.0.0.1 255.255.255.255 :: ff02::1 ::7f00:1 ::ffff:0:a00:1",
    };
    for (size_t class = 0; class < ARRAY_SIZE(cases); class ++) {
        cleanup_strv struct strv texts = { 0 };
        strv_split(&texts, cases[class], ' ');
        for (size_t i = 0; i < texts.count; i++) {
            struct address address = address_of(texts.items[i]);
            if (address_classify(&address) != class)
                fail_msg("%s is not %s", texts.items[i], address_class_name(class));
        }
    }
}

TEST(a_private_address_needs_a_pin_or_a_private_rule)
{
    cleanup_policy struct policy *policy =
        with_network("'allow': ['a.test', 'pin.test', {'host': 'p.test', 'private': true}], "
                     "'deny': ['10.0.0.9'],"
                     "'hosts': {'pin.test': '10.0.0.1'}");
    static const struct {
        const char *host, *address;
        bool usable;
    } cases[] = {
        { "a.test", "203.0.113.1", true }, { "a.test", "10.0.0.1", false },
        { "a.test", "127.0.0.1", false },  { "pin.test", "10.0.0.1", true },
        { "pin.test", "10.0.0.2", false }, { "p.test", "10.0.0.1", true },
        { "p.test", "10.0.0.9", false },   { "p.test", "169.254.169.254", false },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct address address = address_of(cases[i].address);
        bool private_ok = policy_check_host(policy, cases[i].host, 443).private_ok;
        assert_int_equal(!policy_check_address(policy, cases[i].host, 443, &address, private_ok),
                         cases[i].usable);
    }
}

TEST(odd_hosts_and_paths_are_refused)
{
    static const char *const hosts[] = { "",       ".",          "a..b",   "a b",
                                         "0x7f.1", "2130706433", "127.1",  "010.0.0.1",
                                         "a.b:0",  "a.b:",       "a.b:+1", "[a.b]",
                                         "[::1",   "fe80::1%lo", "*.a",    "a.b.." };
    for (size_t i = 0; i < ARRAY_SIZE(hosts); i++) {
        char host[HOST_SIZE];
        uint16_t port;
        if (host_parse_authority(cursor_of(hosts[i], strlen(hosts[i])), host, &port))
            fail_msg("'%s' passed as '%s'", hosts[i], host);
    }
    static const char *const paths[][2] = {
        { "/a/./b/../c", "/a/c" },
        { "/../..", "/" },
        { "/a/b/..", "/a/" },
        { "/a//b", "/a//b" },
        { "/%7e%2f", "/~%2f" },
        { "/a/...", "/a/..." },
        { "a", NULL },
        { "/%", NULL },
        { "/%00", NULL },
        { "/a b", NULL },
        { "/a#", NULL },
        { "/%%32%65", NULL },
    };
    for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
        char out[32];
        bool valid = url_normalise_path(cursor_of(paths[i][0], strlen(paths[i][0])), out);
        assert_string_equal(valid ? out : "refused", paths[i][1] ? paths[i][1] : "refused");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hosts_match_by_name_depth_and_port),
        cmocka_unit_test(star_is_any_public_host),
        cmocka_unit_test(deny_beats_ask_beats_allow),
        cmocka_unit_test(reading_sends_nothing),
        cmocka_unit_test(no_spelling_of_a_path_slips_past_an_allow_rule),
        cmocka_unit_test(no_spelling_of_a_path_slips_past_a_deny_rule),
        cmocka_unit_test(git_rules_go_by_repository_and_ref),
        cmocka_unit_test(a_repository_is_the_same_under_each_name_that_git_serves_it_by),
        cmocka_unit_test(graphql_rules_go_by_mutation),
        cmocka_unit_test(a_raw_stream_cannot_carry_what_a_rule_forbids),
        cmocka_unit_test(answers_and_grants_come_and_go),
        cmocka_unit_test(a_denial_says_what_to_ask_for),
        cmocka_unit_test(addresses_are_classified_in_every_wrapping),
        cmocka_unit_test(a_private_address_needs_a_pin_or_a_private_rule),
        cmocka_unit_test(odd_hosts_and_paths_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
