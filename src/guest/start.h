/* What a guest must know to start the command as the relay was started. */
#pragma once

#include "base/strv.h"

#include <sys/ioctl.h>
#include <termios.h>

struct guest_start {
    struct strv argv, env;
    char *cwd;
    uint32_t uid, gid, mask;
    uint64_t ignored_signals;
};

void guest_start_free(struct guest_start *start);
void guest_start_pack(const struct guest_start *start, struct buf *out);
must_check bool guest_start_unpack(struct guest_start *start, struct cursor in);

void window_pack(const struct winsize *window, struct buf *out);
must_check bool window_unpack(struct winsize *window, struct cursor *in);
/* The flags and the control characters; unpacking leaves the rest as it is. */
void modes_pack(const struct termios *modes, struct buf *out);
must_check bool modes_unpack(struct termios *modes, struct cursor *in);
