/* Shows at which step a host cannot be reached, with the gateway that a run would use. */
#include "run/network_parts.h"

#include "base/text.h"
#include "policy/net.h"

enum { DIAGNOSIS_TIMEOUT_MS = 60000 };

static bool check_policy(const struct policy *policy, const struct url *url, network_report *report,
                         void *context)
{
    struct net_request request = { .host = url->host, .port = url->port };
    struct net_verdict verdict = policy_check_host(policy, url->host, url->port);
    bool allowed = verdict.decision == POLICY_ALLOW;
    cleanup_free char *why = allowed ? NULL : net_verdict_why(policy, &request, &verdict);
    cleanup_free char *hint =
        allowed ? NULL : xasprintf("'riegel explain net %s' shows how to allow it", url->host);
    report(context, &(struct network_step){ "policy", allowed, allowed ? verdict.rule->name : why,
                                            allowed ? "" : hint });
    return allowed;
}

static bool is_diagnosed(const struct run_network *network)
{
    return network->diagnosis >= 0;
}

static int diagnose(struct run *run, const struct url *url, struct error *err)
{
    cleanup_buf struct buf body = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_string(&body, url->host);
    buf_put_u16(&body, url->port);
    buf_put_u8(&body, *url->scheme ? !streq(url->scheme, "http") : url->port != 80);
    run->network->diagnosis = -1;
    if (network_set_up(run, &(struct authority){ 0 }, err) < 0 || network_await_ready(run, err) < 0)
        return -1;
    if (gateway_send(run->network->fd, GATEWAY_DIAGNOSE, &body, -1) < 0)
        return error_set(err, errno, "cannot reach the gateway");
    if (network_wait(run, is_diagnosed, DIAGNOSIS_TIMEOUT_MS, err) < 0)
        return -1;
    return run->network->diagnosis;
}

int network_diagnose(const struct places *places, struct policy *policy, const char *target,
                     network_report *report, void *context, struct error *err)
{
    cleanup_url struct url url = { 0 };
    if (url_parse(&url, target, err) < 0)
        return -1;
    if (!url.port)
        url.port = 443;
    if (!check_policy(policy, &url, report, context))
        return 1;

    struct run run = { .places = *places, .policy = policy };
    int result = network_start(&run, err);
    run.network->report = report;
    run.network->report_context = context;
    if (result == 0)
        result = diagnose(&run, &url, err);
    network_stop(&run);
    return result;
}
