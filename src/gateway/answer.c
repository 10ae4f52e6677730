/* The answers that the gateway gives by itself, and their record. */
#include "gateway/answer.h"

#include "base/text.h"
#include "gateway/judgement.h"
#include "gateway/side.h"
#include "gateway/tally.h"

const char *exchange_target(const struct exchange *x)
{
    static struct buf target = { .max = 2 * URL_MAX_PATH };
    buf_reset(&target);
    if (!x->request.method) {
        buf_put_text(&target, endpoint_text(x->host, x->port).text);
        return buf_text(&target);
    }
    buf_put_text(&target, x->request.method);
    buf_put_text(&target, x->tls ? " https://" : " http://");
    buf_put_text(&target,
                 endpoint_text(x->host, x->port == (x->tls ? 443 : 80) ? 0 : x->port).text);
    buf_put_text(&target, x->request.path);
    return buf_text(&target);
}

void answer_record(struct exchange *x, enum record_decision decision, const char *rule,
                   const char *detail, const char *hint)
{
    tally_event(x->host, &(struct record_event){
                             .kind = RECORD_NET,
                             .decision = decision,
                             .target = exchange_target(x),
                             .rule = rule,
                             .detail = detail,
                             .hint = hint,
                         });
}

void exchange_record(struct exchange *x, const char *decision, const char *rule, const char *detail,
                     const char *hint)
{
    for (enum record_decision named = 0; named < RECORD_DECISIONS; named++)
        if (streq(record_decision_name(named), decision))
            answer_record(x, named, rule, detail, hint);
}

static void put_line(struct buf *body, const char *label, const char *text)
{
    cleanup_free char *escaped = text ? text_escape(text) : NULL;
    if (escaped)
        buf_printf(body, "%s%.4096s\n", label, escaped);
}

void answer_explain(const char *target, const struct refusal *refusal, struct headers *headers,
                    struct buf *body)
{
    headers_add(headers, "Content-Type", "text/plain; charset=utf-8");
    headers_add(headers, "Cache-Control", "no-store");
    if (refusal->rule) {
        cleanup_free char *rule = text_escape(refusal->rule);
        headers_add(headers, "Riegel-Denied", rule);
    }
    put_line(body, refusal->rule ? "riegel denied: " : "riegel could not deliver: ", target);
    put_line(body, "why: ", refusal->why);
    put_line(body, "rule: ", refusal->rule);
    put_line(body, "try: ", refusal->hint);
}

static void explain(struct exchange *x, const struct refusal *refusal)
{
    cleanup_headers struct headers headers = { 0 };
    cleanup_buf struct buf body = BUF_INIT(ANSWER_MAX_BYTES);
    answer_explain(exchange_target(x), refusal, &headers, &body);
    exchange_answer(x, refusal->status ? refusal->status : 403, &headers, buf_cursor(&body));
}

static void note_failure(struct exchange *x, const char *why)
{
    x->origin_failure = headers_keep(&x->request.headers, why, strlen(why));
}

void exchange_refuse(struct exchange *x, const struct refusal *refusal)
{
    if (x->over)
        return;
    answer_record(x, RECORD_DENY, refusal->rule, refusal->why, refusal->hint);
    note_failure(x, refusal->why);
    explain(x, refusal);
}

void answer_denial(struct exchange *x)
{
    const struct judgement *judgement = x->judgement;
    struct refusal refusal = {
        .rule = judgement->verdict.rule->name,
        .why = judgement->why,
        .hint = judgement->hint,
    };
    answer_record(x, judgement->verdict.quiet ? RECORD_NOTE : RECORD_DENY, refusal.rule,
                  refusal.why, refusal.hint);
    if (x->denied)
        x->denied(x, &refusal);
    else
        explain(x, &refusal);
}

void exchange_fail(struct exchange *x, int status, const char *why, const char *hint)
{
    if (x->over)
        return;
    bool first = x->allowed && !x->recorded && x->judgement;
    answer_record(x, first ? RECORD_ALLOW : RECORD_NOTE,
                  first ? x->judgement->verdict.rule->name : NULL, why, hint);
    note_failure(x, why);
    explain(x, &(struct refusal){ .status = status, .why = why, .hint = hint });
}
