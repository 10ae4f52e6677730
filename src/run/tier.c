/* The table of tiers, and what each of them admits. */
#include "run/tier.h"

#include "base/text.h"
#include "policy/keys.h"
#include "policy/net.h"

/* Each of these rests on a trapped call or a socket, which a guest's kernel keeps to itself. */
static const char *const gate_keys[] = { "commands.deny", "commands.ask", "commands.otherwise",
                                         NULL };
static const char *const guests_lack[] = {
    "network.sockets",
    "network.public_addresses",
    NULL,
};

static const struct tier native_tier;

const struct tier *tier_of(enum policy_tier name)
{
    static const struct tier *const tiers[] = {
        [TIER_NATIVE] = &native_tier,         [TIER_CONTAINER] = &container_tier,
        [TIER_GVISOR] = &gvisor_tier,         [TIER_VM] = &vm_tier,
        [TIER_KUBERNETES] = &kubernetes_tier,
    };
    return tiers[name];
}

static int refuse(const struct policy *policy, const char *what, const struct policy_rule *rule,
                  struct error *err)
{
    cleanup_free char *origin = rule ? policy_origin_text(&rule->origin) : NULL;
    error_set(err, 0, "the %s tier cannot enforce %s%s%s%s", policy_tier_name(policy->tier), what,
              origin ? " (" : "", origin ? origin : "", origin ? ")" : "");
    return error_hint(err, "remove it, or choose the native or the container tier");
}

/* The rule by which a key differs from its default, or NULL. */
static const struct policy_rule *rule_in_use(const struct policy *policy, const char *name)
{
    const struct policy_key *key = policy_key_find(name);
    if (key->shape != KEY_SINGLE) {
        const struct policy_list *list = policy_key_list(policy, key);
        return list->count ? list->items[0] : NULL;
    }
    const struct policy_rule *rule = policy_setting(policy, name);
    const char *usual = key->fallback ? key->fallback : "false";
    return rule && !streq(rule->text, usual) ? rule : NULL;
}

static int check_keys(const struct policy *policy, const char *const *keys, struct error *err)
{
    for (; keys && *keys; keys++) {
        const struct policy_rule *rule = rule_in_use(policy, *keys);
        if (rule)
            return refuse(policy, rule->name, rule, err);
    }
    return 0;
}

/* A guest has no route to an address; it reaches a host through the name that it looked up. */
int run_tier_check_host(const struct run *run, const struct policy_rule *rule, struct error *err)
{
    struct address address;
    if (!run->tier->has_guest || !rule->net || !address_parse(rule->net->host, &address) ||
        streq(rule->net->host, "127.0.0.1"))
        return 0;
    refuse(run->policy, rule->name, rule, err);
    return error_hint(err, "give the address a name in network.hosts, and allow that");
}

static int check_guest(const struct run *run, struct error *err)
{
    const struct policy *policy = run->policy;
    if (policy->network.publish_auto)
        return refuse(policy, "network.publish auto", NULL, err);
    POLICY_FOREACH (rule, &policy->network.allow)
        if (run_tier_check_host(run, rule, err) < 0)
            return -1;
    return check_keys(policy, guests_lack, err);
}

int run_tier_admit(struct run *run, struct error *err)
{
    struct policy *policy = run->policy;
    const struct tier *tier = run->tier = tier_of(policy->tier);
    const char *name = policy_tier_name(policy->tier);
    if (policy->image && tier->image == TIER_NO_IMAGE) {
        error_set(err, 0, "the %s tier takes no image", name);
        return error_hint(err, "add --tier container, or remove the image");
    }
    if (check_keys(policy, tier->lacks, err) < 0 ||
        (tier->has_guest && !tier->has_gate && check_keys(policy, gate_keys, err) < 0) ||
        (tier->has_guest && check_guest(run, err) < 0))
        return -1;
    if (tier->stages && policy->workspace.mode == MODE_LIVE) {
        policy->workspace.mode = MODE_STAGED;
        if (!run->quiet)
            say("the %s tier has no live mode: changes wait for 'riegel apply'", name);
    }
    return 0;
}

int run_tier_check_grant(const struct run *run, const char *key, struct error *err)
{
    bool lacking = run->tier->fixed_files && streq(key, "files.read");
    for (const char *const *lacks = run->tier->lacks; lacks && *lacks; lacks++)
        lacking |= streq(*lacks, key);
    if (!lacking)
        return 0;
    error_set(err, 0, "the %s tier cannot add to %s while it runs",
              policy_tier_name(run->policy->tier), key);
    return error_hint(err, "start the run again with it");
}
