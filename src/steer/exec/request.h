/* What a waiting execve or execveat asks for, copied out of the caller. */
#pragma once

#include "base/strv.h"
#include "steer/exec/file.h"
#include "steer/verdict.h"

struct exec_request {
    const struct trap *trap;
    char *path;
    struct exec_file file;
    struct strv argv;
    struct word *words; /* the interpreter's argument, the path, then argv from 1 on */
};

#define cleanup_request cleanup(exec_request_free)

/* Returns -1 with the errno that the call is to fail with, such as ENOENT. Borrows the trap. Zero
 * *request first. */
must_check int exec_request_read(struct exec_request *request, struct exec_files *files,
                                 const struct trap *trap);
void exec_request_free(struct exec_request *request);

/* Both borrow the request. The second is what the kernel runs for a script. */
struct command_line exec_command_line(const struct exec_request *request);
struct command_line exec_interpreter_line(const struct exec_request *request);
