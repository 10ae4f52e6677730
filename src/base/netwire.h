/* What the cell's first process and the gateway say to each other.
 *
 * The first process performs every connect() of the cell. It turns a TCP connection that is meant
 * for the outside to the gateway's one listener, and writes a preamble into it that names the
 * address the caller asked for. So the gateway occupies no port that a dev server might want.
 * The cell can write a preamble too, which gains it nothing: the gateway judges every stream.
 *
 * A destination is 16 bytes of IPv6 address (IPv4 as ::ffff:a.b.c.d) and a u16 port. */
#pragma once

#define NETWIRE_GATEWAY_ADDRESS 0x7f400001U /* 127.64.0.1: the stub resolver and the listener */
#define NETWIRE_SYNTHETIC_BASE 0x7f400000U  /* 127.64.0.0/10: what the stub answers from */
#define NETWIRE_SYNTHETIC_MASK 0xffc00000U

enum {
    NETWIRE_STREAM_PORT = 1,
    NETWIRE_PREAMBLE_SIZE = 18, /* one destination */
};

enum netwire_to_gateway {
    /* Once, first. Two non-blocking descriptors: the stub's UDP socket and the TCP listener. */
    NETWIRE_SOCKETS = 1,
    /* u64 id, destination. Sent for an address that is not the cell's own, and for a loopback
     * port on which nothing in the cell listens. Not sent for ports 80 and 443 of the synthetic
     * range, which always connect so that a refusal can explain itself. The caller waits. */
    NETWIRE_MAY_CONNECT,
    /* u64 id, and one non-blocking TCP socket connected to the port that was asked for. */
    NETWIRE_DIALLED,
    /* u64 id, u32 errno. */
    NETWIRE_DIAL_FAILED,
};

enum netwire_to_cell {
    /* u64 id, u32 errno for the caller, or 0 to connect it to the gateway; then u8, whether a
     * synthetic destination speaks HTTP and so need not be asked about again. */
    NETWIRE_VERDICT = 1,
    /* u64 id, u16 port: connect to this port on the cell's loopback, IPv4 or IPv6. */
    NETWIRE_DIAL,
};
