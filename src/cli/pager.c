/* Sends standard output through the user's pager. */
#include "cli/pager.h"

#include "base/spawn.h"
#include "base/strv.h"
#include "base/taint.h"
#include "base/text.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

/* Without the folders that a cell can write, such as .venv/bin. */
static char *safe_path_variable(const struct places *places)
{
    const char *path = getenv("PATH");
    cleanup_free char *safe = taint_filter_search(places, path ? path : "");
    return xasprintf("PATH=%s", *safe ? safe : "/nonexistent");
}

pid_t pager_start(const struct places *places)
{
    const char *command = getenv("PAGER");
    struct error ignored;
    int ends[2];
    if (!isatty(STDOUT_FILENO) || (command && (!*command || streq(command, "cat"))))
        return -1;
    cleanup_free char *program = spawn_find(places, command ? "sh" : "less", &ignored);
    if (!program || pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    cleanup_fd int read_fd = ends[0];
    cleanup_fd int write_fd = ends[1];
    cleanup_strv struct strv env = { 0 };
    for (char **variable = environ; *variable; variable++)
        if (!starts_with(*variable, "PATH="))
            strv_add(&env, *variable);
    strv_push(&env, safe_path_variable(places));
    if (!getenv("LESS"))
        strv_add(&env, "LESS=FRX");
    const char *const argv[] = { program, command ? "-c" : NULL, command, NULL };
    const int fds[] = { read_fd, STDOUT_FILENO, STDERR_FILENO };
    pid_t pager = spawn_start(&(struct spawn){ .path = program,
                                               .argv = argv,
                                               .envp = (const char *const *)env.items,
                                               .fds = fds,
                                               .fd_count = ARRAY_SIZE(fds) },
                              &ignored);
    if (pager > 0) {
        dup2(write_fd, STDOUT_FILENO);
        signal(SIGINT, SIG_IGN); /* it is the pager's, and leaving now would kill that */
    }
    return pager;
}

void pager_finish(pid_t pager)
{
    if (pager <= 0)
        return;
    fflush(stdout);
    cleanup_fd int null_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (null_fd < 0 || dup2(null_fd, STDOUT_FILENO) < 0)
        close(STDOUT_FILENO);
    clearerr(stdout);
    TEMP_FAILURE_RETRY(waitpid(pager, NULL, 0));
}
