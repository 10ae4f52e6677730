/* Takes out of a cell's terminal output the sequences that reach past the screen: clipboard
 * reads, file transfers, remote control, passthrough to an outer terminal, and reports that would
 * type the cell's own text into the keyboard. */
#pragma once

#include "base/buf.h"

enum { ESCAPES_MAX_SEQUENCE = 4 << 20 }; /* a longer one is dropped */

/* Zeroed, it is ready. */
struct escapes {
    enum { ESCAPES_TEXT, ESCAPES_C1, ESCAPES_ESC, ESCAPES_CSI, ESCAPES_STRING } state;
    struct buf held; /* the sequence so far, which goes out only when it is whole and harmless */
    uint64_t clipboard_writes;
};

/* Appends to `out` what may be shown. The result does not depend on how the input is split. */
void escapes_filter(struct escapes *escapes, struct cursor in, struct buf *out);
void escapes_free(struct escapes *escapes);
