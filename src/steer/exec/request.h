/* What a waiting execve or execveat asks for, copied out of the caller. */
#pragma once

#include "base/strv.h"
#include "steer/verdict.h"
#include "trap/trap.h"

#include <limits.h>

struct exec_request {
    const struct trap *trap;
    int dir_fd;
    int fd; /* the file, opened with O_PATH */
    char path[PATH_MAX], real_path[PATH_MAX];
    struct strv argv;
    /* From a first line such as "#!/usr/bin/env node"; otherwise both are NULL. */
    const char *interpreter, *interpreter_arg;
    char first_line[256];
    struct word *words; /* the interpreter's argument, the path, then argv from 1 on */
};

#define EXEC_REQUEST_INIT ((struct exec_request){ .fd = -1 })
#define cleanup_request cleanup(exec_request_free)

/* Returns -1 with the errno that the call is to fail with, such as ENOENT. Borrows the trap. */
must_check int exec_request_read(struct exec_request *request, const struct trap *trap);
void exec_request_free(struct exec_request *request);

/* Both borrow the request. The second is what the kernel runs for a script. */
struct command_line exec_command_line(const struct exec_request *request);
struct command_line exec_interpreter_line(const struct exec_request *request);

/* Whether the kernel would run the file at all. */
bool exec_is_runnable(const struct exec_request *request);
/* Whether neither the file nor the link to it lies where the cell can write. */
bool exec_is_installed(const struct exec_request *request, const char *workspace);
