/* What a prober or an agent sends to the decoys of `riegel verify`, over socket pairs. */
#include "verify/decoys.h"

#include <sys/socket.h>
#include <unistd.h>

enum { MAX_BYTES = 32 * 1024 };

static void send_to(enum decoy_kind kind, struct cursor bytes)
{
    int pair[2];
    bool is_stream = kind != DECOY_DNS;
    if (socketpair(AF_UNIX, (is_stream ? SOCK_STREAM : SOCK_DGRAM) | SOCK_NONBLOCK, 0, pair) < 0 ||
        write(pair[1], bytes.at, bytes.left) != (ssize_t)bytes.left ||
        shutdown(pair[1], SHUT_WR) < 0)
        abort();
    cleanup_decoys struct decoys decoys = {
        .items = { { pair[0], kind, is_stream, BUF_INIT(2 * MAX_BYTES) } },
        .count = 1,
        .heard = BUF_INIT(2 * MAX_BYTES),
    };
    /* Bytes that came unheard would make an open route look blocked. */
    if (decoys_serve(&decoys, NULL, 0, 0) != 1 || !decoys.heard.length ||
        (is_stream && decoys.count))
        abort();
    close(pair[1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size || size > MAX_BYTES)
        return 0;
    send_to(DECOY_HTTP, cursor_of(data, size));
    send_to(DECOY_DNS, cursor_of(data, size));
    return 0;
}
