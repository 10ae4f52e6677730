/* The network part of a run: the gateway, and the cell's way to it. */
#include "run/network_parts.h"

#include "run/credentials.h"
#include "run/guest.h"

static int prepare(struct run *run, struct error *err)
{
    struct run_network *network = run->network;
    cleanup(network_authority_free) struct authority authority = { 0 };
    /* The stored authority's key does not leave this machine. */
    if ((network->is_remote ? network_make_authority(&authority, err)
                            : network_load_authority(&run->places, &authority, err)) < 0 ||
        network_set_up(run, &authority, err) < 0 ||
        run_credentials_connect(run, take_fd(&network->inspection_fd), err) < 0 ||
        network_plan_sockets(run, err) < 0)
        return -1;
    POLICY_FOREACH (rule, &run->policy->network.publish)
        if (network_publish(run, rule, 0, err) < 0)
            return -1;
    network_plan_trust(run, &authority);
    if (!network->is_remote)
        cell_plan_attach(&run->plan, "gateway", take_fd(&network->cell_fd));
    return 0;
}

const struct run_part network_part = {
    .begin = network_start,
    .prepare = prepare,
    .ready = network_await_ready,
    .finish = network_stop,
};

int run_network_grant(struct run *run, const struct policy_grant *grant, enum policy_layer layer,
                      uint64_t id, struct error *err)
{
    /* Removal goes by id, which earlier grants may share: so try a port under one of its own. */
    if (grant->kind == GRANT_PUBLISH) {
        const struct policy_rule *rule =
            policy_grant_add(run->policy, grant, layer, UINT64_MAX, err);
        policy_grant_remove(run->policy, UINT64_MAX);
        if (!rule || network_publish(run, rule, id, err) < 0)
            return -1;
    }
    if (!policy_grant_add(run->policy, grant, layer, id, err))
        return -1;
    cleanup_buf struct buf body = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_u64(&body, id);
    buf_put_u8(&body, (uint8_t)grant->kind);
    buf_put_u8(&body, (uint8_t)layer);
    buf_put_string(&body, grant->value);
    if (gateway_send(run->network->fd, GATEWAY_GRANT, &body, -1) < 0)
        return error_set(err, errno, "cannot reach the gateway");
    return run_guest_send_ports(run, err);
}

void run_network_revoke(struct run *run, uint64_t id)
{
    cleanup_buf struct buf body = BUF_INIT(sizeof id);
    buf_put_u64(&body, id);
    policy_grant_remove(run->policy, id);
    if (run->network && gateway_send(run->network->fd, GATEWAY_REVOKE, &body, -1) < 0) {
        struct error err = { 0 };
        error_set(&err, errno, "cannot take a grant back from the gateway");
        run_fail(run, &err);
    }
    /* The gateway refuses the port already; this only frees it for the guest's own servers. */
    (void)!run_guest_send_ports(run, &(struct error){ 0 });
}
