/* Packs the command rules of a policy, and reads them back without copying. */
#include "steer/rules.h"

#include "base/fs.h"

#include <string.h>

static void put_text(struct buf *out, const char *text)
{
    buf_put(out, text, strlen(text) + 1);
}

static bool get_text(struct cursor *in, const char **text)
{
    struct cursor part;
    if (!cursor_get_until(in, '\0', &part))
        return false;
    *text = (const char *)part.at;
    return true;
}

static void put_rule(struct buf *out, const struct policy_rule *rule, enum policy_decision decision)
{
    const struct strv *words = &rule->words;
    buf_put_u8(out, (uint8_t)decision);
    buf_put_u8(out, rule->only_tightens);
    put_text(out, words->count ? words->items[0] : "");
    for (size_t i = 1; i < words->count; i++)
        buf_printf(out, "%s%s", i > 1 ? " " : "", words->items[i]);
    put_text(out, "");
    put_text(out, rule->name);
    cleanup_free char *origin = policy_origin_text(&rule->origin);
    put_text(out, origin);
}

static bool get_rule(struct cursor *in, struct command_rule *rule)
{
    uint8_t decision;
    uint8_t only_tightens;
    if (!cursor_get_u8(in, &decision) || decision > POLICY_DENY ||
        !cursor_get_u8(in, &only_tightens))
        return false;
    rule->decision = (enum policy_decision)decision;
    rule->only_tightens = only_tightens;
    return get_text(in, &rule->program) && get_text(in, &rule->rest) && get_text(in, &rule->name) &&
           get_text(in, &rule->origin);
}

static int unpack(struct command_rules *rules, struct error *err)
{
    struct cursor in = buf_cursor(&rules->packed);
    bool sound = get_text(&in, &rules->home) && get_text(&in, &rules->workspace) &&
                 get_rule(&in, &rules->otherwise);
    while (sound && in.left > 0)
        sound = get_rule(&in, ARRAY_PUSH(rules->items, rules->count));
    return sound ? 0 : error_set(err, 0, "the command rules are malformed");
}

int rules_from_policy(struct command_rules *rules, const struct policy *policy, struct error *err)
{
    struct buf *out = &rules->packed;
    put_text(out, policy->home_dir);
    put_text(out, policy->workspace_dir);
    put_rule(out, policy_setting(policy, "commands.otherwise"), policy->commands.otherwise);
    const struct policy_list *lists[] = { [POLICY_ALLOW] = &policy->commands.allow,
                                          [POLICY_ASK] = &policy->commands.ask,
                                          [POLICY_DENY] = &policy->commands.deny };
    for (size_t decision = 0; decision < ARRAY_SIZE(lists); decision++)
        for (size_t i = 0; i < lists[decision]->count; i++)
            put_rule(out, lists[decision]->items[i], (enum policy_decision)decision);
    if (out->overflow)
        return error_set(err, 0, "the command rules are larger than %d MiB", RULES_MAX_BYTES >> 20);
    return unpack(rules, err);
}

int rules_read(struct command_rules *rules, int fd, struct error *err)
{
    if (fs_read_fd(fd, &rules->packed) < 0)
        return error_set(err, errno, "cannot read the command rules");
    return unpack(rules, err);
}

void rules_free(struct command_rules *rules)
{
    buf_free(&rules->packed);
    free(rules->items);
}
