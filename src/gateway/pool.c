/* Finds each allowed request a connection to its origin. */
#include "gateway/pool.h"

#include "base/map.h"
#include "base/text.h"
#include "gateway/dial.h"
#include "gateway/judgement.h"
#include "gateway/tls.h"

enum { MAX_DIALS = 64 }; /* at once, to one origin */

/* All connections of a pool were opened by the same plan, so any may serve any of its requests. */
struct pool {
    struct dial_plan plan;
    struct map_entry *entry;
    TAILQ_HEAD(, exchange) waiting;
    LIST_HEAD(, origin) offers;
    size_t waiting_count, dial_count, origin_count;
    bool multiplexes; /* so far as is known: then one new connection is enough for all */
    struct later serve;
};

static struct map pools;
static size_t offer_count;

static void on_connected(void *context, struct link *link, const struct proxy *proxy)
{
    struct pool *pool = context;
    pool->dial_count--;
    pool->origin_count++;
    pool->multiplexes = link->ssl ? tls_chose_http2(link->ssl) : pool->multiplexes;
    if (pool->multiplexes)
        http2_origin_start(pool, link);
    else
        http1_origin_start(pool, link, proxy);
}

static void on_failed(void *context, const char *step, const struct refusal *failure)
{
    (void)step;
    struct pool *pool = context;
    /* Whoever has no other dial left to hope for. */
    pool->dial_count--;
    while (pool->waiting_count > pool->dial_count) {
        struct exchange *x = TAILQ_FIRST(&pool->waiting);
        pool_leave(x);
        if (failure->rule)
            exchange_refuse(x, failure);
        else
            exchange_fail(x, failure->status, failure->why, failure->hint);
    }
    later_queue(&pool->serve);
}

static void serve(struct later *later)
{
    static const struct dial_ops ops = { .connected = on_connected, .failed = on_failed };
    struct pool *pool = CONTAINER_OF(later, struct pool, serve);
    while (pool->waiting_count && !LIST_EMPTY(&pool->offers)) {
        struct exchange *x = TAILQ_FIRST(&pool->waiting);
        struct origin *origin = LIST_FIRST(&pool->offers);
        pool_leave(x);
        if (!x->over)
            origin->take(origin, x);
    }
    while (pool->dial_count < pool->waiting_count &&
           pool->dial_count < (pool->multiplexes ? 1 : MAX_DIALS)) {
        pool->dial_count++;
        dial_start(&pool->plan, &ops, pool);
    }
    if (!pool->waiting_count && !pool->dial_count && !pool->origin_count) {
        later_cancel(&pool->serve);
        free(map_erase(&pools, pool->entry->key, pool->entry->length));
    }
}

static enum dial_kind kind_for(const struct exchange *x)
{
    if (x->tls)
        return x->request.upgrade || x->needs_http1 ? DIAL_TLS_HTTP1 : DIAL_TLS;
    return x->request.upgrade || x->plain_http2 ? DIAL_PLAIN : DIAL_HTTP;
}

void pool_join(struct exchange *x)
{
    struct {
        uint16_t port;
        uint8_t kind, private_ok, loopback_only, plain_http2;
        char host[HOST_SIZE];
    } key;
    key.port = x->port;
    key.kind = (uint8_t)kind_for(x);
    key.private_ok = x->internal || x->judgement->verdict.private_ok;
    key.loopback_only = x->carries_secret && !x->tls;
    key.plain_http2 = x->plain_http2;
    text_copy(key.host, sizeof key.host, x->host);

    struct map_entry *entry = map_insert(&pools, &key, sizeof key - HOST_SIZE + strlen(key.host));
    struct pool *pool = entry->value;
    if (!pool) {
        entry->value = pool = xmalloc(sizeof *pool);
        *pool = (struct pool){
            .plan = { { .port = x->port }, key.kind, key.private_ok, key.loopback_only },
            .entry = entry,
            .multiplexes = key.kind == DIAL_TLS || x->plain_http2,
            .serve.run = serve,
        };
        text_copy(pool->plan.to.host, HOST_SIZE, x->host);
        TAILQ_INIT(&pool->waiting);
    }
    x->pool = pool;
    TAILQ_INSERT_TAIL(&pool->waiting, x, queue);
    pool->waiting_count++;
    later_queue(&pool->serve);
}

void pool_leave(struct exchange *x)
{
    struct pool *pool = take_ptr(&x->pool);
    if (pool) {
        TAILQ_REMOVE(&pool->waiting, x, queue);
        pool->waiting_count--;
    }
}

void pool_offer(struct origin *origin, bool has_room)
{
    if (has_room == origin->offered)
        return;
    origin->offered = has_room;
    if (has_room) {
        LIST_INSERT_HEAD(&origin->pool->offers, origin, link);
        offer_count++;
        later_queue(&origin->pool->serve);
    } else {
        LIST_REMOVE(origin, link);
        offer_count--;
    }
}

void pool_forget(struct origin *origin)
{
    pool_offer(origin, false);
    origin->pool->origin_count--;
    later_queue(&origin->pool->serve);
}

bool pool_is_crowded(void)
{
    return offer_count >= POOL_MAX_IDLE;
}
