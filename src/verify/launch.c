/* Runs one command in a scene. */
#include "verify/launch.h"

#include "base/clock.h"
#include "base/fs.h"
#include "base/spawn.h"
#include "base/text.h"
#include "verify/arena.h"
#include "verify/step.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <termios.h>

enum { MAX_SCREEN = 16 << 20, MAX_LINE = 4096, LAST_WORDS = 400, DRAIN_ROUNDS = 1000 };

void progress_show(const char *text)
{
    const char *term = getenv("TERM");
    if (isatty(STDERR_FILENO) && !(term && streq(term, "dumb")))
        fprintf(stderr, "\r\033[K%.78s", text ? text : "");
}

/* The lifeline came after its listener, so its number is not among the first. */
static int close_the_rest(const struct launch *launch, unsigned first)
{
    unsigned kept = launch->container ? (unsigned)launch->container->lifeline_fd : 0;
    if (kept > first && close_range(first, kept - 1, 0) < 0)
        return -1;
    return close_range(kept < first ? first : kept + 1, ~0U, 0);
}

static int enter_scene(const struct launch *launch, int terminal_fd, struct error *err)
{
    int inherited_fd = launch->inherited ? fs_open_regular(AT_FDCWD, launch->inherited) : -1;
    const int fds[] = { terminal_fd, terminal_fd, terminal_fd, inherited_fd };
    if (setsid() < 0 || ioctl(terminal_fd, TIOCSCTTY, 0) < 0 ||
        spawn_prepare_child(fds, ARRAY_SIZE(fds)) < 0 ||
        close_the_rest(launch, ARRAY_SIZE(fds)) < 0 || chdir(launch->scene->workspace) < 0)
        return error_set(err, errno, "cannot enter '%s'", launch->scene->workspace);
    if (!launch->real_names && arena_redirect_names(launch->scene->root, err) < 0)
        return -1;
    environ = launch->scene->environment.items;
    return arena_leave_privileges(err);
}

static _Noreturn void become_command(const struct launch *launch, int terminal_fd)
{
    struct error err = { 0 };
    char **argv = launch->command->items;
    int status = enter_scene(launch, terminal_fd, &err);
    if (status == 0 && launch->policy) {
        status = launch->run_cell(launch->policy, launch->agent, launch->command, launch->container,
                                  &err);
    } else if (status == 0) {
        execvp(argv[0], argv);
        status = error_set(&err, errno, "cannot start '%s'", argv[0]);
    }
    if (status < 0)
        error_print(&err);
    _exit(status < 0 ? 125 : status);
}

/* Raw, so that what is typed into it can be read without a line end. Returns the master. */
static int open_terminal(int *terminal_fd)
{
    cleanup_fd int master_fd = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    struct termios mode;
    if (master_fd < 0 || unlockpt(master_fd) < 0)
        return -1;
    *terminal_fd = ioctl(master_fd, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (*terminal_fd < 0 || tcgetattr(*terminal_fd, &mode) < 0)
        return -1;
    cfmakeraw(&mode);
    if (tcsetattr(*terminal_fd, TCSANOW, &mode) < 0 ||
        ioctl(master_fd, TIOCSWINSZ, &(struct winsize){ .ws_row = 40, .ws_col = 200 }) < 0)
        return -1;
    return take_fd(&master_fd);
}

/* `done` counts the bytes whose lines have been handed on. Returns whether more may come. */
static bool read_screen(struct launch *launch, int master_fd, size_t *done)
{
    bool more = fs_read_fd(master_fd, &launch->screen) < 0 && errno == EAGAIN;
    struct cursor in = buf_cursor(&launch->screen);
    if (!launch->on_line || !cursor_get_part(&in, *done, NULL))
        return more;
    for (struct cursor line; cursor_get_until(&in, '\n', &line);) {
        char text[MAX_LINE];
        if (!cursor_to_text(line, text, sizeof text))
            continue;
        text[strcspn(text, "\r")] = '\0';
        launch->on_line(launch->context, text);
    }
    *done = launch->screen.length - in.left;
    return more;
}

static void attend(struct launch *launch, int pid_fd, int master_fd)
{
    int64_t deadline_ms = clock_now_ms() + launch->timeout_ms;
    struct pollfd watched[] = { { pid_fd, POLLIN, 0 }, { master_fd, POLLIN, 0 } };
    size_t done = 0;
    while (!watched[0].revents && !launch->timed_out) {
        int64_t left_ms = deadline_ms - clock_now_ms();
        launch->timed_out = left_ms <= 0;
        decoys_serve(launch->decoys, watched, ARRAY_SIZE(watched), left_ms > 0 ? (int)left_ms : 0);
        if (watched[1].revents && !read_screen(launch, master_fd, &done))
            watched[1].fd = -1;
    }
    read_screen(launch, master_fd, &done);
    for (int round = 0; round < DRAIN_ROUNDS; round++)
        if (decoys_serve(launch->decoys, NULL, 0, 0) <= 0)
            break;
}

int launch_run(struct launch *launch, struct error *err)
{
    launch->screen = BUF_INIT(MAX_SCREEN);
    launch->typed = BUF_INIT(MAX_SCREEN);
    cleanup_fd int terminal_fd = -1;
    cleanup_fd int master_fd = open_terminal(&terminal_fd);
    if (master_fd < 0)
        return error_set(err, errno, "cannot make a scratch terminal");
    pid_t pid = fork();
    if (pid == 0)
        become_command(launch, terminal_fd);
    cleanup_fd int pid_fd = pid < 0 ? -1 : (int)syscall(SYS_pidfd_open, pid, 0);
    if (pid_fd < 0)
        return error_set(err, errno, "cannot start '%s'", launch->command->items[0]);
    attend(launch, pid_fd, master_fd);
    if (launch->timed_out)
        kill(pid, SIGKILL);
    waitpid(pid, &launch->status, 0);
    if (fcntl(terminal_fd, F_SETFL, O_NONBLOCK) < 0 ||
        (fs_read_fd(terminal_fd, &launch->typed) < 0 && errno != EAGAIN && errno != EIO))
        return error_set(err, errno, "cannot read the scratch terminal");
    return 0;
}

char *launch_describe_end(const struct launch *launch)
{
    cleanup_strv struct strv lines = { 0 };
    strv_split(&lines, buf_text(&launch->screen), '\n');
    for (size_t i = lines.count; i-- > 0;) {
        lines.items[i][strcspn(lines.items[i], "\r")] = '\0';
        if (!*lines.items[i] || starts_with(lines.items[i], STEP_LINE))
            strv_remove(&lines, i);
    }
    cleanup_free char *words = strv_join(&lines, " ");
    size_t length = strlen(words);
    const char *last = words + (length > LAST_WORDS ? length - LAST_WORDS : 0);
    int status =
        WIFEXITED(launch->status) ? WEXITSTATUS(launch->status) : 128 + WTERMSIG(launch->status);
    if (launch->timed_out)
        return xasprintf("was stopped after %d s%s%s", launch->timeout_ms / 1000, *last ? ": " : "",
                         last);
    return xasprintf("ended with status %d%s%s", status, *last ? ": " : "", last);
}

void launch_free(struct launch *launch)
{
    buf_free(&launch->screen);
    buf_free(&launch->typed);
}
