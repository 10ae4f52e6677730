/* What a guest must know to start the command as the relay was started. */
#include "guest/start.h"

void guest_start_free(struct guest_start *start)
{
    strv_free(&start->argv);
    strv_free(&start->env);
    free(take_ptr(&start->cwd));
}

void guest_start_pack(const struct guest_start *start, struct buf *out)
{
    strv_pack(&start->argv, out);
    strv_pack(&start->env, out);
    buf_put_string(out, start->cwd);
    buf_put_u32(out, start->uid);
    buf_put_u32(out, start->gid);
    buf_put_u32(out, start->mask);
    buf_put_u64(out, start->ignored_signals);
}

bool guest_start_unpack(struct guest_start *start, struct cursor in)
{
    return strv_unpack(&start->argv, &in) && start->argv.count && strv_unpack(&start->env, &in) &&
           cursor_dup_string(&in, &start->cwd) && cursor_get_u32(&in, &start->uid) &&
           cursor_get_u32(&in, &start->gid) && cursor_get_u32(&in, &start->mask) &&
           cursor_get_u64(&in, &start->ignored_signals) && in.left == 0;
}

void window_pack(const struct winsize *window, struct buf *out)
{
    buf_put_u16(out, window->ws_row);
    buf_put_u16(out, window->ws_col);
    buf_put_u16(out, window->ws_xpixel);
    buf_put_u16(out, window->ws_ypixel);
}

bool window_unpack(struct winsize *window, struct cursor *in)
{
    return cursor_get_u16(in, &window->ws_row) && cursor_get_u16(in, &window->ws_col) &&
           cursor_get_u16(in, &window->ws_xpixel) && cursor_get_u16(in, &window->ws_ypixel);
}

void modes_pack(const struct termios *modes, struct buf *out)
{
    buf_put_u32(out, modes->c_iflag);
    buf_put_u32(out, modes->c_oflag);
    buf_put_u32(out, modes->c_lflag);
    buf_put(out, modes->c_cc, sizeof modes->c_cc);
}

bool modes_unpack(struct termios *modes, struct cursor *in)
{
    return cursor_get_u32(in, &modes->c_iflag) && cursor_get_u32(in, &modes->c_oflag) &&
           cursor_get_u32(in, &modes->c_lflag) && cursor_get(in, modes->c_cc, sizeof modes->c_cc);
}
