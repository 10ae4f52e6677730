/* Does for a guest's terminal what gVisor's does not. */
#include "guest/keyboard.h"

#include <fcntl.h>
#include <signal.h>
#include <termios.h>

enum { MAX_LINE = 4000, UTF8_MASK = 0xc0, UTF8_FOLLOWER = 0x80 };

struct keyboard {
    int master_fd, terminal_fd;
    int echo_fd;     /* the terminal once more, non-blocking: we are also its reader */
    struct buf line; /* typed and echoed, but not yet handed over */
};

struct keyboard *keyboard_new(int master_fd, int terminal_fd)
{
    char name[64];
    if (ptsname_r(master_fd, name, sizeof name) != 0)
        return NULL;
    int echo_fd = open(name, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (echo_fd < 0)
        return NULL;
    struct keyboard *keyboard = xmalloc(sizeof *keyboard);
    *keyboard = (struct keyboard){ master_fd, terminal_fd, echo_fd, BUF_INIT(MAX_LINE) };
    return keyboard;
}

void keyboard_signal(const struct keyboard *keyboard, int number)
{
    pid_t group = tcgetpgrp(keyboard->terminal_fd);
    if (group > 1)
        kill(-group, number);
}

static bool is_key(const struct termios *modes, int index, uint8_t key)
{
    return key != _POSIX_VDISABLE && modes->c_cc[index] == key;
}

static int signal_of(const struct termios *modes, uint8_t key)
{
    if (!(modes->c_lflag & ISIG))
        return 0;
    return is_key(modes, VINTR, key)   ? SIGINT
           : is_key(modes, VQUIT, key) ? SIGQUIT
           : is_key(modes, VSUSP, key) ? SIGTSTP
                                       : 0;
}

static bool ends_line(const struct termios *modes, uint8_t key)
{
    return key == '\n' || (key == '\r' && (modes->c_iflag & ICRNL)) || is_key(modes, VEOF, key) ||
           is_key(modes, VEOL, key);
}

static void echo(const struct keyboard *keyboard, const struct termios *modes, const void *text,
                 size_t length)
{
    if (modes->c_lflag & ECHO)
        (void)!write(keyboard->echo_fd, text, length);
}

static uint8_t last_byte(const struct buf *line)
{
    return line->length ? line->data[line->length - 1] : 0;
}

static void erase_character(struct keyboard *keyboard, const struct termios *modes)
{
    struct buf *line = &keyboard->line;
    while (line->length > 1 && (last_byte(line) & UTF8_MASK) == UTF8_FOLLOWER)
        buf_truncate(line, line->length - 1);
    if (line->length) {
        buf_truncate(line, line->length - 1);
        echo(keyboard, modes, "\b \b", 3);
    }
}

static void edit(struct keyboard *keyboard, const struct termios *modes, uint8_t key)
{
    struct buf *line = &keyboard->line;
    if (is_key(modes, VERASE, key)) {
        erase_character(keyboard, modes);
    } else if (is_key(modes, VKILL, key)) {
        while (line->length)
            erase_character(keyboard, modes);
    } else if (is_key(modes, VWERASE, key)) {
        while (last_byte(line) == ' ')
            erase_character(keyboard, modes);
        while (line->length && last_byte(line) != ' ')
            erase_character(keyboard, modes);
    } else if (line->length < MAX_LINE) {
        buf_put_u8(line, key);
        echo(keyboard, modes, &key, 1);
    }
}

/* The line has been echoed already. Its end is still to come, so no reader wakes up to find the
 * modes changed. */
static int hand_over_line(struct keyboard *keyboard, const struct termios *modes)
{
    if (!keyboard->line.length)
        return 0;
    struct termios silent = *modes;
    silent.c_lflag &= ~(tcflag_t)ECHO;
    bool echoes = modes->c_lflag & ECHO;
    if (echoes)
        tcsetattr(keyboard->master_fd, TCSANOW, &silent);
    ssize_t done = write(keyboard->master_fd, keyboard->line.data, keyboard->line.length);
    if (echoes)
        tcsetattr(keyboard->master_fd, TCSANOW, modes);
    buf_drop(&keyboard->line, done > 0 ? (size_t)done : 0);
    errno = EAGAIN;
    return keyboard->line.length ? -1 : 0;
}

/* Takes the keys up to the next that sends a signal; a line's end only by itself. */
static ssize_t pass_on(struct keyboard *keyboard, const struct termios *modes, struct cursor keys)
{
    size_t count = 1;
    while (!(modes->c_lflag & ICANON) && count < keys.left && !signal_of(modes, keys.at[count]))
        count++;
    return hand_over_line(keyboard, modes) < 0 ? -1 : write(keyboard->master_fd, keys.at, count);
}

ssize_t keyboard_write(void *context, struct cursor keys)
{
    struct keyboard *keyboard = context;
    struct termios modes;
    if (tcgetattr(keyboard->terminal_fd, &modes) < 0)
        return -1;
    ssize_t taken = 0;
    struct cursor rest = keys;
    for (uint8_t key; cursor_get_u8(&rest, &key); taken++) {
        int number = signal_of(&modes, key);
        if (number) {
            buf_reset(&keyboard->line);
            echo(keyboard, &modes, (uint8_t[]){ '^', key ^ '@' }, 2);
            keyboard_signal(keyboard, number);
        } else if ((modes.c_lflag & ICANON) && !ends_line(&modes, key)) {
            edit(keyboard, &modes, key);
        } else {
            return taken ? taken : pass_on(keyboard, &modes, keys);
        }
    }
    return taken;
}
