/* Puts real values in the place of placeholders, and refuses every other use of a key. */
#include "gateway/inspect/inspection.h"

#include "gateway/inspect/auth.h"

#include <strings.h>
#include <time.h>

/* A NULL path asks about the host. */
static bool covers(const struct key *key, const char *host, const char *path)
{
    for (size_t i = 0; i < key->place_count; i++)
        if (policy_credential_covers(&key->places[i], host, path))
            return true;
    return false;
}

bool keys_cover_host(const char *host)
{
    for (size_t i = 0; i < inspector.key_count; i++)
        if (covers(inspector.keys[i], host, NULL))
            return true;
    return false;
}

/* A very short placeholder turns up by chance. */
static bool mentions(const char *text, const struct key *key)
{
    return strlen(key->placeholder) >= SECRET_MIN_LENGTH && auth_mentions(text, key->placeholder);
}

/* Whether the header holds this key's placeholder in a form that can be swapped. */
static bool holds(const struct header *header, const struct key *key, struct sigv4 *claim)
{
    if (strcasecmp(header->name, key->header) != 0)
        return false;
    if (key->flags & KEY_AWS)
        return sigv4_parse(header->value, claim) && streq(claim->key_id, key->placeholder);
    cleanup_free char *swapped = auth_swap(header->value, key->placeholder, "");
    return swapped != NULL;
}

static enum progress add_use(struct inspection *in, const struct header *header, struct key *key,
                             const struct sigv4 *claim)
{
    struct error err = { 0 };
    if (headers_count(&in->x->request.headers, header->name) > 1 || in->use_count == MAX_KEY_USES)
        return refuse(in, key->rule, NULL, "the request has too many headers with keys");
    if (key->flags & KEY_AWS && sigv4_check(&in->x->request, &err) < 0)
        return refuse(in, key->rule, err.hint, "%s", err.message);
    struct key_use *use = &in->uses[in->use_count++];
    *use = (struct key_use){ .key = key, .header = header->name, .value = header->value };
    if (key->flags & KEY_AWS)
        *(use->claim = xmalloc(sizeof *claim)) = *claim;
    return GO_ON;
}

static enum progress refuse_misplaced(struct inspection *in, const struct key *key,
                                      const char *where)
{
    if (!covers(key, in->x->host, in->x->request.path))
        return refuse(in, key->rule, "leave it out, or add this address to the credential",
                      "the request carries the placeholder of %s, which is not for this %s",
                      key->name, covers(key, in->x->host, NULL) ? "path" : "host");
    cleanup_free char *hint = xasprintf("send it alone in the header %s", key->header);
    return refuse(in, key->rule, hint,
                  "the placeholder of %s is in %s, where riegel does not replace it", key->name,
                  where);
}

static enum progress refuse_foreign(struct inspection *in, const struct key *key)
{
    cleanup_free char *hint = xasprintf("use the placeholder of %s", key->name);
    return refuse(in, key->rule, hint,
                  "the request carries another key than %s, which could be another account's",
                  key->name);
}

static enum progress check_header(struct inspection *in, const struct header *header)
{
    const struct exchange *x = in->x;
    struct sigv4 claim;
    for (size_t i = 0; i < inspector.key_count; i++) {
        struct key *key = inspector.keys[i];
        if (holds(header, key, &claim) && covers(key, x->host, x->request.path))
            return add_use(in, header, key, &claim);
    }
    for (size_t i = 0; i < inspector.key_count; i++)
        if (mentions(header->value, inspector.keys[i]))
            return refuse_misplaced(in, inspector.keys[i], "another header or form");
    for (size_t i = 0; in->is_key_host && i < inspector.key_count; i++) {
        const struct key *key = inspector.keys[i];
        if (auth_headers_alike(key->header, header->name) && !auth_is_empty(header->value) &&
            covers(key, x->host, NULL))
            return refuse_foreign(in, key);
    }
    return GO_ON;
}

static enum progress check_query(struct inspection *in)
{
    if (!in->x->request.query)
        return GO_ON;
    cleanup_free char *query = url_decode(in->x->request.query);
    for (size_t i = 0; i < inspector.key_count; i++) {
        const struct key *key = inspector.keys[i];
        if (mentions(query, key))
            return refuse_misplaced(in, key, "the URL");
        /* A presigned URL names its own account. */
        if (key->flags & KEY_AWS && covers(key, in->x->host, NULL) &&
            (strcasestr(query, "X-Amz-Credential=") || strcasestr(query, "AWSAccessKeyId=")))
            return refuse_foreign(in, key);
    }
    return GO_ON;
}

enum progress keys_find(struct inspection *in)
{
    const struct headers *headers = &in->x->request.headers;
    if (inspector.key_count == 0)
        return GO_ON;
    for (size_t i = 0; i < headers->count; i++)
        if (check_header(in, &headers->items[i]) == STOP)
            return STOP;
    return check_query(in);
}

static bool is_fresh(const struct key *key)
{
    return key->values[0] && (!key->expires || time(NULL) < key->expires);
}

enum progress keys_await(struct inspection *in)
{
    for (size_t i = 0; i < in->use_count; i++) {
        struct key_use *use = &in->uses[i];
        if (!is_fresh(use->key) && !use->waited)
            inspector_ask_value(use->key, false);
        use->waited |= use->key->asked;
        if (use->key->asked)
            return WAIT;
        if (!is_fresh(use->key) && use->key->why) {
            exchange_fail(in->x, 502, use->key->why, *use->key->hint ? use->key->hint : NULL);
            return STOP;
        }
    }
    return GO_ON;
}

static void apply(struct inspection *in, struct key_use *use)
{
    struct request_head *head = &in->x->request;
    char *const *values = use->key->values;
    in->x->carries_secret = true;
    use->version = use->key->version;
    if (!use->claim) {
        cleanup_free char *value = auth_swap(use->value, use->key->placeholder, values[0]);
        headers_set(&head->headers, use->header, value);
        return;
    }
    struct cursor body = buf_cursor(&in->lanes[TO_ORIGIN].input);
    struct sigv4_key key = { .id = values[0], .secret = values[1], .token = values[2] };
    if (in->whole && in->changed)
        sigv4_restate_body(head, body);
    sigv4_sign(head, use->claim, &key, body);
}

/* A signature covers other headers, so it comes last. */
void keys_apply(struct inspection *in)
{
    for (size_t i = 0; i < in->use_count; i++)
        if (!in->uses[i].claim)
            apply(in, &in->uses[i]);
    for (size_t i = 0; i < in->use_count; i++)
        if (in->uses[i].claim)
            apply(in, &in->uses[i]);
}

bool keys_may_change(const struct inspection *in)
{
    for (size_t i = 0; i < in->use_count; i++)
        if (in->uses[i].key->flags & KEY_REREADABLE)
            return true;
    return false;
}

/* AWS answers a key that has lapsed with 400 or 403. */
static bool is_rejected(const struct inspection *in, const struct key_use *use)
{
    int status = in->x->response.status;
    return use->key->flags & KEY_REREADABLE &&
           (status == 401 || (use->claim && (status == 400 || status == 403)));
}

enum progress keys_reread(struct inspection *in)
{
    bool pending = false;
    bool changed = false;
    for (size_t i = 0; !in->retried && i < in->use_count; i++) {
        struct key_use *use = &in->uses[i];
        if (!is_rejected(in, use))
            continue;
        if (!in->reread && use->version == use->key->version)
            inspector_ask_value(use->key, true);
        pending |= use->key->asked;
        changed |= use->version != use->key->version;
    }
    in->reread = true;
    if (pending)
        return WAIT;
    if (!changed || !(in->whole || in->x->request.upgrade))
        return GO_ON;
    in->retried = true;
    exchange_restart(in->x);
    request_send_whole(in);
    return STOP;
}
