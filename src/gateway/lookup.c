/* Finds a host's addresses. */
#include "gateway/lookup.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "gateway/endpoint.h"
#include "gateway/gateway.h"
#include "gateway/supervisor.h"
#include "policy/net.h"

enum { FRESH_MS = 10000, MAX_KEPT = 1024 };

/* One question to the resolver serves all who ask meanwhile, and for a little longer. */
struct name_entry {
    struct call call;
    LIST_HEAD(, lookup) waiters;
    struct addresses found;
    int64_t fresh_until_ms;
};

static struct map entries;

static void complete(struct lookup *lookup, const struct addresses *found)
{
    lookup_cancel(lookup);
    lookup->found = *found;
    later_queue(&lookup->done);
}

static void on_reply(struct call *call, struct cursor reply)
{
    struct name_entry *entry = CONTAINER_OF(call, struct name_entry, call);
    struct addresses *found = &entry->found;
    *found = (struct addresses){ 0 };
    if (cursor_get_string(&reply, found->failure, sizeof found->failure))
        while (found->count < ARRAY_SIZE(found->items) &&
               cursor_get(&reply, &found->items[found->count], sizeof(struct address)))
            found->count++;
    entry->fresh_until_ms = found->count ? clock_now_ms() + FRESH_MS : 0;
    for (struct lookup *lookup; (lookup = LIST_FIRST(&entry->waiters));)
        complete(lookup, found);
}

static void forget_settled(void)
{
    struct map_entry *next = map_next(&entries, NULL);
    for (struct map_entry *at; (at = next);) {
        next = map_next(&entries, at);
        if (!((struct name_entry *)at->value)->call.id)
            free(map_erase(&entries, at->key, at->length));
    }
}

static bool find_locally(const char *host, struct addresses *found)
{
    /* A client that tries both loopback addresses stops at the first, since the gateway takes it:
     * so the gateway has to try both. */
    bool ipv6_first = streq(host, "::1");
    bool pinned = policy_find_pin(gateway.policy, host, found->items);
    if (!pinned && host_is_localhost(host) &&
        address_parse("127.0.0.1", &found->items[ipv6_first]) &&
        address_parse("::1", &found->items[!ipv6_first]))
        found->count = 2;
    else
        found->count = pinned || address_parse(host, found->items);
    return found->count > 0;
}

void lookup_start(struct lookup *lookup, const char *host)
{
    struct addresses found = { 0 };
    if (find_locally(host, &found)) {
        complete(lookup, &found);
        return;
    }
    if (entries.count >= MAX_KEPT)
        forget_settled();
    struct name_entry *entry = map_get(&entries, host);
    if (!entry)
        map_put(&entries, host, entry = xcalloc(1, sizeof *entry));
    if (clock_now_ms() < entry->fresh_until_ms) {
        complete(lookup, &entry->found);
        return;
    }
    LIST_INSERT_HEAD(&entry->waiters, lookup, link);
    lookup->waiting = true;
    if (!entry->call.id) {
        cleanup_buf struct buf name = BUF_INIT(CHANNEL_MAX_BODY);
        buf_put_string(&name, host);
        entry->call.done = on_reply;
        supervisor_call(&entry->call, GATEWAY_RESOLVE, &name);
    }
}

void lookup_cancel(struct lookup *lookup)
{
    if (lookup->waiting)
        LIST_REMOVE(lookup, link);
    lookup->waiting = false;
    later_cancel(&lookup->done);
}
