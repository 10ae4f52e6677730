/* One request and its response, whichever HTTP version carries them on either side.
 *
 *     client --> hooks (optional) --> origin        the direction TO_ORIGIN
 *     client <-- hooks (optional) <-- origin        the direction TO_CLIENT
 *
 * Each direction is a head, body bytes, and an end. A hook that is NULL passes its part on; one
 * that is set keeps it, and passes on what it likes, when it likes, with exchange_send_*. Hooks may
 * be set and cleared at any time. Framing follows the head's `length` as it is when it is sent.
 *
 * No function here calls a hook before it returns, and all do nothing once the exchange is over.
 * The exchange stays valid until the `release` hook has returned. */
#pragma once

#include "gateway/headers.h"
#include "gateway/later.h"

#include <event2/buffer.h>

enum direction { TO_ORIGIN, TO_CLIENT };

#define LENGTH_UNKNOWN INT64_C(-1)

/* Neither head lists Host, Content-Length, Expect or a hop-by-hop field. Text that replaces one
 * of the strings must outlive the head: see headers_keep. */
struct request_head {
    const char *method;
    const char *authority; /* sent as Host or :authority; agrees with the exchange's host */
    const char *path;      /* normalised, still percent-encoded */
    const char *query;     /* without the '?'; NULL if there is none */
    const char *upgrade;   /* "websocket", or NULL */
    int64_t length;        /* of the body; 0 without one */
    bool states_length;    /* a length of 0 is spelled out */
    bool expects_continue; /* the client is told to go on when its body is first wanted */
    bool takes_trailers;
    struct headers headers;
};

struct response_head {
    int status;            /* 101, or 200 and above */
    int64_t length;        /* for HEAD and 304 that of the body which is left out */
    bool offers_websocket; /* in its Upgrade field */
    struct headers headers;
};

struct exchange;

enum websocket_opcode {
    WEBSOCKET_TEXT = 1,
    WEBSOCKET_BINARY = 2,
    WEBSOCKET_CLOSE = 8,
    WEBSOCKET_PING = 9,
    WEBSOCKET_PONG = 10,
};

struct flow_hooks {
    /* TO_ORIGIN: the verdict was "allow". TO_CLIENT: the response head has come. */
    void (*head)(struct exchange *x);
    /* Takes all of `data`; what it leaves is dropped. While this hook is set, the body is read
     * even if the head has not been sent, or judged: the hook must bound what it keeps. While it
     * is not, bytes wait for the head to be sent. After a 101 it gets the raw bytes. */
    void (*body)(struct exchange *x, struct evbuffer *data);
    /* Also for an empty body, and again when a WebSocket's direction closes. flows[].trailers is
     * filled by then, and may be edited. */
    void (*end)(struct exchange *x);
    /* After a 101, in place of `body`: one whole, unmasked message or control frame, of at most
     * 32 MiB. Set it before the request head is sent, so that no extension is negotiated. */
    void (*message)(struct exchange *x, enum websocket_opcode opcode, struct evbuffer *payload);
};

struct flow {
    struct flow_hooks hooks;
    struct headers trailers;
    uint64_t sent_bytes; /* of the body */

    /* The rest is the transport's. */
    struct evbuffer *received, *unsent;
    struct websocket_reader *frames;
    int64_t promised; /* the length that the sent head stated */
    bool paused;
    /* Each part is received, then seen by a hook, then sent, then written to its side. */
    bool head_received, head_seen, head_sent, head_written;
    bool end_received, end_seen, end_sent, end_written;
};

struct net_request;
struct refusal;
struct side;

struct exchange {
    const char *host; /* lower case, without a final dot; or an address, without brackets */
    uint16_t port;
    bool tls; /* on both sides; the origin's certificate is always verified */
    /* Set before the request head is sent to demand verified TLS or a loopback address that no
     * proxy stands before. Otherwise nothing is sent, and the client gets a 403. */
    bool carries_secret;
    struct request_head request;
    struct response_head response;
    struct flow flows[2];

    void *inspection;
    void (*release)(struct exchange *x);
    /* If set, takes the place of the usual 403 for a verdict, once the denial is recorded. It must
     * end the exchange, now or later. */
    void (*denied)(struct exchange *x, const struct refusal *refusal);

    /* The rest is the transport's. */
    struct side *sides[2]; /* by the direction that each receives */
    struct pool *pool;     /* in which it waits for a connection */
    TAILQ_ENTRY(exchange) queue;
    LIST_ENTRY(exchange) all;
    struct judgement *judgement;
    struct evbuffer *replay; /* the body so far, while it is small enough to send again */
    const char *origin_failure;
    struct later step;
    unsigned retries;
    bool plain_http2; /* the client spoke HTTP/2 without TLS, so the origin does too */
    bool needs_http1; /* the origin has said so */
    bool internal, begun, allowed, denial_due, recorded, upgraded, over, aborted;
};

/* Asks the policy, and the user if the policy says so. `facts` is what the policy needs to know,
 * or NULL for what the head alone says. An allow leads to the TO_ORIGIN head hook; anything else
 * to the usual refusal. A head that was not allowed cannot be sent. */
void exchange_judge(struct exchange *x, const struct net_request *facts);
/* What the head alone says; borrows from the exchange. */
void exchange_describe(const struct exchange *x, struct net_request *facts);

/* The request is recorded as allowed, with the path that it then has, when its head is sent. */
void exchange_send_head(struct exchange *x, enum direction to);
/* Empties `data`. Bytes sent before the head wait for it. A body that does not match the head's
 * length breaks the exchange off. Reading stops by itself while the receiver is slow. */
void exchange_send_body(struct exchange *x, enum direction to, struct evbuffer *data);
void exchange_send_end(struct exchange *x, enum direction to);
/* Either direction, between whole messages: so both directions need the `message` hook. */
void exchange_send_message(struct exchange *x, enum direction to, enum websocket_opcode opcode,
                           struct evbuffer *payload);

/* While a direction is paused, its body, end and message hooks are not called. */
void exchange_pause(struct exchange *x, enum direction to, bool paused);

/* Before the response head is sent: drops the origin and its response. Send the request's head,
 * body and end again. */
void exchange_restart(struct exchange *x);

/* Each of the next four ends the exchange: the origin is cut off, the rest of the upload is read
 * and dropped, and only `release` is still called. If the response head has been sent already, the
 * client sees a broken stream. */

/* Answers locally. `headers` may be NULL. Records nothing. */
void exchange_answer(struct exchange *x, int status, const struct headers *headers,
                     struct cursor body);

struct refusal {
    int status;       /* 0 for 403 */
    const char *rule; /* for Riegel-Denied and the record */
    const char *why;  /* one sentence, without a full stop */
    const char *hint; /* what to try, or NULL */
};

/* Answers with the usual explanation, and records a denial. */
void exchange_refuse(struct exchange *x, const struct refusal *refusal);
/* For a fault, not a denial: 502 or 504, naming the cause. `hint` may be NULL. */
void exchange_fail(struct exchange *x, int status, const char *why, const char *hint);
void exchange_abort(struct exchange *x);

/* Records a further event about this request, under one of the record's decision names. Repeats are
 * counted. The last three may be NULL. */
void exchange_record(struct exchange *x, const char *decision, const char *rule, const char *detail,
                     const char *hint);
