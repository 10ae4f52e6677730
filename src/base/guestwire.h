/* What the relay, in the host's cell, and the first process of a guest say to each other.
 *
 * One byte stream carries frames: u8 type, u32 stream (0 if the type has none), u16 length, body.
 * The guest is hostile. It gains nothing here that a command in the cell does not have, since the
 * relay is one. */
#pragma once

enum {
    WIRE_VERSION = 1,
    WIRE_HEADER_SIZE = 7,
    WIRE_MAX_BODY = 65535,
    WIRE_WINDOW = 128 << 10, /* bytes of one stream that may be under way in each direction */
    WIRE_MAX_STREAMS = 1024,
    WIRE_MAX_PORTS = 256,
    WIRE_MAX_START = 8 << 20,
    WIRE_MAX_DNS = 512,
};

enum wire_type {
    /* Either way, about one stream. The guest opens odd numbers and the relay even ones. */
    WIRE_OPEN = 1, /* u8 enum wire_stream, and what that says */
    WIRE_DATA,     /* on a door's stream, one whole message */
    WIRE_END,      /* the sender has no more data */
    WIRE_RESET,    /* the same, and it takes no more; the stream ended badly */
    WIRE_CREDIT,   /* u32: so many bytes of the window are free again */

    /* From the guest. */
    WIRE_HELLO,   /* u32 version; once, first */
    WIRE_STARTED, /* the command runs */
    WIRE_FAILED,  /* an error; the command did not run */
    WIRE_STOPPED, /* u8 the signal that stopped the command */
    WIRE_EXITED,  /* u32 wait status. Output may still follow */
    WIRE_QUERY,   /* a DNS message for the stub resolver */

    /* From the relay. */
    WIRE_ANSWER,     /* the stub's reply */
    WIRE_PORTS,      /* for each port that the run has: u8 enum wire_port, u16 port */
    WIRE_START_PART, /* a piece of a packed struct guest_start */
    WIRE_START,      /* it is whole, and the standard streams are open */
    WIRE_SIGNAL,     /* u8 signal, u8 whether it goes to the foreground process group */
    WIRE_RESIZE,     /* u16 rows, columns, width, height */
    WIRE_TYPES
};

enum wire_stream {
    /* Opened by the guest. */
    STREAM_CONNECT = 1, /* u32 IPv4 address, u16 port: what a program there connected to */
    STREAM_DOOR,
    /* Opened by the relay. */
    STREAM_PUBLISHED, /* u16 port on the guest's loopback */
    STREAM_STANDARD,  /* u8 mask of the descriptors 0, 1 and 2 that are to be one pipe */
    STREAM_TERMINAL,  /* u8 mask of the descriptors, then the terminal's modes and size */
};

enum wire_port {
    PORT_NAMED = 1, /* the guest listens there on each address that the stub has answered with */
    PORT_FORWARDED, /* the guest listens there on its loopback */
    PORT_PUBLISHED, /* the relay does, on the cell's */
};

/* What the relay inherits. The first is a channel on which the supervisor sends WIRE_PORTS. */
enum { RELAY_FD_PORTS = 3, RELAY_FD_STREAM, RELAY_FD_LOG, RELAY_FD_COUNT };
/* Where an engine that the relay starts finds its end of the stream, and its way to a remote guest.
 */
enum { ENGINE_FD_STREAM = 3, ENGINE_FD_REMOTE };
