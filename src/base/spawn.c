/* Starts programs on the host. */
#include "base/spawn.h"

#include "base/clock.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/strv.h"
#include "base/taint.h"
#include "base/text.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { MAX_CHILD_FDS = 16 };

bool spawn_is_shim_folder(const char *folder)
{
    return ends_with(folder, "/riegel/shims") || ends_with(folder, "/riegel/shims/");
}

static char *trusted_entries(const struct places *places, const char *name, const char *list)
{
    /* An empty PATH would mean the current folder. */
    cleanup_free char *kept = taint_filter_search(places, list);
    return *kept ? xasprintf("%s%s", name, kept) : NULL;
}

void spawn_environment(const struct places *places, struct strv *environment)
{
    static const char *const searched[] = { "PATH=",      "LD_LIBRARY_PATH=", "PYTHONPATH=",
                                            "NODE_PATH=", "PERL5LIB=",        "RUBYLIB=" };
    for (char **entry = environ; *entry; entry++) {
        size_t i = 0;
        while (i < ARRAY_SIZE(searched) && !starts_with(*entry, searched[i]))
            i++;
        char *kept = i == ARRAY_SIZE(searched)
                         ? xstrdup(*entry)
                         : trusted_entries(places, searched[i], *entry + strlen(searched[i]));
        if (kept)
            strv_push(environment, kept);
    }
}

static bool is_program(const char *path)
{
    struct stat status;
    return *path == '/' && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           access(path, X_OK) == 0;
}

char *spawn_find(const struct places *places, const char *name, struct error *err)
{
    const char *search = getenv("PATH");
    cleanup_strv struct strv folders = { 0 };
    cleanup_free char *passed_over = NULL;
    strv_split(&folders, strchr(name, '/') ? "" : search ? search : "/usr/bin:/bin", ':');
    for (size_t i = 0; i < folders.count; i++) {
        cleanup_free char *path = path_join(folders.items[i], name);
        if (!is_program(path))
            continue;
        enum taint taint = taint_on_way(places, path);
        if (!taint)
            return take_ptr(&path);
        if (taint != TAINT_NOW && !passed_over)
            passed_over = take_ptr(&path);
    }
    error_set(err, 0, "cannot find the program '%s'", name);
    err->code = ENOENT;
    cleanup_free char *advice = passed_over ? taint_advice(passed_over) : NULL;
    if (advice)
        error_hint(err, "a cell could have written '%s'; %s", passed_over, advice);
    else
        error_hint(err, "install it on PATH, outside every folder that a cell can write");
    return NULL;
}

int spawn_prepare_child(const int *fds, size_t fd_count)
{
    sigset_t none;
    sigemptyset(&none);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    if (fd_count > MAX_CHILD_FDS || sigprocmask(SIG_SETMASK, &none, NULL) < 0)
        return -1;

    /* Move all out of the way first: one's place may be another's source. */
    int moved[MAX_CHILD_FDS];
    for (size_t i = 0; i < fd_count; i++) {
        int fd = fds[i] >= 0 ? fds[i] : open("/dev/null", O_RDWR | O_CLOEXEC);
        moved[i] = fcntl(fd, F_DUPFD_CLOEXEC, MAX_CHILD_FDS);
        if (moved[i] < 0)
            return -1;
    }
    for (size_t i = 0; i < fd_count; i++)
        if (dup2(moved[i], (int)i) < 0)
            return -1;
    /* gVisor takes the last number for a signed one. */
    return close_range((unsigned)fd_count, INT_MAX, CLOSE_RANGE_CLOEXEC);
}

static _Noreturn void become(const struct spawn *spawn, pid_t parent, int report_fd)
{
    const char *const empty[] = { NULL };
    report_fd = fcntl(report_fd, F_DUPFD_CLOEXEC, MAX_CHILD_FDS);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
        (!spawn->own_session || setsid() >= 0) && chdir(spawn->cwd ? spawn->cwd : "/") == 0 &&
        spawn_prepare_child(spawn->fds, spawn->fd_count) == 0)
        execve(spawn->path, (char *const *)spawn->argv,
               (char *const *)(spawn->envp ? spawn->envp : empty));
    int cause = errno;
    _exit(fs_write_fd(report_fd, &cause, sizeof cause) == 0 ? 127 : 126);
}

pid_t spawn_start(const struct spawn *spawn, struct error *err)
{
    int report[2];
    if (pipe2(report, O_CLOEXEC) < 0)
        return error_set(err, errno, "cannot start '%s'", spawn->path);
    cleanup_fd int report_fd = report[0];
    pid_t parent = getpid();
    pid_t pid = fork();
    if (pid == 0)
        become(spawn, parent, report[1]);
    close_fd(&report[1]);
    if (pid < 0)
        return error_set(err, errno, "cannot start '%s'", spawn->path);
    int cause = 0;
    ssize_t length = TEMP_FAILURE_RETRY(read(report_fd, &cause, sizeof cause));
    if (length == 0)
        return pid;
    cause = length < 0 ? errno : cause;
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    return error_set(err, cause, "cannot start '%s'", spawn->path);
}

static int await_readable(int fd, int64_t deadline_ms)
{
    int64_t left_ms = deadline_ms - clock_now_ms();
    struct pollfd wait = { .fd = fd, .events = POLLIN };
    if (left_ms > 0 && TEMP_FAILURE_RETRY(poll(&wait, 1, (int)left_ms)) > 0)
        return 0;
    errno = ETIMEDOUT;
    return -1;
}

static int collect(pid_t pid, int output_fd, struct buf *output, int64_t deadline_ms)
{
    cleanup_fd int pid_fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (pid_fd < 0 || fcntl(output_fd, F_SETFL, O_NONBLOCK) < 0)
        return -1;
    while (fs_read_fd(output_fd, output) < 0)
        if (errno != EAGAIN || await_readable(output_fd, deadline_ms) < 0)
            return -1;
    return await_readable(pid_fd, deadline_ms);
}

int spawn_capture(const struct spawn *spawn, const struct buf *input, struct buf *output,
                  int timeout_ms, struct error *err)
{
    cleanup_fd int input_fd = input ? fs_memory_file("input", input->data, input->length) : -1;
    int ends[2];
    if ((input && input_fd < 0) || pipe2(ends, O_CLOEXEC) < 0)
        return error_set(err, errno, "cannot start '%s'", spawn->path);
    cleanup_fd int output_fd = ends[0];
    const int fds[] = { input_fd, ends[1], spawn->fds ? spawn->fds[STDERR_FILENO] : -1 };
    struct spawn piped = *spawn;
    piped.fds = fds;
    piped.fd_count = ARRAY_SIZE(fds);
    pid_t pid = spawn_start(&piped, err);
    close_fd(&ends[1]);
    if (pid < 0)
        return -1;

    int cause = collect(pid, output_fd, output, clock_now_ms() + timeout_ms) < 0 ? errno : 0;
    if (cause)
        kill(spawn->own_session ? -pid : pid, SIGKILL);
    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0 || cause)
        return error_set(err, cause ? cause : errno, "'%s' did not finish", spawn->path);
    if (!WIFEXITED(status))
        return error_set(err, 0, "'%s' was ended by signal %d", spawn->path, WTERMSIG(status));
    return WEXITSTATUS(status);
}
