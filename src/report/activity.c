/* Sums a log of any length up in bounded memory. */
#include "report/activity.h"

#include "base/text.h"
#include "record/events.h"
#include "record/store.h"

void activity_free(struct activity *activity)
{
    json_decref(activity->timeline);
    map_free_with(&activity->hosts, free);
}

/* A target is "host:port" or "METHOD scheme://host/path". */
static char *host_of(const char *target)
{
    const char *scheme = strstr(target, "://");
    const char *start = scheme ? scheme + strlen("://") : target;
    return xstrndup(start, strcspn(start, "/ "));
}

static void count_traffic(struct activity *activity, const json_t *event)
{
    cleanup_free char *host = host_of(store_get_text(event, "target"));
    bool has_room = activity->hosts.count < ACTIVITY_MAX_HOSTS || map_has(&activity->hosts, host);
    const char *name = has_room ? host : "(further hosts)";
    struct map_entry *entry = map_insert(&activity->hosts, name, strlen(name));
    if (!entry->value)
        entry->value = xcalloc(1, sizeof(struct host_activity));
    struct host_activity *sums = entry->value;
    const char *decision = store_get_text(event, "decision");
    uint64_t count = (uint64_t)store_get_number(event, "count");
    sums->allowed += streq(decision, "allow") ? count : 0;
    sums->denied += streq(decision, "deny") ? count : 0;
    sums->sent += (uint64_t)store_get_number(event, "bytes_sent");
    sums->received += (uint64_t)store_get_number(event, "bytes_received");
}

int activity_read(struct activity *activity, const struct record_info *info, struct error *err)
{
    cleanup_events struct events events = EVENTS_INIT;
    if (events_open(&events, info, err) < 0)
        return -1;
    activity->timeline = json_array();
    size_t rows[2] = { 0 };
    int got;
    for (struct cursor line; (got = events_next(&events, &line, err)) > 0; activity->lines++) {
        cleanup_json json_t *event = json_loadb((const char *)line.at, line.left, 0, NULL);
        const char *kind = store_get_text(event, "kind");
        if (streq(kind, "net"))
            count_traffic(activity, event);
        size_t *shown = &rows[streq(store_get_text(event, "decision"), "allow")];
        /* The last line of a run says how it ended. */
        if (event && ((*shown)++ < ACTIVITY_MAX_ROWS ||
                      activity->lines + 1 == (uint64_t)store_get_number(info->end, "events")))
            json_array_append(activity->timeline, event);
    }
    return got;
}
