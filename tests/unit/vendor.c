/* Export followed by import never widens a policy, but for the rules that the export calls lost. */
#include "unit.h"

#include "base/path.h"
#include "base/text.h"
#include "mcp/rules.h"
#include "policy/keys.h"
#include "policy/merge.h"
#include "policy/net.h"
#include "policy/paths.h"
#include "steer/explain.h"
#include "vendor/export.h"

enum { ROUNDS = 60 };

#define WORDS(...) \
    (const char *const[]) \
    { \
        __VA_ARGS__, NULL \
    }

static const struct places places = { .home = (char *)"/home/u",
                                      .cwd = (char *)"/home/u/app",
                                      .workspace = (char *)"/home/u/app" };

#define HOSTS \
    WORDS("a.test", "*.a.test", "x.a.test", "b.test:8443", "b.test", "*", "*.test", "*:443", \
          "https://c.test/v1", "{\"host\": \"c.test\", \"methods\": \"read\"}", "intranet", \
          "{\"host\": \"a.test\", \"methods\": [\"POST\"]}", "tcp://b.test:22", "tls://c.test")
#define PATTERNS \
    WORDS("*.pem", "keys", "./deploy", "src/*/gen", "out/", "~/data/private", "/srv/in", "~/data", \
          "./deploy/**", "/home/u/app/src")
#define PATHS WORDS("~/data", "~/data/private/x", "/srv", "/srv/in", "../lib")
#define COMMANDS WORDS("git", "git push", "git push --force", "rm -r", "make", "npm test", "curl")
#define TOOLS WORDS("gh/*", "gh/delete_*", "*/send", "mail/send", "gh/get_?", "*del*", "a.b/c")

static const struct {
    const char *key;
    const char *const *values;
    unsigned most;
} pools[] = {
    { "network.allow", HOSTS, 5 },
    { "network.ask", HOSTS, 1 },
    { "network.deny", HOSTS, 2 },
    { "network.otherwise", WORDS("ask", "deny"), 1 },
    { "files.hide", PATTERNS, 2 },
    { "workspace.protect", PATTERNS, 2 },
    { "workspace.mode", WORDS("direct", "live", "staged", "read-only"), 1 },
    { "files.read", PATHS, 2 },
    { "files.write", PATHS, 2 },
    { "commands.allow", COMMANDS, 3 },
    { "commands.ask", COMMANDS, 2 },
    { "commands.deny", COMMANDS, 2 },
    { "commands.otherwise", WORDS("allow", "ask", "deny"), 1 },
    { "tools.allow", TOOLS, 2 },
    { "tools.ask", TOOLS, 1 },
    { "tools.deny", TOOLS, 2 },
    { "tools.otherwise", WORDS("allow", "ask", "deny"), 1 },
};

static unsigned pick(unsigned *seed, unsigned count)
{
    *seed = *seed * 1103515245U + 12345U;
    return count ? (*seed >> 16) % count : 0;
}

static void merge(struct policy *policy, json_t *root, enum policy_layer layer)
{
    struct error err;
    cleanup_merger struct merger merger = { .policy = policy };
    const struct policy_source source = { layer, .label = "test", .root = root };
    if (policy_merge(&merger, &source, &err) < 0)
        fail_msg("%s", err.message);
}

static struct policy *random_policy(unsigned seed)
{
    struct policy *policy = policy_new(places.workspace, places.home);
    for (size_t i = 0; i < ARRAY_SIZE(pools); i++) {
        unsigned count = 0;
        while (pools[i].values[count])
            count++;
        for (unsigned left = pick(&seed, pools[i].most + 1); left > 0; left--) {
            struct error err;
            cleanup_json json_t *root =
                policy_assignment(pools[i].key, pools[i].values[pick(&seed, count)], &err);
            merge(policy, root, LAYER_FILE);
        }
    }
    return policy;
}

struct trip {
    const struct policy *before, *after;
    const struct vendor_export *export;
    size_t compared, permitted;
};

/* `rule` is the name, or the start of the name, of what decided before the trip. */
static void compare(struct trip *trip, int before, int after, const char *rule, const char *what)
{
    trip->compared++;
    trip->permitted += after == POLICY_ALLOW;
    const struct vendor_notes *notes = &trip->export->notes;
    for (size_t i = 0; rule && i < notes->count; i++)
        if (notes->items[i].kind == NOTE_LOST && starts_with(notes->items[i].subject, rule))
            return;
    if (after >= before)
        return;
    cleanup_json json_t *shown = policy_to_json(trip->before);
    json_dumpf(json_object_get(shown, "policy"), stderr, 0);
    fprintf(stderr, "\n%s", trip->export->text);
    fail_msg("%s widens %s (%s)", trip->export->format, what, rule ? rule : "no rule");
}

static void compare_requests(struct trip *trip)
{
    static const uint16_t ports[] = { 22, 80, 443, 8443 };
    for (const char *const *host = WORDS("a.test", "x.a.test", "y.x.a.test", "b.test", "c.test",
                                         "intranet", "else.example");
         *host; host++) {
        for (size_t i = 0; i < ARRAY_SIZE(ports) * 4; i++) {
            const struct net_request request = { *host, ports[i / 4], i & 1 ? "POST" : "GET",
                                                 .path = i & 2 ? "/v1/x" : "/" };
            struct net_verdict before = policy_check_request(trip->before, &request);
            compare(trip, (int)before.decision,
                    (int)policy_check_request(trip->after, &request).decision, before.rule->name,
                    *host);
        }
    }
}

static int judge_path(const struct policy *policy, const char *path, bool writing,
                      const char **rule)
{
    bool inside = path_within(path, places.workspace);
    const struct policy_rule *refusal = policy_match_path(&policy->files.hide, path, 0);
    if (!refusal && writing && inside)
        refusal = policy_match_path(&policy->workspace.protect, path, 0);
    *rule = refusal ? refusal->name : NULL;
    if (refusal)
        return POLICY_DENY;
    if (inside && writing && policy->workspace.mode > MODE_LIVE)
        return policy->workspace.mode == MODE_STAGED ? POLICY_ASK : POLICY_DENY;
    bool granted = inside || policy_find_grant(&policy->files.write, path) ||
                   (!writing && policy_find_grant(&policy->files.read, path));
    return granted ? POLICY_ALLOW : POLICY_DENY;
}

static void compare_paths(struct trip *trip)
{
    for (const char *const *name =
             WORDS("a.c", "a.pem", "x/a.pem", "keys/id", "x/keys/id", "deploy/run", "src/a/gen/b",
                   "out/o", "x/out/o", "../data/a", "../data/a.pem", "../data/private/x/y",
                   "/srv/a", "/srv/in/a", "/srv/keys/a", "../lib/a", "../.ssh/id");
         *name; name++) {
        cleanup_free char *path = path_clean(places.workspace, *name);
        for (int writing = 0; writing < 2; writing++) {
            const char *rule;
            int after = judge_path(trip->after, path, writing, &rule);
            int before = judge_path(trip->before, path, writing, &rule);
            compare(trip, before, after, rule, path);
        }
    }
}

static int judge_command(const struct policy *policy, const char *text)
{
    cleanup_json json_t *verdict = steer_explain(policy, &places, text);
    const char *word = json_string_value(json_object_get(verdict, "decision"));
    return streq(word, "allow") ? POLICY_ALLOW : streq(word, "ask") ? POLICY_ASK : POLICY_DENY;
}

static void compare_steering(struct trip *trip, bool tools)
{
    for (const char *const *text = WORDS("git status", "git push", "git push origin -f", "rm -rf x",
                                         "rm x", "make all", "npm test", "npm i", "curl x", "ls");
         *text; text++)
        compare(trip, judge_command(trip->before, *text), judge_command(trip->after, *text),
                "commands.", *text);
    for (const char *const *tool =
             WORDS("gh/get_a", "gh/get_ab", "gh/delete_a", "mail/send", "a.b/c", "a_b/c");
         tools && *tool; tool++)
        compare(trip, (int)mcp_check_tool(trip->before, *tool).decision,
                (int)mcp_check_tool(trip->after, *tool).decision, "tools.", *tool);
}

static void round_trip(void **state)
{
    const char *format = *state;
    bool rules_only = streq(format, "codex-rules");
    bool managed = strstr(format, "managed") || strstr(format, "requirements");
    struct trip trip = { 0 };
    for (unsigned seed = 1; seed <= ROUNDS; seed++) {
        struct error err;
        cleanup_policy struct policy *before = random_policy(seed * 2654435761U);
        cleanup_vendor_export struct vendor_export export = { .format = format };
        assert_int_equal(vendor_export(before, &export, &err), 0);
        /* The format and layer are detected, from where the export says that it belongs. */
        const char *to = export.destination;
        cleanup_free char *path =
            xasprintf("%s%s", *to == '~' ? places.home : "", to + (*to == '~'));
        cleanup_vendor_import struct vendor_import import = { 0 };
        if (vendor_import_text(&places, path, cursor_of(export.text, strlen(export.text)), &import,
                               &err) < 0)
            fail_msg("%s", err.message);
        assert_true(starts_with(format, vendor_format_name(import.format)));
        assert_int_equal(import.layer, managed ? VENDOR_MANAGED : VENDOR_USER);
        cleanup_policy struct policy *after = policy_new(places.workspace, places.home);
        merge(after, import.policy, managed ? LAYER_MANAGED : LAYER_USER);
        trip = (struct trip){ before, after, &export, trip.compared, trip.permitted };
        compare_steering(&trip, !rules_only);
        if (!rules_only) {
            compare_requests(&trip);
            compare_paths(&trip);
        }
    }
    /* Denying everything would pass too. */
    assert_true(trip.permitted > trip.compared / 25);
}

#define ROUND_TRIP(format) \
    { \
        .name = "export_then_import_never_widens: " format, .test_func = round_trip, \
        .initial_state = (char *)(format) \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        ROUND_TRIP("srt"),     ROUND_TRIP("claude"),          ROUND_TRIP("claude-managed"),
        ROUND_TRIP("codex"),   ROUND_TRIP("codex-rules"),     ROUND_TRIP("codex-requirements"),
        ROUND_TRIP("copilot"), ROUND_TRIP("copilot-managed"), ROUND_TRIP("vscode"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
