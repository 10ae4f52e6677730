/* What the supervisor and the gateway say to each other. Strings and numbers are as in buf.h. */
#pragma once

/* The descriptors that the gateway starts with. */
enum { GATEWAY_FD_SUPERVISOR = 3, GATEWAY_FD_CELL, GATEWAY_FD_INSPECTION, GATEWAY_FD_COUNT };

enum {
    GATEWAY_MAX_ADDRESSES = 16,
    GATEWAY_MAX_TRUST_BYTES = 16 << 20,
};

/* `riegel-gateway GATEWAY_MAKE_AUTHORITY` prints a line with the authority's expiry (seconds since
 * 1970) and OpenSSL's hash of its subject, then its certificate and its key as PEM. */
#define GATEWAY_MAKE_AUTHORITY "--make-authority"

enum to_gateway {
    /* Once, first. Strings: the authority as PEM, the proxy URLs for TLS and for plain HTTP, and a
     * no_proxy list. One descriptor: the packed policy. */
    GATEWAY_SETUP = 1,
    GATEWAY_REPLY,    /* u64 id of a call, then what the call's own comment says */
    GATEWAY_ROOTS,    /* one descriptor: PEM certificates to verify origins with */
    GATEWAY_GRANT,    /* u64 id, u8 grant_kind, u8 policy_layer, string value */
    GATEWAY_REVOKE,   /* u64 id */
    GATEWAY_PUBLISH,  /* u64 id, u16 host port, u16 cell port; one listening socket */
    GATEWAY_DIAGNOSE, /* string host, u16 port, u8 whether to speak TLS */
};

enum from_gateway {
    GATEWAY_READY = 1,  /* it has confined itself and read the set-up */
    GATEWAY_FAILED,     /* a packed error; it then only waits to be ended */
    GATEWAY_BYE,        /* the supervisor has closed its sending half; it then exits */
    GATEWAY_EVENT,      /* a packed record_event */
    GATEWAY_WANT_ROOTS, /* once */
    /* u8 passed, u8 last, strings: the step, what it found, a hint */
    GATEWAY_STEP,

    /* Calls. Each begins with a u64 id, and gets one GATEWAY_REPLY. */

    /* String host. Reply: a string that is empty or says why not, then 16 bytes per address. */
    GATEWAY_RESOLVE,
    /* u16 port. Reply: u8 host_listener. */
    GATEWAY_WHO_LISTENS,
    /* u8 about a loopback port, u8 offer_read_only, u8 is_read, strings: subject, detail, rule.
     * Reply: u8 allowed, u8 lasting, u8 read_only, string why. */
    GATEWAY_ASK,
};

enum host_listener { HOST_LISTENS_NOT, HOST_LISTENS, HOST_MAY_LISTEN };
