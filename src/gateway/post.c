/* Requests that the gateway makes for the host side. */
#include "gateway/post.h"

#include "base/text.h"
#include "gateway/gateway.h"
#include "gateway/side.h"

enum { POST_TIMEOUT_MS = 30000, POST_MAX_REPLY = 1 << 20 };

struct post {
    struct side side;
    struct buf reply;
    int status;
    char *failure;
    struct event *deadline;
    post_done *done;
    void *context;
};

static struct post *of_side(struct side *side)
{
    return CONTAINER_OF(side, struct post, side);
}

static void fail(struct post *post, const char *why)
{
    if (!post->failure)
        post->failure = xstrdup(why);
    exchange_abort(post->side.x);
}

static void take_head(struct side *side)
{
    of_side(side)->status = side->x->response.status;
    if (side->x->over)
        fail(of_side(side), side->x->origin_failure);
}

static void take_body(struct side *side, struct evbuffer *data)
{
    struct post *post = of_side(side);
    buf_put(&post->reply, evbuffer_pullup(data, -1), evbuffer_get_length(data));
    evbuffer_drain(data, SIZE_MAX);
    if (post->reply.overflow)
        fail(post, "the reply is larger than 1 MiB");
}

static void ignore(struct side *side)
{
    (void)side;
}

static bool is_congested(struct side *side)
{
    (void)side;
    return false;
}

static void detach(struct side *side, bool complete)
{
    struct post *post = of_side(side);
    if (complete && !post->failure)
        post->done(post->context, post->status, buf_cursor(&post->reply), NULL);
    else
        post->done(post->context, 0, cursor_of("", 0),
                   post->failure ? post->failure : "the reply broke off");
    event_free(post->deadline);
    buf_free(&post->reply);
    free(post->failure);
    free(post);
}

static void on_deadline(int fd, short what, void *context)
{
    (void)fd, (void)what;
    fail(context, "no reply came within 30 seconds");
}

static const char *keep(struct exchange *x, const char *text)
{
    return text ? headers_keep(&x->request.headers, text, strlen(text)) : NULL;
}

void gateway_post(const char *url_text, const char *content_type, struct cursor body,
                  post_done *done, void *context)
{
    static const struct side_ops ops = { take_head, take_body, ignore, is_congested,
                                         ignore,    detach,    NULL };
    struct post *post = xmalloc(sizeof *post);
    *post = (struct post){
        .side.ops = &ops,
        .reply = BUF_INIT(POST_MAX_REPLY),
        .deadline = gateway_event(-1, 0, on_deadline, post),
        .done = done,
        .context = context,
    };
    timer_start(post->deadline, POST_TIMEOUT_MS);
    struct request_head head = { .method = "POST", .length = (int64_t)body.left };
    struct exchange *x = exchange_new(&post->side, NULL, &head, NULL);

    cleanup_url struct url url = { 0 };
    struct error unused;
    if (url_parse(&url, url_text, &unused) < 0 || !streq(url.scheme, "https")) {
        fail(post, "the address is not an https:// URL");
        return;
    }
    x->host = keep(x, url.host);
    x->port = url.port;
    x->tls = x->allowed = true;
    x->request.authority = keep(x, endpoint_text(url.host, url.port == 443 ? 0 : url.port).text);
    x->request.path = keep(x, url.path);
    x->request.query = keep(x, url.query);
    headers_add(&x->request.headers, "Content-Type", content_type);
    headers_add(&x->request.headers, "Accept", "application/json");
    headers_add(&x->request.headers, "User-Agent", "riegel");
    evbuffer_add(x->flows[TO_ORIGIN].received, body.at, body.left);
    x->flows[TO_ORIGIN].head_received = x->flows[TO_ORIGIN].end_received = true;
}
