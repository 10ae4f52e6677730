/* The inspection of one exchange.
 *
 * Each direction is a lane that runs through a list of steps. A step that cannot finish yet returns
 * WAIT, and is called again whenever bytes or a message from the supervisor arrive: so it must do
 * no harm when repeated. request.c and reply.c hold the lists. */
#pragma once

#include "base/text.h"
#include "gateway/exchange.h"
#include "gateway/inspect/codec.h"
#include "gateway/inspect/push.h"
#include "gateway/inspect/sigv4.h"
#include "gateway/inspect/state.h"

enum {
    BODY_MAX_BYTES = 64 << 20,   /* one body that has to be read whole, also once decompressed */
    HELD_MAX_BYTES = 256 << 20,  /* all such bodies together */
    SMALL_BODY_BYTES = 1 << 20,  /* a body that is read whole because that is useful, */
    SMALL_HELD_BYTES = 16 << 20, /* for as long as no more than this is held */
    MAX_KEY_USES = 4,
};

enum progress { GO_ON, WAIT, STOP };

struct inspection;
typedef enum progress step(struct inspection *in);

/* Bytes on their way through the matcher. Those that were sent stay for a while, so that a secret
 * is found even if it straddles two reads. */
struct window {
    struct buf bytes;
    size_t sent, scanned;
};

struct lane {
    struct inspection *inspection;
    enum direction to;
    step *const *step; /* NULL when there is nothing left to do */
    struct buf input;  /* received, and not yet passed on */
    bool ended, wants_input;
    struct window window;

    struct mcp_message *message; /* being judged */
    uint64_t query;              /* the id of its open query, or 0 */

    LIST_ENTRY(lane) link;
    bool waiting;
};

/* A header of the request that holds a placeholder. */
struct key_use {
    struct key *key;
    const char *header, *value; /* as the cell sent them */
    struct sigv4 *claim;        /* for an AWS key */
    unsigned version;           /* of the values that were sent */
    bool waited;
};

enum mcp_sign { MCP_NO, MCP_PERHAPS, MCP_YES };

struct inspection {
    struct exchange *x;
    struct lane lanes[2];
    size_t held_bytes;

    char *loose_path; /* as the most lenient server would read it, in lower case */
    struct net_request facts;
    struct push push;
    struct strv mutations;
    bool judged, allowed;
    bool is_model, is_key_host;
    unsigned model_requests; /* that the request or message asks for */
    struct key_use uses[MAX_KEY_USES];
    size_t use_count;

    /* A request body that is read whole stays in its lane's input. */
    bool whole, changed;
    enum codec codec;
    struct buf decoded;
    struct event *flush_timer;
    enum websocket_opcode opcode;

    bool reread, retried;
    struct decoder *decoder; /* of the reply */
    enum mcp_sign mcp;
    bool reply_is_events;
    struct buf plain; /* of the reply: decoded, and not yet through the tool filter */
    size_t event_scanned;
};

/* lane.c */
must_check struct inspection *inspection_new(struct exchange *x);
void lane_start(struct lane *lane, step *const *steps);
void lane_run(struct lane *lane);
void lanes_wake(void);
/* The waiting lane whose open query has this id, or NULL. */
struct lane *lane_with_query(uint64_t query);
/* Sets the hooks that fill the lane's input. */
void lane_listen(struct lane *lane);
void lane_take(struct lane *lane, struct evbuffer *data);
/* Returns WAIT, with more input on its way. */
enum progress lane_wait_for_input(struct lane *lane);
/* Reads the whole request body, or refuses in the name of the rule that needs it. */
enum progress lane_collect(struct inspection *in, size_t limit, const char *rule);
void lane_send(struct lane *lane, struct cursor data);
void lane_send_message(struct lane *lane, enum websocket_opcode opcode, struct cursor payload);
/* Moves what `from` holds to the end of the window. */
void window_take(struct window *window, struct buf *from);
/* Sends what was scanned, but for an end that may be the start of a secret, unless `all`. */
void lane_send_window(struct lane *lane, bool all);

/* Refuses with 403, or with the status given, and returns STOP. The hint may be NULL. */
enum progress refuse(struct inspection *in, const char *rule, const char *hint, const char *format,
                     ...) printf_like(4, 5);
enum progress refuse_as(struct inspection *in, int status, const char *rule, const char *hint,
                        const char *format, ...) printf_like(5, 6);
/* Whether Content-Type starts with this text, in any case. */
bool has_content_type(const struct headers *headers, const char *type);
enum codec content_codec(const struct headers *headers);

/* The request's whole body, without its compression. */
static inline struct buf *request_text(struct inspection *in)
{
    return in->codec == CODEC_NONE ? &in->lanes[TO_ORIGIN].input : &in->decoded;
}

/* request.c: sends the head and the whole body, also for a second time. */
void request_send_whole(struct inspection *in);

/* reply.c */
void reply_prepare(struct inspection *in);

/* actions.c: git and GraphQL */
step actions_classify;

/* keys.c */
bool keys_cover_host(const char *host);
/* Whether a 401 could lead to sending the request again. */
bool keys_may_change(const struct inspection *in);
step keys_find, keys_await, keys_reread;
void keys_apply(struct inspection *in);

/* model_channel.c: the model channel */
bool channel_is_model(const struct exchange *x, const struct net_verdict *verdict);
bool channel_needs_body(const struct inspection *in);
step channel_check_path, channel_filter;

/* tripwire.c */
bool tripwire_is_armed(void);
step tripwire_check_head;
enum progress tripwire_check_fields(struct inspection *in, struct headers *fields);
/* Looks at what lies after `from`, and redacts in place. */
enum progress tripwire_check(struct inspection *in, struct buf *text, size_t from);
/* Takes credentials out of a reply, in place. */
void scrub(uint8_t *data, size_t length, size_t from);
void scrub_headers(struct headers *headers);

/* tools.c: MCP */
enum mcp_sign tools_sign(const struct exchange *x);
/* Whether the request is for a server that the user has set the agent up to use. */
bool tools_is_configured(const struct exchange *x);
step tools_filter_request;
/* Moves what is complete and judged from in->plain to the reply's window. */
step tools_filter_reply;
void tools_take_answer(uint64_t query, struct cursor answer);
