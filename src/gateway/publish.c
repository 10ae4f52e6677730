/* Joins connections to a published port with the cell's own listener. */
#include "gateway/publish.h"

#include "base/map.h"
#include "base/netwire.h"
#include "gateway/capture.h"
#include "gateway/gateway.h"
#include "gateway/listener.h"
#include "gateway/tally.h"
#include "gateway/tunnel.h"

enum { MAX_VISITORS = 256 }; /* that wait for the cell */

struct publication {
    struct listener listener;
    uint64_t grant;
    uint16_t host_port, cell_port;
    LIST_ENTRY(publication) all;
};

struct visitor {
    int fd;
    uint64_t grant;
};

static LIST_HEAD(, publication) publications;
static struct map visitors; /* by the id of their dial */

static void on_accepted(struct listener *listener, int fd)
{
    static uint64_t last_id;
    const struct publication *publication = CONTAINER_OF(listener, struct publication, listener);
    if (visitors.count >= MAX_VISITORS) {
        socket_reset(fd);
        return;
    }
    struct endpoint to = { "localhost", publication->host_port };
    tally_connection(&to, RECORD_ALLOW, "network.publish", "from the host into the cell", NULL);
    uint64_t id = ++last_id;
    struct visitor *visitor = xmalloc(sizeof *visitor);
    *visitor = (struct visitor){ fd, publication->grant };
    map_insert(&visitors, &id, sizeof id)->value = visitor;
    cleanup_buf struct buf body = BUF_INIT(CHANNEL_MAX_BODY);
    buf_put_u64(&body, id);
    buf_put_u16(&body, publication->cell_port);
    capture_send(NETWIRE_DIAL, &body);
}

int publish_on_dialled(void *context, struct message *message, struct error *err)
{
    (void)context;
    uint64_t id;
    if (!cursor_get_u64(&message->body, &id))
        return error_set(err, 0, "malformed message from the cell");
    cleanup_free struct visitor *visitor = map_erase(&visitors, &id, sizeof id);
    if (visitor && visitor->fd >= 0 && message->fd_count)
        tunnel_inward(visitor->fd, take_fd(&message->fds[0]), visitor->grant);
    else if (visitor && visitor->fd >= 0)
        socket_reset(visitor->fd);
    return 0;
}

int publish_on_add(void *context, struct message *message, struct error *err)
{
    (void)context;
    cleanup_free struct publication *publication = xcalloc(1, sizeof *publication);
    if (!cursor_get_u64(&message->body, &publication->grant) ||
        !cursor_get_u16(&message->body, &publication->host_port) ||
        !cursor_get_u16(&message->body, &publication->cell_port))
        return error_set(err, 0, "malformed request to publish a port");
    publication->listener.accepted = on_accepted;
    listener_open(&publication->listener, take_fd(&message->fds[0]));
    LIST_INSERT_HEAD(&publications, publication, all);
    publication = NULL;
    return 0;
}

bool publish_holds_port(uint16_t port)
{
    const struct publication *publication;
    LIST_FOREACH(publication, &publications, all)
    if (publication->host_port == port)
        return true;
    return false;
}

void publish_revoke(uint64_t grant)
{
    struct publication *next = LIST_FIRST(&publications);
    for (struct publication *publication; (publication = next);) {
        next = LIST_NEXT(publication, all);
        if (publication->grant == grant) {
            listener_close(&publication->listener);
            LIST_REMOVE(publication, all);
            free(publication);
        }
    }
    MAP_FOREACH (entry, &visitors) {
        struct visitor *visitor = entry->value;
        if (visitor->grant == grant && visitor->fd >= 0)
            socket_reset(take_fd(&visitor->fd));
    }
}
