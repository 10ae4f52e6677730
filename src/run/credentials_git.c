/* Sets git up in the cell to go through the gateway, and to log in with placeholders. */
#include "run/credentials_state.h"

#include "base/text.h"
#include "policy/net.h"
#include "run/home.h"

/* The URL that git uses for the rule's host; NULL if it has none, or if `done` holds it. */
static const char *new_origin(const struct policy_rule *rule, struct strv *done)
{
    const struct net_rule *net = rule->net;
    if (rule->only_tightens || net->protocol != NET_HTTP || strpbrk(net->host, "*:"))
        return NULL;
    cleanup_free char *origin = net->port && net->port != 443
                                    ? xasprintf("https://%s:%u", net->host, net->port)
                                    : xasprintf("https://%s", net->host);
    if (strv_contains(done, origin))
        return NULL;
    strv_add(done, origin);
    return done->items[done->count - 1];
}

void git_offer_login(struct run *run, const struct policy_rule *credential, const char *placeholder)
{
    if (credential->origin.layer == LAYER_AGENT ||
        !streq(credential->credential->header, "authorization"))
        return;
    cleanup_strv struct strv done = { 0 };
    cleanup_free char *word = text_shell_word(placeholder);
    cleanup_free char *helper = xasprintf("!f() { echo password=%s; }; f", word);
    POLICY_FOREACH (rule, &run->policy->network.allow) {
        const char *origin = policy_credential_covers(credential->credential, rule->net->host, NULL)
                                 ? new_origin(rule, &done)
                                 : NULL;
        if (!origin)
            continue;
        cleanup_free char *helper_key = xasprintf("credential.%s.helper", origin);
        cleanup_free char *user_key = xasprintf("credential.%s.username", origin);
        run_git_config(run, helper_key, helper);
        run_git_config(run, user_key, "x-access-token");
    }
}

/* The cell has no ssh key, and the gateway can judge git only over HTTP. */
void git_rewrite_remotes(struct run *run)
{
    static const char *const forms[][2] = { { "git@", ":" }, { "ssh://git@", "/" } };
    cleanup_strv struct strv done = { 0 };
    POLICY_FOREACH (rule, &run->policy->network.allow) {
        const char *origin = rule->net->git ? new_origin(rule, &done) : NULL;
        for (size_t i = 0; origin && i < ARRAY_SIZE(forms); i++) {
            cleanup_free char *key = xasprintf("url.%s/.insteadOf", origin);
            cleanup_free char *ssh = xasprintf("%s%s%s", forms[i][0], rule->net->host, forms[i][1]);
            run_git_config(run, key, ssh);
        }
    }
}
