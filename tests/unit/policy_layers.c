/* Nothing that comes after the managed layer can widen it. Random policies, from fixed seeds. */
#include "base/text.h"
#include "policy/keys.h"
#include "policy/merge.h"
#include "policy/net.h"
#include "policy/show.h"
#include "unit.h"

static unsigned seed;
static struct error err;

#define PICK(...) \
    ((const char *const[]){ \
        __VA_ARGS__ })[rand_r(&seed) % ARRAY_SIZE(((const char *const[]){ __VA_ARGS__ }))]

static char *random_net_rule(void)
{
    return xasprintf(
        "{\"host\": \"%s\"%s}",
        PICK("a.test", "b.test", "*.test", "*", "a.test:443", "a.test:8443", "localhost:81"),
        PICK("", "", ", \"methods\": \"read\"", ", \"methods\": [\"POST\"]",
             ", \"paths\": [\"/x/**\"]", ", \"git\": {\"push\": [\"refs/heads/a\"]}",
             ", \"graphql\": {}", ", \"protocol\": \"tls\""));
}

static char *random_value(const struct policy_key *key)
{
    switch (key->type) {
    case TYPE_CHOICE: {
        const char *choice = key->effect == KEY_WIDENS ? "" : key->choices[rand_r(&seed) % 3];
        return *choice ? xstrdup(choice) : NULL;
    }
    case TYPE_BOOL:
        return xstrdup(PICK("true", "false"));
    case TYPE_DURATION:
    case TYPE_SIZE:
    case TYPE_COUNT:
    case TYPE_CPUS:
    case TYPE_PORT:
    case TYPE_PUBLISH:
        return xstrdup(PICK("80", "81", "9000"));
    case TYPE_PATTERN:
    case TYPE_PATH:
        return xstrdup(PICK("/x", "/x/y", "/z"));
    case TYPE_NET_RULE:
        return key->source == KEY_ANYWHERE ? random_net_rule() : NULL;
    case TYPE_SETTING:
    case TYPE_REASON:
        return xstrdup(PICK("A=1", "A=2", "B=1"));
    case TYPE_PIN:
        return xstrdup(PICK("a.test=127.0.0.1", "a.test=127.0.0.2"));
    case TYPE_CREDENTIAL:
        return xasprintf("{\"K\": {\"from\": {\"env\": \"K\"}, \"hosts\": [\"%s\"]}}",
                         PICK("a.test", "b.test"));
    case TYPE_TOOL:
        return xstrdup(PICK("s/a", "s/*"));
    case TYPE_VERSION:
    case TYPE_KEY:
    case TYPE_SUPPLY:
        return NULL;
    default:
        return xstrdup(PICK("one", "two", "three"));
    }
}

static json_t *random_document(int entries)
{
    size_t count = 0;
    while (policy_keys[count].name)
        count++;
    json_t *document = json_object();
    while (count && entries-- > 0) {
        const struct policy_key *key =
            rand_r(&seed) % 2
                ? &policy_keys[rand_r(&seed) % count]
                : policy_key_find(PICK("network.allow", "network.allow", "network.ask",
                                       "network.deny", "network.otherwise"));
        cleanup_free char *value = random_value(key);
        cleanup_json json_t *part =
            value ? policy_assignment(key->name, value, &err) : json_object();
        assert_non_null(part);
        json_object_update_recursive(document, part);
    }
    return document;
}

static json_t *random_preset(void *context, const char *name, bool defaults_only,
                             struct error *unused)
{
    (void)context, (void)name, (void)unused;
    return defaults_only ? json_object() : random_document(8);
}

static void merge_new(struct merger *merger, enum policy_layer layer, json_t *root, bool untrusted)
{
    const struct policy_source source = { layer, "file", .root = root, .untrusted = untrusted };
    /* A refused flag ends a launch, but what was merged until then must be sound too. */
    if (policy_merge(merger, &source, &err) < 0 &&
        (layer != LAYER_FLAG || !strstr(err.message, "managed")))
        fail_msg("%s", err.message);
    json_decref(root);
}

static struct policy *copy_of(const struct policy *policy)
{
    cleanup_buf struct buf packed = BUF_INIT(POLICY_MAX_PACKED);
    policy_pack(policy, POLICY_WHOLE, &packed);
    struct cursor in = buf_cursor(&packed);
    return policy_unpack(&in, &err);
}

static void add_random_grants(struct policy *policy)
{
    for (uint64_t id = 1; id < 6; id++) {
        enum grant_kind kind = rand_r(&seed) % GRANT_KINDS;
        const char *value = kind == GRANT_READ      ? PICK("/x", "/z")
                            : kind >= GRANT_FORWARD ? "81"
                                                    : PICK("a.test", "*.test", "*",
                                                           "tcp://a.test:8443", "localhost:81");
        const struct policy_rule *added =
            policy_grant_add(policy, &(struct policy_grant){ kind, value },
                             rand_r(&seed) % 2 ? LAYER_ANSWER : LAYER_GRANT, id, &err);
        assert_true(added || strstr(err.message, "forbids") ||
                    (kind == GRANT_NET_READ && starts_with(value, "tcp")));
    }
}

/* Where an ask stood, an answer may have made it an allow; nothing else may be looser. */
static void expect_no_looser(struct net_verdict before, struct net_verdict after, bool closed)
{
    bool by_deny_rule = before.rule->net && before.decision == POLICY_DENY && !before.needs;
    bool by_ask_rule = before.rule->net && before.decision == POLICY_ASK;
    bool answered = before.decision == POLICY_ASK && after.rule->origin.layer >= LAYER_ANSWER;
    if ((closed || by_deny_rule || by_ask_rule) && !answered && after.decision < before.decision)
        fail_msg("seed %u: '%s' beat '%s'", seed, after.rule->name, before.rule->name);
}

static void compare_network(const struct policy *before, const struct policy *after,
                            bool all_closed)
{
    bool closed = all_closed || policy_lock_on(before, "network.allow");
    for (int i = 0; i < 40; i++) {
        const char *host = PICK("a.test", "b.test", "c.example", "localhost");
        struct net_request request = {
            host,
            *host == 'l'        ? 81
            : rand_r(&seed) % 3 ? 443
                                : 8443,
            PICK("GET", "POST"),
            PICK("/", "/x/y", "/r/git-receive-pack", "/graphql", "/y/..%2fx/y"),
            .ref = PICK("refs/heads/a", "refs/heads/b"),
            .graphql = GRAPHQL_QUERY + rand_r(&seed) % 2,
            .mutation = "m",
        };
        struct net_verdict old = policy_check_request(before, &request);
        /* On a raw stream, the verdict on the connection is the only one. */
        struct net_verdict connection = policy_check_host(after, request.host, request.port);
        expect_no_looser(old,
                         connection.protocol == NET_HTTP ? policy_check_request(after, &request)
                                                         : connection,
                         closed);
    }
    expect_no_looser(policy_check_forward(before, 81), policy_check_forward(after, 81),
                     all_closed || policy_lock_on(before, "network.forward"));
}

static const struct policy_rule *find_like(const struct policy_rule **rules,
                                           const struct policy_rule *rule)
{
    for (; *rules; rules++)
        if (streq((*rules)->name, rule->name) &&
            (rule->key->shape != KEY_LIST || json_equal((*rules)->json, rule->json)))
            return *rules;
    return NULL;
}

static bool is_as_strict(const struct policy_rule *new, const struct policy_rule *old)
{
    switch (new->key->effect) {
    case KEY_HIGHER_IS_STRICTER:
        return new->number >= old->number;
    case KEY_LOWER_IS_STRICTER:
        return new->number <= old->number;
    default:
        return json_equal(new->json, old->json);
    }
}

static void compare_rules(const struct policy *before, const struct policy *after, bool all_closed)
{
    cleanup_free const struct policy_rule **olds = policy_all_rules(before);
    cleanup_free const struct policy_rule **news = policy_all_rules(after);
    for (const struct policy_rule **at = olds; *at; at++) {
        const struct policy_rule *new = find_like(news, *at);
        bool binds = all_closed || (*at)->origin.layer == LAYER_MANAGED ||
                     policy_lock_on(before, (*at)->key->name);
        if (binds && (!new || !is_as_strict(new, *at)))
            fail_msg("seed %u: '%s' was loosened", seed, (*at)->name);
    }
    for (const struct policy_rule **at = news; *at; at++) {
        const struct policy_key *key = (*at)->key;
        bool closed = all_closed || policy_lock_on(before, key->name);
        bool widens =
            key->effect == KEY_WIDENS || (key->effect == KEY_ASKS && !(*at)->only_tightens);
        if (closed && widens && (*at)->origin.layer != LAYER_ANSWER && !find_like(olds, *at))
            fail_msg("seed %u: '%s' got in", seed, (*at)->name);
    }
}

TEST(no_layer_preset_answer_or_grant_widens_a_managed_policy)
{
    for (unsigned round = 0; round < 2000; round++) {
        seed = round;
        cleanup_policy struct policy *policy = policy_new("/w", "/h");
        cleanup_merger struct merger merger = { .policy = policy, .find_preset = random_preset };
        json_t *managed = random_document(12);
        json_object_set_new(
            managed, "lock",
            json_pack("[ss]", PICK("network", "network.allow", "network.ask", "env", "limits"),
                      PICK("files", "credentials", "commands", "tools.allow", "ask", "workspace",
                           "model", "git", "presets")));
        merge_new(&merger, LAYER_MANAGED, managed, false);
        cleanup_policy struct policy *before = copy_of(policy);
        for (enum policy_layer layer = LAYER_USER; layer <= LAYER_AGENT; layer++)
            merge_new(&merger, layer, random_document(8), false);
        assert_int_equal(policy_merge_own_presets(&merger, &err), 0);
        add_random_grants(policy);
        compare_rules(before, policy, false);
        compare_network(before, policy, false);
    }
}

TEST(an_untrusted_project_widens_nothing)
{
    for (unsigned round = 0; round < 2000; round++) {
        seed = round;
        cleanup_policy struct policy *policy = policy_new("/w", "/h");
        cleanup_merger struct merger merger = { .policy = policy, .find_preset = random_preset };
        merge_new(&merger, LAYER_USER, random_document(10), false);
        cleanup_policy struct policy *before = copy_of(policy);
        merge_new(&merger, LAYER_PROJECT, random_document(20), true);
        assert_true(merger.warnings.count <= 1);
        compare_rules(before, policy, true);
        compare_network(before, policy, true);
    }
}

/* The control: the same layers do widen when nothing holds them back. */
TEST(a_trusted_layer_does_widen)
{
    unsigned widened = 0;
    for (unsigned round = 0; round < 100; round++) {
        seed = round;
        cleanup_policy struct policy *policy = policy_new("/w", "/h");
        cleanup_merger struct merger merger = { .policy = policy };
        merge_new(&merger, LAYER_PROJECT, random_document(20), false);
        widened += policy_check_host(policy, "a.test", 443).decision == POLICY_ALLOW;
    }
    assert_true(widened > 10);
}

TEST(a_model_host_keeps_its_mark_under_a_lock)
{
    cleanup_policy struct policy *policy = policy_new("/w", "/h");
    cleanup_merger struct merger merger = { .policy = policy };
    merge_new(&merger, LAYER_MANAGED,
              json_pack("{s[s] s{s[s]}}", "lock", "network", "network", "allow", "tls://a.test"),
              false);
    cleanup_json json_t *preset =
        json_pack("{s{s[{ssss}{ssss}]}}", "network", "allow", "host", "a.test:443", "model", "m",
                  "host", "b.test", "model", "m");
    const struct policy_source source = { LAYER_AGENT, .label = "agent", .root = preset,
                                          .preset = "agent" };
    assert_int_equal(policy_merge(&merger, &source, &err), 0);
    struct net_verdict verdict = policy_check_host(policy, "a.test", 443);
    assert_true(verdict.decision == POLICY_ALLOW && verdict.model && verdict.protocol == NET_HTTP);
    assert_int_equal(policy_check_host(policy, "b.test", 443).decision, POLICY_DENY);
    assert_int_equal(merger.warnings.count, 1);
    assert_null(strstr(merger.warnings.items[0], "a.test"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_layer_preset_answer_or_grant_widens_a_managed_policy),
        cmocka_unit_test(an_untrusted_project_widens_nothing),
        cmocka_unit_test(a_trusted_layer_does_widen),
        cmocka_unit_test(a_model_host_keeps_its_mark_under_a_lock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
