/* Puts the review of shell text into words. */
#include "steer/explain.h"

#include "base/text.h"
#include "steer/review.h"

static void set_text(json_t *object, const char *key, const char *text)
{
    cleanup_free char *escaped = text_escape(text);
    json_object_set_new(object, key, json_string(escaped));
}

static json_t *describe(enum policy_decision decision, const char *doubt, const char *target,
                        const char *rule)
{
    json_t *object = json_object();
    bool is_open = doubt && decision == POLICY_ALLOW;
    set_text(object, "decision", policy_decision_name(is_open ? POLICY_ASK : decision));
    json_object_set_new(object, "resolved", json_boolean(!doubt));
    set_text(object, "target", target);
    set_text(object, "rule", is_open ? "unresolved" : rule);
    return object;
}

static const char *reason_for(const struct command_rule *rule)
{
    if (rule == &rule_delete)
        return "a recursive delete of /, the home or the workspace is never allowed";
    if (rule == &rule_read_only)
        return "the command only reads";
    if (rule == &rule_exempt)
        return "shells, their builtins and what an allowed command starts need no rule";
    return rule_is_listed(rule) ? "the rule matches this command" : "no rule matches this command";
}

static char *hint_for(const struct command_rule *rule)
{
    if (rule == &rule_delete)
        return xstrdup("name the folders that should go");
    if (rule->decision == POLICY_ALLOW)
        return xstrdup("");
    if (!rule_is_listed(rule))
        return xstrdup("to allow it, add its first words to commands.allow");
    return xasprintf("to allow it, remove the rule from commands.%s",
                     policy_decision_name(rule->decision));
}

static json_t *summarise(const struct review *review, const struct command_rules *rules,
                         const char *text)
{
    const struct review_item *worst = review_worst(review);
    const struct command_rule *rule = worst ? worst->rule : &rule_exempt;
    const char *doubt = worst && worst->doubt ? worst->doubt : review->doubt;
    for (size_t i = 0; i < review->count && !doubt; i++)
        doubt = review->items[i].doubt;
    bool is_open = doubt && rule->decision == POLICY_ALLOW;
    bool names_command = worst && (!is_open || worst->doubt);
    json_t *result =
        describe(rule->decision, doubt, names_command ? worst->target : text, rule->name);
    cleanup_free char *reason = is_open ? xasprintf("it cannot be judged in advance: %s", doubt)
                                        : xstrdup(reason_for(rule));
    cleanup_free char *hint = hint_for(rule);
    const char *at_exec = rules_need_gate(rules)
                              ? "in a run, each program is judged when it starts"
                              : "there are no command rules, so a run would not stop it";
    set_text(result, "origin", is_open ? "" : rule->origin);
    set_text(result, "reason", reason);
    set_text(result, "hint", is_open ? at_exec : hint);
    return result;
}

json_t *steer_explain(const struct policy *policy, const struct places *places, const char *text)
{
    struct error err = { 0 };
    cleanup_rules struct command_rules rules = RULES_INIT;
    cleanup_review struct review review = { 0 };
    if (rules_from_policy(&rules, policy, &err) < 0)
        review.doubt = err.message;
    else
        review_text(&review, &rules, places->cwd, text);
    json_t *result = summarise(&review, &rules, text);
    json_t *commands = json_array();
    for (size_t i = 0; i < review.count; i++) {
        const struct review_item *item = &review.items[i];
        json_array_append_new(
            commands, describe(item->decision, item->doubt, item->target, item->rule->name));
    }
    json_object_set_new(result, "commands", commands);
    return result;
}
