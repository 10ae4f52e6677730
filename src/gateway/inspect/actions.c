/* Reads from a request what git and GraphQL rules need to know. */
#include "gateway/inspect/inspection.h"

#include "gateway/inspect/graphql.h"

enum { REJECTION_MAX_BYTES = 64 << 20, MAX_RECORDED_REFS = 32 };

static struct net_verdict check(const struct net_request *facts)
{
    return policy_check_request(inspector.policy, facts);
}

/* Keeps in in->facts those that draw the strictest verdict, for the exchange to be judged by. */
static struct net_verdict weigh(struct inspection *in, const struct net_request *facts,
                                int *strictest)
{
    struct net_verdict verdict = check(facts);
    if ((int)verdict.decision > *strictest) {
        *strictest = (int)verdict.decision;
        in->facts = *facts;
    }
    return verdict;
}

/* Git hangs if the answer comes while it is still sending. */
static enum progress reject_push(struct inspection *in)
{
    struct lane *lane = &in->lanes[TO_ORIGIN];
    buf_reset(&lane->input);
    if (!lane->ended)
        return lane_wait_for_input(lane);
    cleanup_buf struct buf reply = BUF_INIT(REJECTION_MAX_BYTES);
    cleanup_headers struct headers headers = { 0 };
    push_reject(&in->push, "riegel refused this push; nothing was sent. See: riegel why\n", &reply);
    if (reply.overflow)
        return refuse(in, "git", "push fewer refs at once", "some refs of this push are refused");
    headers_add(&headers, "Content-Type", "application/x-git-receive-pack-result");
    headers_add(&headers, "Cache-Control", "no-cache");
    exchange_answer(in->x, 200, &headers, buf_cursor(&reply));
    return STOP;
}

static step *const rejection[] = { reject_push, NULL };

static void on_push_denied(struct exchange *x, const struct refusal *refusal)
{
    struct inspection *in = x->inspection;
    (void)refusal;
    lane_start(&in->lanes[TO_ORIGIN], rejection);
}

/* Returns whether the ref is refused without a question. */
static bool judge_ref(struct inspection *in, struct push_command *command, int *strictest,
                      bool record)
{
    struct net_request facts = in->facts;
    facts.ref = command->ref;
    facts.deletes_ref = command->deletes;
    struct net_verdict verdict = weigh(in, &facts, strictest);
    /* On GitLab, an option can merge the branch into another. */
    if (verdict.decision != POLICY_DENY && in->push.has_options)
        command->refusal = xstrdup("a git rule does not allow push options");
    else if (verdict.decision != POLICY_ALLOW)
        command->refusal = net_verdict_why(inspector.policy, &facts, &verdict);
    if (verdict.decision != POLICY_DENY && !in->push.has_options)
        return false;
    if (record) {
        cleanup_free char *ask = net_verdict_ask(inspector.policy, &facts, &verdict);
        exchange_record(in->x, "deny", verdict.rule->name, command->refusal, ask);
    }
    return true;
}

static enum progress judge_push(struct inspection *in)
{
    int strictest = -1;
    size_t refused = 0;
    for (size_t i = 0; i < in->push.count; i++)
        refused += judge_ref(in, &in->push.commands[i], &strictest, refused < MAX_RECORDED_REFS);
    /* A question is all that can still deny it, and its answer comes later. */
    if (in->push.reports && strictest == POLICY_ASK)
        in->x->denied = on_push_denied;
    if (refused == 0)
        return GO_ON;
    if (!in->push.reports)
        return refuse(in, check(&in->facts).rule->name, NULL, "some refs of this push are refused");
    in->lanes[TO_ORIGIN].step = rejection;
    return reject_push(in);
}

/* Git learns from an empty push whether it must log in. That is as harmless as listing refs. */
static enum progress judge_probe(struct inspection *in)
{
    static const char service[] = "/git-receive-pack";
    const struct lane *lane = &in->lanes[TO_ORIGIN];
    const char *path = in->x->request.path;
    if (!cursor_equals(buf_cursor(&lane->input), "0000") || !ends_with(path, service))
        return refuse(in, check(&in->facts).rule->name, NULL, "this push names no ref");
    if (!lane->ended)
        return lane_wait_for_input(&in->lanes[TO_ORIGIN]);
    cleanup_free char *refs =
        xasprintf("%.*s/info/refs", (int)(strlen(path) - strlen(service)), path);
    in->facts.method = "GET";
    in->facts.path = headers_keep(&in->x->request.headers, refs, strlen(refs));
    in->facts.query = "service=git-receive-pack";
    in->facts.has_body = false;
    return GO_ON;
}

static enum progress classify_push(struct inspection *in, const char *rule)
{
    struct lane *lane = &in->lanes[TO_ORIGIN];
    if (in->x->request.upgrade || content_codec(&in->x->request.headers) != CODEC_NONE)
        return refuse(in, rule, NULL, "riegel cannot read the refs of an encoded push");
    switch (push_parse(&in->push, buf_cursor(&lane->input))) {
    case PUSH_COMPLETE:
        return in->push.count ? judge_push(in) : judge_probe(in);
    case PUSH_INCOMPLETE:
        return lane->ended ? refuse(in, rule, NULL, "this push ends before its list of refs does")
                           : lane_wait_for_input(lane);
    default:
        return refuse(in, rule, NULL, "riegel cannot check this push: %s", in->push.problem);
    }
}

/* A server takes the document from the URL, a form or JSON. Only one of them may be possible. */
static int read_graphql(struct inspection *in, struct error *err)
{
    const struct request_head *head = &in->x->request;
    struct cursor body = buf_cursor(&in->lanes[TO_ORIGIN].input);
    cleanup_buf struct buf decoded = BUF_INIT(GRAPHQL_MAX_BYTES);
    if (head->query && *head->query)
        return error_set(err, 0, "it has parameters in its URL");
    enum codec codec = content_codec(&head->headers);
    if (codec == CODEC_UNKNOWN || (codec != CODEC_NONE && !codec_decode(codec, body, &decoded)))
        return error_set(err, 0, "its body does not decompress to at most %d MiB",
                         GRAPHQL_MAX_BYTES >> 20);
    if (codec != CODEC_NONE)
        body = buf_cursor(&decoded);
    const char *type = headers_get(&head->headers, "content-type");
    const char *charset = type ? strcasestr(type, "charset") : NULL;
    if (headers_count(&head->headers, "content-type") > 1 ||
        (charset && (!strcasestr(charset, "utf-8") || strchr(charset, ';'))))
        return error_set(err, 0, "its Content-Type is ambiguous, or not UTF-8");
    if (has_content_type(&head->headers, "application/json") ||
        has_content_type(&head->headers, "application/graphql+json"))
        return graphql_read_json(body, &in->mutations, err);
    if (has_content_type(&head->headers, "application/graphql"))
        return graphql_read_document(body, &in->mutations, err);
    /* `curl -d` labels JSON as a form. Without "&" and "=" it cannot be read as one. */
    if (!has_content_type(&head->headers, "multipart/") && !memchr(body.at, '&', body.left) &&
        !memchr(body.at, '=', body.left))
        return graphql_read_json(body, &in->mutations, err);
    return error_set(err, 0, "its Content-Type is not application/json");
}

static enum progress classify_graphql(struct inspection *in, const char *rule)
{
    struct error err = { 0 };
    enum progress progress = lane_collect(in, GRAPHQL_MAX_BYTES, rule);
    if (progress != GO_ON)
        return progress;
    if (read_graphql(in, &err) < 0) {
        in->facts.graphql = GRAPHQL_INVALID;
        struct net_verdict verdict = check(&in->facts);
        if (verdict.decision != POLICY_DENY)
            return GO_ON;
        return refuse(in, verdict.rule->name, NULL, "riegel cannot check this GraphQL request: %s",
                      err.message);
    }
    struct net_request facts = in->facts;
    int strictest = -1;
    facts.graphql = GRAPHQL_QUERY;
    if (in->mutations.count == 0)
        weigh(in, &facts, &strictest);
    facts.graphql = GRAPHQL_MUTATION;
    for (size_t i = 0; i < in->mutations.count; i++) {
        facts.mutation = in->mutations.items[i];
        weigh(in, &facts, &strictest);
    }
    return GO_ON;
}

enum progress actions_classify(struct inspection *in)
{
    exchange_describe(in->x, &in->facts); /* anew, since the tripwire may have changed the URL */
    struct net_verdict verdict = check(&in->facts);
    if (verdict.needs == NET_NEEDS_REFS)
        return classify_push(in, verdict.rule->name);
    return verdict.needs == NET_NEEDS_GRAPHQL ? classify_graphql(in, verdict.rule->name) : GO_ON;
}
