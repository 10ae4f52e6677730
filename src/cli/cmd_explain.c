/* riegel explain: what the policy says about a path, a request or a command. */
#include "base/door.h"
#include "base/text.h"
#include "cli/explain.h"
#include "cli/options.h"
#include "cli/policy_print.h"
#include "policy/show.h"
#include "steer/explain.h"

json_t *explanation_to_json(const struct explanation *explanation)
{
    const struct policy_rule built_in = { .name = (char *)explanation->built_in };
    const struct policy_rule *rule = explanation->rule ? explanation->rule : &built_in;
    cleanup_free char *origin = policy_origin_text(&rule->origin);
    json_t *object = json_pack("{ss so}", "decision", explanation->decision, "target",
                               json_of_text(explanation->target));
    json_object_update_new(object, policy_rule_origin(rule));
    json_object_set_new(object, "origin", json_of_text(origin));
    json_object_set_new(object, "reason", json_of_text(explanation->reason));
    json_object_set_new(object, "hint", json_of_text(explanation->hint ? explanation->hint : ""));
    return object;
}

char *explain_how_to_lift(const struct policy_rule *rule)
{
    cleanup_free char *origin = policy_origin_text(&rule->origin);
    if (rule->origin.layer == LAYER_MANAGED)
        return xstrdup("only whoever manages this machine can change that");
    if (rule->origin.layer == LAYER_DEFAULT)
        return xstrdup("change it outside the cell");
    if (rule->origin.preset)
        return xasprintf("do without the preset %s", rule->origin.preset);
    return rule->origin.file ? xasprintf("change the rule at %s", origin)
                             : xstrdup("leave that option out");
}

char *explain_how_to_add(const struct policy *policy, const char *key, const char *flag,
                         const char *value)
{
    const struct policy_rule *lock = policy_lock_on(policy, key);
    if (lock) {
        cleanup_free char *origin = policy_origin_text(&lock->origin);
        return xasprintf("the managed policy locks '%s' (%s): ask whoever manages this machine",
                         lock->text, origin);
    }
    cleanup_free char *word = text_shell_word(value);
    cleanup_free char *once =
        flag ? xasprintf("--%s %s", flag, word) : xasprintf("--set %s=%s", key, word);
    cleanup_free char *entry = flag && streq(flag, "net-read")
                                   ? xasprintf("'{\"host\": \"%s\", \"methods\": \"read\"}'", value)
                                   : xstrdup(word);
    return xasprintf("for one run: %s; for good: riegel policy add %s %s", once, key, entry);
}

static char *field(const json_t *answer, const char *name)
{
    const char *text = json_string_value(json_object_get(answer, name));
    return text_escape(text ? text : "");
}

static void print_answer(const json_t *answer)
{
    cleanup_free char *decision = field(answer, "decision");
    cleanup_free char *target = field(answer, "target");
    cleanup_free char *rule = field(answer, "rule");
    cleanup_free char *origin = field(answer, "origin");
    cleanup_free char *reason = field(answer, "reason");
    cleanup_free char *hint = field(answer, "hint");
    printf("%s %s\n", decision, target);
    printf("  rule: %s (%s)\n", rule, *origin ? origin : "built in");
    printf("  why:  %s\n", reason);
    if (*hint)
        printf("  to change it: %s\n", hint);
}

static int check_words(const struct args *args, struct error *err)
{
    const struct strv *words = &args->words;
    const char *kind = words->count ? words->items[0] : "";
    bool net = streq(kind, "net");
    if (!net && !streq(kind, "read") && !streq(kind, "write") && !streq(kind, "command"))
        return error_set(err, 0, "expected read, write, net or command");
    if (words->count < 2 || !*words->items[1])
        return error_set(err, 0, "'explain %s' needs something to explain", kind);
    if (words->count > (net ? 3U : 2U))
        return error_set(err, 0, "unexpected '%s'; put text with spaces in quotes",
                         words->items[words->count - 1]);
    if (!net && (args_has(args, "ref") || args_has(args, "mutation")))
        return error_set(err, 0, "--ref and --mutation belong to 'explain net'");
    return 0;
}

static json_t *answer_for(const struct args *args, const struct places *places,
                          const struct policy *policy, struct error *err)
{
    char *const *words = args->words.items;
    if (streq(words[0], "command"))
        return steer_explain(policy, places, words[1]);
    if (streq(words[0], "net"))
        return explain_net(args, policy, words[2] ? words[1] : "GET",
                           words[2] ? words[2] : words[1], err);
    return explain_path(places, policy, words[1], streq(words[0], "write"), err);
}

static int run(const struct args *args, struct error *err)
{
    if (check_words(args, err) < 0)
        return error_hint(err, "see 'riegel explain --help'");
    if (door_exists()) {
        error_set(err, 0, "the policy is out of reach in a cell");
        return error_hint(err, "try the action itself; 'riegel why' then explains a denial");
    }
    cleanup_places struct places places = { 0 };
    if (places_find(&places, args_value(args, "workspace"), err) < 0)
        return -1;
    cleanup_policy struct policy *policy = options_load_policy(args, &places, NULL, err);
    if (!policy)
        return -1;
    cleanup_json json_t *answer = answer_for(args, &places, policy, err);
    if (!answer)
        return -1;
    if (args_has(args, "json"))
        print_json_new(json_incref(answer));
    else
        print_answer(answer);
    const char *decision = json_string_value(json_object_get(answer, "decision"));
    return streq(decision, "allow") || streq(decision, "hold") ? 0 : EXIT_FINDING;
}

const struct command cmd_explain = {
    .name = "explain",
    .synopsis =
        "[OPTIONS] read|write PATH\n[OPTIONS] net [METHOD] URL\n[OPTIONS] command 'SHELL TEXT'",
    .summary = "say what the policy would do, and why",
    .about =
        "Prints allow, ask, deny, hold or hide; then the rule, where it was written, and how to\n"
        "change it. Touches nothing and sends nothing. Exits with 0 for allow and hold, else 1.\n"
        "To include an agent's own rules, add --preset claude, codex or copilot.",
    .flags =
        (const struct flag[]){
            { "json", 0, NULL, "print JSON" },
            { "ref", 0, "[:]REF",
              "net: a git push of this ref to the URL, or with ':' its deletion" },
            { "mutation", 0, "NAME", "net: a GraphQL request with this mutation" },
            { 0 },
        },
    .shared_flags = option_flags,
    .max_words = 64,
    .run = run,
};
