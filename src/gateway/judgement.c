/* Turns a verdict into yes or no. */
#include "gateway/judgement.h"

#include "base/clock.h"
#include "base/map.h"
#include "gateway/gateway.h"

enum { CARRY_OVER_MS = 10000, MAX_DETAIL = 1024 };

/* What the user has said about one subject. */
struct consent {
    bool all, reads;
    unsigned carried;
    int64_t carried_until_ms;
};

static struct map consents;

static struct consent *consent_of(const char *subject)
{
    struct consent *consent = map_get(&consents, subject);
    if (!consent)
        map_put(&consents, subject, consent = xcalloc(1, sizeof *consent));
    return consent;
}

static bool use_consent(const struct judgement *judgement)
{
    struct consent *consent = map_get(&consents, judgement->subject);
    if (!consent || consent->all || (consent->reads && judgement->verdict.is_read))
        return consent;
    if (!consent->carried || clock_now_ms() > consent->carried_until_ms)
        return false;
    consent->carried--;
    return true;
}

void judgement_carry_over(const struct judgement *judgement)
{
    if (!judgement->once)
        return;
    struct consent *consent = consent_of(judgement->subject);
    int64_t now_ms = clock_now_ms();
    consent->carried = now_ms > consent->carried_until_ms ? 1 : consent->carried + 1;
    consent->carried_until_ms = now_ms + CARRY_OVER_MS;
}

static void on_answer(struct call *call, struct cursor reply)
{
    struct judgement *judgement = CONTAINER_OF(call, struct judgement, call);
    uint8_t allowed;
    uint8_t lasting;
    uint8_t read_only;
    cleanup_free char *why = NULL;
    bool whole = cursor_get_u8(&reply, &allowed) && cursor_get_u8(&reply, &lasting) &&
                 cursor_get_u8(&reply, &read_only) && cursor_dup_string(&reply, &why);
    judgement->decided = true;
    judgement->allowed = whole && allowed && (!read_only || judgement->verdict.is_read);
    judgement->once = judgement->allowed && !lasting;
    if (judgement->allowed && lasting) {
        consent_of(judgement->subject)->reads = true;
        consent_of(judgement->subject)->all |= !read_only;
    } else if (whole && *why) {
        cleanup_free char *cause = judgement->why;
        judgement->why = xasprintf("%s (%s)", cause, why);
    }
    judgement->done(judgement->context);
}

static void ask(struct judgement *judgement, const struct net_request *facts)
{
    cleanup_free char *detail =
        facts->method ? xasprintf("%s %.*s%s%.*s", facts->method, MAX_DETAIL, facts->path,
                                  facts->ref || facts->mutation ? " " : "", MAX_DETAIL,
                                  facts->ref        ? facts->ref
                                  : facts->mutation ? facts->mutation
                                                    : "")
                      : NULL;
    cleanup_buf struct buf question = BUF_INIT(CHANNEL_MAX_BODY / 2);
    buf_put_u8(&question, !facts->host);
    buf_put_u8(&question, facts->method && judgement->verdict.is_read);
    buf_put_u8(&question, judgement->verdict.is_read);
    buf_put_string(&question, judgement->subject);
    buf_put_string(&question, detail);
    buf_put_string(&question, judgement->verdict.rule->name);
    judgement->call.done = on_answer;
    supervisor_call(&judgement->call, GATEWAY_ASK, &question);
}

static void explain(struct judgement *judgement, const struct net_request *facts)
{
    if (facts->host) {
        judgement->subject = xstrdup(endpoint_subject(facts->host, facts->port).text);
        judgement->why = net_verdict_why(gateway.policy, facts, &judgement->verdict);
        judgement->hint = net_verdict_ask(gateway.policy, facts, &judgement->verdict);
        return;
    }
    judgement->subject = xasprintf("%u", facts->port);
    judgement->why = xasprintf("port %u of the host's loopback is not forwarded", facts->port);
    struct policy_grant grant = { GRANT_FORWARD, judgement->subject };
    struct error locked;
    if (policy_grant_check(gateway.policy, &grant, LAYER_GRANT, &locked) == 0)
        judgement->hint = xasprintf("riegel ask --forward %u", facts->port);
}

struct judgement *judgement_new(const struct net_request *facts, const struct net_verdict *verdict,
                                void (*done)(void *context), void *context)
{
    struct judgement *judgement = xmalloc(sizeof *judgement);
    *judgement = (struct judgement){
        .verdict = *verdict,
        .decided = true,
        .allowed = verdict->decision == POLICY_ALLOW,
        .done = done,
        .context = context,
    };
    if (judgement->allowed)
        return judgement;
    explain(judgement, facts);
    if (verdict->decision == POLICY_ASK && !(judgement->allowed = use_consent(judgement))) {
        judgement->decided = false;
        ask(judgement, facts);
    }
    return judgement;
}

void judgement_free(struct judgement *judgement)
{
    if (!judgement)
        return;
    supervisor_cancel(&judgement->call);
    free(judgement->why);
    free(judgement->hint);
    free(judgement->subject);
    free(judgement);
}
