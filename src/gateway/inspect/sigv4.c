/* Signs a request again under AWS Signature Version 4. */
#include "gateway/inspect/sigv4.h"

#include "base/strv.h"
#include "base/text.h"
#include "gateway/inspect/hex.h"

#include <inttypes.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <strings.h>

#define ALGORITHM "AWS4-HMAC-SHA256"
#define BODY_HASH "x-amz-content-sha256"
#define TOKEN "x-amz-security-token"

enum { MAX_CANONICAL = 1 << 20 };

static bool get_field(struct cursor *in, char stop, char *out, size_t size)
{
    struct cursor field;
    return cursor_get_until(in, stop, &field) && cursor_to_text(field, out, size) && *out &&
           out[strspn(out, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_.;")] ==
               '\0';
}

bool sigv4_parse(const char *authorization, struct sigv4 *claim)
{
    struct cursor in = cursor_of(authorization, strlen(authorization));
    if (!cursor_skip_text(&in, ALGORITHM " Credential=") ||
        !get_field(&in, '/', claim->key_id, sizeof claim->key_id) ||
        !get_field(&in, '/', claim->date, sizeof claim->date) ||
        !get_field(&in, '/', claim->region, sizeof claim->region) ||
        !get_field(&in, '/', claim->service, sizeof claim->service) ||
        !cursor_skip_text(&in, "aws4_request,"))
        return false;
    cursor_skip_text(&in, " ");
    return cursor_skip_text(&in, "SignedHeaders=") &&
           get_field(&in, ',', claim->signed_headers, sizeof claim->signed_headers);
}

int sigv4_check(const struct request_head *head, struct error *err)
{
    const char *hash = headers_get(&head->headers, BODY_HASH);
    if (hash && starts_with(hash, "STREAMING-AWS4-")) {
        error_format(err, 0, "the body is chunk-signed (%.48s), which riegel cannot sign again",
                     hash);
        return error_hint(err, "have the client send an unsigned payload, as most do over HTTPS");
    }
    if (headers_count(&head->headers, BODY_HASH) > 1 ||
        headers_count(&head->headers, "x-amz-date") != 1) {
        error_format(err, 0, "a signed request needs one X-Amz-Date and at most one body hash");
        return error_hint(err, "use an AWS SDK or the AWS CLI");
    }
    return 0;
}

bool sigv4_needs_body(const struct request_head *head)
{
    return !headers_get(&head->headers, BODY_HASH);
}

static void put_hash(struct cursor data, struct buf *out)
{
    uint8_t hash[SHA256_DIGEST_LENGTH];
    if (!SHA256(data.at, data.left, hash))
        abort();
    hex_encode(cursor_of(hash, sizeof hash), out);
}

void sigv4_restate_body(struct request_head *head, struct cursor body)
{
    const char *stated = headers_get(&head->headers, BODY_HASH);
    if (!stated || strstr(stated, "UNSIGNED"))
        return;
    cleanup_buf struct buf hash = BUF_INIT(MAX_CANONICAL);
    put_hash(body, &hash);
    headers_set(&head->headers, BODY_HASH, buf_text(&hash));
}

/* Escapes all but the unreserved characters and those in `kept`. */
static void put_escaped(struct cursor text, bool decode_first, const char *kept, struct buf *out)
{
    for (uint8_t byte; cursor_get_u8(&text, &byte);) {
        uint32_t code = byte;
        if (byte == '%' && decode_first && !hex_get(&text, 2, &code))
            code = byte;
        bool is_letter = (code | 0x20) >= 'a' && (code | 0x20) <= 'z';
        if (is_letter || (code && (strchr("0123456789-_.~", (int)code) || strchr(kept, (int)byte))))
            buf_put_u8(out, (uint8_t)code);
        else
            buf_printf(out, "%%%02X", code);
    }
}

/* S3 signs the object's key, escaped once. Every other service escapes the path as it was sent. */
static void put_path(const char *path, const char *service, struct buf *out)
{
    bool is_s3 = streq(service, "s3") || starts_with(service, "s3-") || streq(service, "s3express");
    put_escaped(cursor_of(path, strlen(path)), is_s3, "/", out);
}

static void put_query(const char *query, struct buf *out)
{
    cleanup_strv struct strv given = { 0 };
    cleanup_strv struct strv pairs = { 0 };
    strv_split(&given, query ? query : "", '&');
    for (size_t i = 0; i < given.count; i++) {
        struct cursor value = cursor_of(given.items[i], strlen(given.items[i]));
        struct cursor name = value;
        if (value.left == 0)
            continue;
        if (!cursor_get_until(&value, '=', &name))
            value.left = 0;
        cleanup_buf struct buf pair = BUF_INIT(MAX_CANONICAL);
        put_escaped(name, true, "", &pair);
        buf_put_u8(&pair, ' '); /* sorts before all that a name can hold, which "=" does not */
        put_escaped(value, true, "", &pair);
        strv_push(&pairs, buf_take_text(&pair));
    }
    strv_sort(&pairs);
    cleanup_free char *joined = strv_join(&pairs, "&");
    for (char *space = joined; (space = strchr(space, ' '));)
        *space = '=';
    buf_put_text(out, joined);
}

static void put_header(const struct request_head *head, const char *name, struct buf *out)
{
    const char *separator = "";
    buf_printf(out, "%s:", name);
    if (streq(name, "host"))
        buf_put_text(out, head->authority);
    else if (streq(name, "content-length"))
        buf_printf(out, "%" PRId64, head->length);
    for (size_t i = 0; i < head->headers.count; i++) {
        if (strcasecmp(head->headers.items[i].name, name) != 0)
            continue;
        buf_put_text(out, separator);
        for (const char *at = head->headers.items[i].value; *at; at++)
            if (at[0] != ' ' || at[1] != ' ')
                buf_put(out, at, 1);
        separator = ",";
    }
    buf_put_u8(out, '\n');
}

/* The client's list, without the fields that the gateway will not send. */
static void list_signed(const struct request_head *head, const struct sigv4 *claim,
                        struct strv *names)
{
    cleanup_strv struct strv wanted = { 0 };
    strv_split(&wanted, claim->signed_headers, ';');
    strv_add(&wanted, TOKEN);
    strv_add(names, "host");
    for (size_t i = 0; i < wanted.count; i++) {
        const char *name = wanted.items[i];
        bool is_sent = streq(name, "content-length") ? head->length > 0
                                                     : headers_get(&head->headers, name) != NULL;
        if (is_sent && !strv_contains(names, name))
            strv_add(names, name);
    }
    strv_sort(names);
}

static void put_signature(const struct sigv4 *claim, const char *secret, const char *text,
                          struct buf *out)
{
    const char *const chain[] = { claim->date, claim->region, claim->service, "aws4_request",
                                  text };
    cleanup_buf struct buf key = BUF_INIT(MAX_CANONICAL);
    buf_printf(&key, "AWS4%s", secret);
    for (size_t i = 0; i < ARRAY_SIZE(chain); i++) {
        uint8_t next[SHA256_DIGEST_LENGTH];
        if (!HMAC(EVP_sha256(), key.data, (int)key.length, (const uint8_t *)chain[i],
                  strlen(chain[i]), next, NULL))
            abort();
        buf_reset(&key);
        buf_put(&key, next, sizeof next);
    }
    hex_encode(buf_cursor(&key), out);
}

static void put_request(const struct request_head *head, const struct sigv4 *claim,
                        const struct strv *names, struct cursor body, struct buf *out)
{
    cleanup_free char *list = strv_join(names, ";");
    buf_printf(out, "%s\n", head->method);
    put_path(head->path, claim->service, out);
    buf_put_u8(out, '\n');
    put_query(head->query, out);
    buf_put_u8(out, '\n');
    for (size_t i = 0; i < names->count; i++)
        put_header(head, names->items[i], out);
    buf_printf(out, "\n%s\n", list);
    if (sigv4_needs_body(head))
        put_hash(body, out);
    else
        buf_put_text(out, headers_get(&head->headers, BODY_HASH));
}

void sigv4_sign(struct request_head *head, const struct sigv4 *claim, const struct sigv4_key *key,
                struct cursor body)
{
    headers_remove(&head->headers, "authorization");
    headers_remove(&head->headers, TOKEN);
    if (*key->token)
        headers_add(&head->headers, "X-Amz-Security-Token", key->token);

    cleanup_strv struct strv names = { 0 };
    cleanup_buf struct buf request = BUF_INIT(MAX_CANONICAL);
    list_signed(head, claim, &names);
    put_request(head, claim, &names, body, &request);

    cleanup_free char *scope =
        xasprintf("%s/%s/%s/aws4_request", claim->date, claim->region, claim->service);
    cleanup_buf struct buf text = BUF_INIT(MAX_CANONICAL);
    buf_printf(&text, ALGORITHM "\n%s\n%s\n", headers_get(&head->headers, "x-amz-date"), scope);
    put_hash(buf_cursor(&request), &text);

    cleanup_free char *list = strv_join(&names, ";");
    cleanup_buf struct buf header = BUF_INIT(MAX_CANONICAL);
    buf_printf(&header, ALGORITHM " Credential=%s/%s, SignedHeaders=%s, Signature=", key->id, scope,
               list);
    put_signature(claim, key->secret, buf_text(&text), &header);
    headers_add(&head->headers, "Authorization", buf_text(&header));
}
