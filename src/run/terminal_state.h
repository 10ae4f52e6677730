/* What the files of the terminal relay share. */
#pragma once

#include "cell/escapes.h"
#include "run/terminal.h"
#include "steer/ask/screen.h"

#include <termios.h>

struct run_terminal {
    int user_fd, master_fd;
    struct termios user_mode;
    bool has_user_mode;
    /* In a pipeline or in the background, the keyboard may be another program's. The command then
     * starts as a background job of its own terminal, and stops if it wants to read. */
    bool claimed;
    bool raw;
    struct escapes escapes;
    struct screen screen;
    struct buf typed; /* not yet taken by the cell */
    terminal_key_filter *key_filter;
    struct event *keys, *room, *output, *look_again;

    const struct terminal_guest *guest; /* while the terminal is lent */
    struct event *regrow;
    bool shrunk; /* the cell has been told a smaller size, and has not drawn since */
};

/* From terminal.c. */
bool terminal_in_foreground(const struct run_terminal *terminal);
/* Whether no pager, password prompt or shell has changed the terminal's modes. */
bool terminal_is_undisturbed(const struct run_terminal *terminal);
void terminal_show(const struct run_terminal *terminal, const struct buf *text);
/* Shows what the cell has written so far, as far as that has an end. */
void terminal_catch_up(struct run_terminal *terminal);
/* Passes on what has been typed, and waits for what comes next. */
void terminal_listen(struct run_terminal *terminal);
void terminal_pass_size(struct run_terminal *terminal, unsigned short columns_less);
void terminal_enter_raw(struct run_terminal *terminal);
void terminal_leave_raw(struct run_terminal *terminal);

/* From terminal_loan.c. */
void terminal_evict(struct run *run);
void terminal_note_output(struct run_terminal *terminal);
