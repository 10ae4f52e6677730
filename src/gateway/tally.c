/* Hands events to the supervisor's record. */
#include "gateway/tally.h"

#include "base/map.h"
#include "gateway/gateway.h"
#include "gateway/supervisor.h"

enum { WINDOW_MS = 1000, MAX_FOLDED = 200, MAX_METERS = 10000, PROMPT_DENIALS = 100 };

static struct map repeats; /* packed event -> how often it came again in this window */
static struct map meters;
static struct event *window;
static size_t prompt_denials;

static void send_event(const struct record_event *event)
{
    cleanup_buf struct buf body = BUF_INIT(RECORD_EVENT_MAX);
    record_event_pack(event, &body);
    supervisor_send(GATEWAY_EVENT, &body);
}

static void send_repeats(void)
{
    static struct record_event_copy copy;
    MAP_FOREACH (entry, &repeats) {
        struct cursor packed = cursor_of(entry->key, entry->length);
        uint64_t count = *(const uint64_t *)entry->value;
        if (count && record_event_unpack(&copy, &packed)) {
            copy.event.count = count;
            send_event(&copy.event);
        }
    }
    map_free_with(&repeats, free);
    prompt_denials = 0;
}

static void on_window_end(int fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
    send_repeats();
}

/* Returns false if the event is new and `limit` different ones are known already. */
static bool count(const struct record_event *event, size_t limit)
{
    static struct buf packed = { .max = RECORD_EVENT_MAX };
    buf_reset(&packed);
    record_event_pack(event, &packed);
    const struct map_entry *entry = map_find(&repeats, packed.data, packed.length);
    if (!entry && repeats.count >= limit)
        return false;
    if (!entry)
        map_insert(&repeats, packed.data, packed.length)->value = xcalloc(1, sizeof(uint64_t));
    /* Whoever was just denied may run `riegel why` next, so even a repeat should be there. */
    if (!entry || (event->decision == RECORD_DENY && prompt_denials++ < PROMPT_DENIALS))
        supervisor_send(GATEWAY_EVENT, &packed);
    else
        ++*(uint64_t *)entry->value;
    return true;
}

void tally_event(const char *host, const struct record_event *event)
{
    if (!window)
        window = gateway_event(-1, 0, on_window_end, NULL);
    if (!repeats.count)
        timer_start(window, WINDOW_MS);
    /* Allowed traffic cannot crowd the rest out of the record. */
    size_t limit = TALLY_MAX_PER_SECOND + (event->decision == RECORD_ALLOW ? 0 : 2 * MAX_FOLDED);
    if (count(event, limit))
        return;
    struct record_event folded = {
        .kind = event->kind,
        .decision = event->decision,
        .target = host,
        .rule = event->rule,
        .detail = "too many to list",
    };
    if (count(&folded, limit + MAX_FOLDED))
        return;
    folded.target = "other hosts";
    folded.rule = NULL;
    count(&folded, SIZE_MAX);
}

void tally_connection(const struct endpoint *to, enum record_decision decision, const char *rule,
                      const char *detail, const char *hint)
{
    struct endpoint_text target = endpoint_text(to->host, to->port);
    tally_event(to->host, &(struct record_event){
                              .kind = RECORD_NET,
                              .decision = decision,
                              .target = target.text,
                              .rule = rule,
                              .detail = detail,
                              .hint = hint,
                          });
}

struct meter *tally_meter(const char *host, uint16_t port)
{
    struct endpoint_text name = endpoint_text(host, port);
    const char *key = meters.count < MAX_METERS ? name.text : "other hosts";
    struct meter *meter = map_get(&meters, name.text);
    if (!meter && !(meter = map_get(&meters, key)))
        map_put(&meters, key, meter = xcalloc(1, sizeof *meter));
    return meter;
}

void tally_finish(void)
{
    send_repeats();
    MAP_FOREACH (entry, &meters) {
        const struct meter *meter = entry->value;
        if (meter->sent || meter->received)
            send_event(&(struct record_event){
                .kind = RECORD_NET,
                .decision = RECORD_NOTE,
                .target = entry->key,
                .detail = "traffic",
                .bytes_sent = meter->sent,
                .bytes_received = meter->received,
            });
    }
}
