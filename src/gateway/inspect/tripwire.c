/* Acts on known secrets: in requests as `network.secrets` says, and in replies by removing them. */
#include "gateway/inspect/inspection.h"

enum { MAX_NAMED = 8 };

/* The secrets in one text. */
struct sighting {
    uint8_t *blank; /* the text, if they are to be overwritten */
    size_t ids[MAX_NAMED];
    size_t count;
    bool from_file;
};

bool tripwire_is_armed(void)
{
    return inspector.policy->network.secrets != SECRETS_ALLOW && inspector.matcher.count > 0;
}

static void on_sighted(void *context, const struct match *match)
{
    struct sighting *sighting = context;
    enum secret_kind kind = inspector.secrets[match->id].kind;
    if (kind == SECRET_HARMLESS)
        return;
    sighting->from_file |= kind == SECRET_HIDDEN;
    if (sighting->blank)
        matcher_blank(sighting->blank, match);
    for (size_t i = 0; i < sighting->count; i++)
        if (sighting->ids[i] == match->id)
            return;
    if (sighting->count < MAX_NAMED)
        sighting->ids[sighting->count++] = match->id;
}

/* GO_ON leaves in the sighting what is to be redacted, if anything. */
static enum progress look(struct inspection *in, struct cursor text, size_t from,
                          enum policy_secrets action, struct sighting *sighting)
{
    *sighting = (struct sighting){ 0 };
    if (!tripwire_is_armed())
        return GO_ON;
    matcher_scan(&inspector.matcher, text, from, on_sighted, sighting);
    if (sighting->from_file && !inspector_errand_done(&inspector.search, INSPECT_NEED_SEARCH))
        return WAIT;
    for (size_t i = 0; i < sighting->count; i++) {
        cleanup_free char *why =
            xasprintf("the request carries %s", inspector.secrets[sighting->ids[i]].name);
        if (action == SECRETS_DENY)
            return refuse(in, "network.secrets", "leave the secret out", "%s", why);
        exchange_record(in->x, action == SECRETS_LOG ? "note" : "redact", "network.secrets", why,
                        NULL);
    }
    if (action == SECRETS_LOG)
        sighting->count = 0;
    return GO_ON;
}

static void redact(uint8_t *data, size_t length, size_t from)
{
    matcher_scan(&inspector.matcher, cursor_of(data, length), from, on_sighted,
                 &(struct sighting){ .blank = data });
}

enum progress tripwire_check(struct inspection *in, struct buf *text, size_t from)
{
    struct sighting sighting;
    enum progress progress =
        look(in, buf_cursor(text), from, inspector.policy->network.secrets, &sighting);
    if (progress == GO_ON && sighting.count) {
        redact(text->data, text->length, from);
        in->changed = true;
    }
    return progress;
}

static enum progress check_string(struct inspection *in, struct headers *owner, const char **text)
{
    struct sighting sighting;
    size_t length = *text ? strlen(*text) : 0;
    if (length < SECRET_MIN_LENGTH)
        return GO_ON;
    enum progress progress =
        look(in, cursor_of(*text, length), 0, inspector.policy->network.secrets, &sighting);
    if (progress == GO_ON && sighting.count) {
        char *copy = headers_keep(owner, *text, length);
        redact((uint8_t *)copy, length, 0);
        *text = copy;
    }
    return progress;
}

enum progress tripwire_check_fields(struct inspection *in, struct headers *fields)
{
    enum progress progress = GO_ON;
    for (size_t i = 0; progress == GO_ON && i < fields->count; i++)
        if ((progress = check_string(in, fields, &fields->items[i].name)) == GO_ON)
            progress = check_string(in, fields, &fields->items[i].value);
    return progress;
}

enum progress tripwire_check_head(struct inspection *in)
{
    struct request_head *head = &in->x->request;
    const char **strings[] = { &head->path, &head->query, &head->method };
    struct sighting sighting;
    if (!tripwire_is_armed())
        return GO_ON;
    /* A host name cannot be redacted. */
    enum policy_secrets action = inspector.policy->network.secrets;
    enum progress progress = look(in, cursor_of(in->x->host, strlen(in->x->host)), 0,
                                  action == SECRETS_LOG ? action : SECRETS_DENY, &sighting);
    for (size_t i = 0; progress == GO_ON && i < ARRAY_SIZE(strings); i++)
        progress = check_string(in, &head->headers, strings[i]);
    return progress == GO_ON ? tripwire_check_fields(in, &head->headers) : progress;
}

/* The placeholder takes the value's place where it fits, so that an echo reads as what was sent. */
static void on_echoed(void *context, const struct match *match)
{
    uint8_t *data = context;
    const struct secret *secret = &inspector.secrets[match->id];
    struct cursor found = cursor_of(data + match->start, match->end - match->start);
    if (secret->kind != SECRET_CREDENTIAL)
        return;
    if (cursor_equals(found, secret->value) && strlen(secret->placeholder) == found.left)
        memcpy(data + match->start, secret->placeholder, found.left);
    else
        matcher_blank(data, match);
}

void scrub(uint8_t *data, size_t length, size_t from)
{
    matcher_scan(&inspector.matcher, cursor_of(data, length), from, on_echoed, data);
}

static void scrub_string(struct headers *owner, const char **text)
{
    size_t length = strlen(*text);
    if (length < SECRET_MIN_LENGTH)
        return;
    cleanup_free char *copy = xstrdup(*text);
    scrub((uint8_t *)copy, length, 0);
    if (strcmp(copy, *text) != 0)
        *text = headers_keep(owner, copy, length);
}

void scrub_headers(struct headers *headers)
{
    for (size_t i = 0; i < headers->count; i++) {
        scrub_string(headers, &headers->items[i].name);
        scrub_string(headers, &headers->items[i].value);
    }
}
