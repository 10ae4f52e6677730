/* Tells what a user types from all else that a terminal sends: pastes, mouse reports, and replies
 * to what the cell has written. Nothing inside an escape sequence or a paste becomes a key. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    KEYS_MAX_LINE = 16,
    KEYS_MAX_SEQUENCE = 256,
    /* After so long a pause, an ESC was the Escape key, and "ESC ]" was Alt and a bracket. */
    KEYS_PAUSE_MS = 500,
};

enum key_event {
    KEY_NOTHING,
    KEY_IGNORED, /* the user did something that has no meaning here */
    KEY_EDIT,    /* `line` has changed */
    KEY_ENTER,   /* `line` is whole, until the next byte */
    KEY_CANCEL,  /* Ctrl-C */
    KEY_REPLY,   /* `sequence` is a report from the terminal, until the next byte */
};

/* Zeroed, it is ready. */
struct keys {
    enum {
        KEYS_TEXT,
        KEYS_ESC,
        KEYS_CSI,
        KEYS_STRING,
        KEYS_STRING_ESC,
        KEYS_SKIP,
        KEYS_PASTE
    } state;
    size_t count; /* bytes left to skip, or bytes seen of a paste's end */
    bool ends_with_bell, after_return, line_is_whole;
    int64_t latest_ms;
    char line[KEYS_MAX_LINE + 1]; /* printable ASCII */
    char sequence[KEYS_MAX_SEQUENCE + 1];
    size_t sequence_length;
};

enum key_event keys_read(struct keys *keys, uint8_t byte, int64_t now_ms);
