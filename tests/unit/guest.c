/* The channel between a cell and its guest. */
#include "guest/mux.h"

#include <event2/event.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>

#include <cmocka.h>

/* The host's end is a real mux. The guest's is another, or the test writing frames by hand. */
static struct {
    struct event_base *events;
    struct mux *host, *guest;
    int raw_fd;
    int served[WIRE_MAX_STREAMS + 1]; /* the far ends of what the host has attached */
    size_t served_count;
    bool ended;
    struct error failure;
} rig;

static int opened(void *context, uint32_t id, enum wire_stream kind, struct cursor details,
                  struct error *err)
{
    (void)context, (void)details, (void)err;
    int ends[2];
    if (kind == STREAM_PUBLISHED) { /* never attached */
        rig.served_count++;
        return 0;
    }
    int type = kind == STREAM_DOOR ? SOCK_SEQPACKET : SOCK_STREAM;
    assert_int_equal(socketpair(AF_UNIX, type | SOCK_NONBLOCK, 0, ends), 0);
    rig.served[rig.served_count++] = ends[1];
    mux_attach(rig.host, id, ends[0], MUX_BOTH);
    return 0;
}

static int message(void *context, enum wire_type type, struct cursor body, struct error *err)
{
    (void)context, (void)type, (void)body, (void)err;
    return 0;
}

static void ended(void *context, const struct error *err)
{
    (void)context;
    rig.ended = true;
    if (err)
        rig.failure = *err;
}

static const struct mux_handlers handlers = { opened, message, ended };

static int set_up(void **state)
{
    (void)state;
    int ends[2];
    memset(&rig, 0, sizeof rig);
    signal(SIGPIPE, SIG_IGN);
    rig.events = event_base_new();
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        return -1;
    rig.host = mux_new(rig.events, ends[0], ends[0], false, &handlers, NULL);
    rig.raw_fd = ends[1];
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    mux_free(rig.host);
    if (rig.guest)
        mux_free(rig.guest);
    event_base_free(rig.events);
    return 0;
}

static void turn(void)
{
    for (int i = 0; i < 8; i++)
        event_base_loop(rig.events, EVLOOP_NONBLOCK);
}

/* Returns the descriptor of the guest's program. */
static int open_from_guest(enum wire_stream kind)
{
    int ends[2];
    if (!rig.guest)
        rig.guest = mux_new(rig.events, rig.raw_fd, rig.raw_fd, true, &handlers, NULL);
    int type = kind == STREAM_DOOR ? SOCK_SEQPACKET : SOCK_STREAM;
    assert_int_equal(socketpair(AF_UNIX, type | SOCK_NONBLOCK, 0, ends), 0);
    assert_int_not_equal(mux_open(rig.guest, kind, NULL, ends[0], MUX_BOTH), 0);
    turn();
    return ends[1];
}

static void send_frame(uint8_t type, uint32_t id, const void *body, size_t length)
{
    cleanup_buf struct buf frame = BUF_INIT(WIRE_HEADER_SIZE + WIRE_MAX_BODY);
    buf_put_u8(&frame, type);
    buf_put_u32(&frame, id);
    buf_put_u16(&frame, length);
    buf_put(&frame, body, length);
    assert_int_equal(write(rig.raw_fd, frame.data, frame.length), frame.length);
    turn();
}

static void bytes_arrive_in_order_and_each_direction_ends_alone(void **state)
{
    (void)state;
    static uint8_t sent[3 << 20], got[sizeof sent];
    unsigned seed = 1;
    for (size_t i = 0; i < sizeof sent; i++)
        sent[i] = rand_r(&seed);
    int fd = open_from_guest(STREAM_CONNECT);
    for (size_t written = 0, have = 0; have < sizeof sent; turn()) {
        size_t piece = 1 + rand_r(&seed) % 100000;
        ssize_t done = write(fd, sent + written,
                             piece < sizeof sent - written ? piece : sizeof sent - written);
        written += done > 0 ? done : 0;
        done =
            read(rig.served[0], got + have, piece < sizeof got - have ? piece : sizeof got - have);
        have += done > 0 ? done : 0;
    }
    assert_memory_equal(sent, got, sizeof sent);
    shutdown(fd, SHUT_WR);
    turn();
    assert_int_equal(read(rig.served[0], got, 1), 0);
    assert_int_equal(write(rig.served[0], "reply", 5), 5);
    turn();
    assert_int_equal(read(fd, got, sizeof got), 5);
}

static void a_stalled_stream_stops_its_writer_and_no_other(void **state)
{
    (void)state;
    static const uint8_t block[32 << 10];
    int stalled_fd = open_from_guest(STREAM_CONNECT);
    int other_fd = open_from_guest(STREAM_CONNECT);
    size_t written = 0;
    for (; write(stalled_fd, block, sizeof block) > 0 && written < 64 << 20; turn())
        written += sizeof block;
    assert_in_range(written, WIRE_WINDOW, 4 << 20);
    assert_int_equal(write(other_fd, "x", 1), 1);
    turn();
    assert_int_equal(read(rig.served[1], &(char){ 0 }, 1), 1);
}

static void the_door_keeps_message_boundaries(void **state)
{
    (void)state;
    char text[16];
    int fd = open_from_guest(STREAM_DOOR);
    assert_int_equal(write(fd, "one", 3), 3);
    assert_int_equal(write(fd, "three", 5), 5);
    turn();
    assert_int_equal(read(rig.served[0], text, sizeof text), 3);
    assert_int_equal(read(rig.served[0], text, sizeof text), 5);
}

static void a_refusal_reaches_a_client_that_is_still_sending(void **state)
{
    (void)state;
    char text[16];
    int fd = open_from_guest(STREAM_CONNECT);
    assert_int_equal(write(fd, "upload", 6), 6);
    assert_int_equal(write(rig.served[0], "403", 3), 3);
    close(rig.served[0]);
    turn();
    assert_int_equal(read(fd, text, sizeof text), 3);
    assert_true(read(fd, text, sizeof text) == 0 || errno == ECONNRESET);
    assert_false(rig.ended);
}

static void a_guest_cannot_send_past_the_window(void **state)
{
    (void)state;
    static const uint8_t block[WIRE_WINDOW / 4];
    send_frame(WIRE_OPEN, 1, &(uint8_t){ STREAM_PUBLISHED }, 1);
    for (int i = 0; i < 4; i++)
        send_frame(WIRE_DATA, 1, block, sizeof block);
    assert_false(rig.ended);
    send_frame(WIRE_DATA, 1, block, 1);
    assert_non_null(strstr(rig.failure.message, "broke its window"));
}

static void a_guest_cannot_widen_the_window(void **state)
{
    (void)state;
    send_frame(WIRE_OPEN, 1, &(uint8_t){ STREAM_CONNECT }, 1);
    send_frame(WIRE_CREDIT, 1, "\0\0\0\1", 4);
    assert_non_null(strstr(rig.failure.message, "broke its window"));
}

static void a_guest_cannot_take_one_of_the_hosts_numbers(void **state)
{
    (void)state;
    send_frame(WIRE_OPEN, 2, &(uint8_t){ STREAM_CONNECT }, 1);
    assert_non_null(strstr(rig.failure.message, "cannot be opened"));
    assert_int_equal(rig.served_count, 0);
}

static void streams_beyond_the_limit_are_turned_away(void **state)
{
    (void)state;
    for (uint32_t i = 0; i < WIRE_MAX_STREAMS + 10; i++)
        send_frame(WIRE_OPEN, 2 * i + 1, &(uint8_t){ STREAM_PUBLISHED }, 1);
    assert_int_equal(rig.served_count, WIRE_MAX_STREAMS);
    assert_false(rig.ended);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(bytes_arrive_in_order_and_each_direction_ends_alone),
        TEST(a_stalled_stream_stops_its_writer_and_no_other),
        TEST(the_door_keeps_message_boundaries),
        TEST(a_refusal_reaches_a_client_that_is_still_sending),
        TEST(a_guest_cannot_send_past_the_window),
        TEST(a_guest_cannot_widen_the_window),
        TEST(a_guest_cannot_take_one_of_the_hosts_numbers),
        TEST(streams_beyond_the_limit_are_turned_away),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
