/* What the supervisor and the cell's first process say to each other, on descriptor 3. */
#pragma once

enum { CONTROL_FD = 3 };

enum control_to_cell {
    CONTROL_PLAN = 1,   /* once, first: see cell_plan_send */
    CONTROL_GO,         /* start the command */
    CONTROL_SIGNAL,     /* u8 signal, u8 whether it goes to the terminal's foreground group */
    CONTROL_FOREGROUND, /* give the command its terminal */
};

enum control_to_supervisor {
    CONTROL_TERMINAL = 1, /* the master side of the cell's terminal */
    CONTROL_READY,        /* the door's listening socket; the probe has passed */
    CONTROL_FAILED,       /* an error; the process then exits */
    CONTROL_STOPPED,      /* u8 the signal that stopped the command */
    CONTROL_EXITED,       /* u32 wait status; every other process of the cell is dead */
    CONTROL_STARTED,      /* only in a container, and first: its own pidfd, and the image's files */
    CONTROL_NESTING,      /* the cell has tried to start a sandbox of its own */
};
