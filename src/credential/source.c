/* Reads credentials from files and commands on the host. */
#include "credential/source.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/taint.h"
#include "base/text.h"

#include <event2/event.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

struct source_job {
    char *program;
    pid_t pid;
    int output_fd, pid_fd;
    struct event *readable, *ended;
    struct buf output;
    source_done *done;
    void *context;
};

/* A command that is fit to start. */
struct launch {
    char *path;
    struct strv environment;
    struct spawn spawn;
};

char *source_value(struct cursor text, struct error *err)
{
    cursor_skip_text(&text, "\xef\xbb\xbf");
    while (text.left && text.at[text.left - 1] && strchr(" \t\r\n", text.at[text.left - 1]))
        text.left--;
    while (cursor_skip_text(&text, " ") || cursor_skip_text(&text, "\t") ||
           cursor_skip_text(&text, "\r") || cursor_skip_text(&text, "\n"))
        continue;
    bool is_line = true;
    for (size_t i = 0; i < text.left; i++)
        is_line &= text.at[i] >= ' ' && text.at[i] != 0x7f;
    if (text.left && text.left <= SOURCE_MAX_VALUE && is_line)
        return xstrndup((const char *)text.at, text.left);
    if (text.left == 0) {
        error_format(err, 0, "it is empty");
        err->code = ENOENT;
    } else {
        error_format(err, 0, "it is not one line of text of at most %d bytes", SOURCE_MAX_VALUE);
    }
    error_format_hint(err, "a credential's source must give the value and nothing else");
    return NULL;
}

int source_read_file(const struct places *places, const char *path, bool is_hidden, struct buf *out,
                     struct error *err)
{
    if (!is_hidden && taint_on_way(places, path)) {
        error_format(err, 0, "a cell can write '%s'", path);
        return error_hint(err, "move it out of the workspace and of files.write, or add it to "
                               "files.hide; " TAINT_WAY_BACK);
    }
    if ((is_hidden ? fs_read(AT_FDCWD, path, out) : fs_read_trusted(path, out)) == 0)
        return 0;
    error_format(err, errno, "cannot read '%s'", path);
    return error_hint(err, "put the value in that file, or take the credential out of the policy");
}

static void launch_free(struct launch *launch)
{
    free(launch->path);
    strv_free(&launch->environment);
}

/* Such as a GIT_DIR or NODE_OPTIONS that direnv has set. */
static bool leads_into(const char *entry, const char *folder)
{
    for (const char *at = entry; (at = strstr(at, folder)); at++)
        if (strchr("/: ", at[strlen(folder)]))
            return true;
    return false;
}

static char *find_program(const struct places *places, const struct strv *command,
                          struct error *err)
{
    for (size_t i = 0; i < command->count; i++) {
        if (*command->items[i] != '/' || !taint_on_way(places, command->items[i]))
            continue;
        error_format(err, 0, "its command uses '%s', which a cell can write", command->items[i]);
        error_format_hint(err,
                          "move that out of the workspace and of files.write; " TAINT_WAY_BACK);
        return NULL;
    }
    return spawn_find(places, command->items[0], err);
}

int source_check(const struct places *places, const struct strv *command, struct error *err)
{
    cleanup_free char *path = find_program(places, command, err);
    return path ? 0 : -1;
}

static int launch_prepare(struct launch *launch, const struct places *places,
                          const struct strv *command, struct error *err)
{
    if (!(launch->path = find_program(places, command, err)))
        return -1;
    struct strv *environment = &launch->environment;
    spawn_environment(places, environment);
    for (size_t i = environment->count; i-- > 0;)
        if (starts_with(environment->items[i], "PWD=") ||
            leads_into(environment->items[i], places->workspace))
            strv_remove(environment, i);
    strv_add(environment, "PWD=/");
    launch->spawn = (struct spawn){
        .path = launch->path,
        .argv = (const char *const *)command->items,
        .envp = (const char *const *)launch->environment.items,
        .own_session = true,
    };
    return 0;
}

/* Its own words are not shown: they may hold the secret. */
static int note_failure(const char *program, struct error *err)
{
    err->code = ENOENT;
    return error_hint(err, "run the credential's command (%s) outside the cell to see why",
                      program);
}

int source_run(const struct places *places, const struct strv *command, struct buf *out,
               struct error *err)
{
    cleanup(launch_free) struct launch launch = { 0 };
    if (launch_prepare(&launch, places, command, err) < 0)
        return -1;
    int status = spawn_capture(&launch.spawn, NULL, out, SOURCE_TIMEOUT_S * 1000, err);
    if (status > 0)
        error_format(err, 0, "'%s' exited with status %d", command->items[0], status);
    return status == 0 ? 0 : note_failure(command->items[0], err);
}

void source_cancel(struct source_job *job)
{
    if (!job)
        return;
    if (job->pid > 0) {
        kill(-job->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(job->pid, NULL, 0));
    }
    if (job->readable)
        event_free(job->readable);
    if (job->ended)
        event_free(job->ended);
    close_fd(&job->output_fd);
    close_fd(&job->pid_fd);
    buf_free(&job->output);
    free(job->program);
    free(job);
}

static void conclude(struct source_job *job, struct error *err)
{
    cleanup_buf struct buf output = job->output;
    source_done *done = job->done;
    void *context = job->context;
    job->output = BUF_INIT(0);
    if (err)
        (void)note_failure(job->program, err);
    source_cancel(job);
    done(context, buf_cursor(&output), err);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    struct source_job *job = context;
    struct error err = { 0 };
    (void)what;
    if (fs_read_fd(fd, &job->output) == 0) {
        event_del(job->readable);
    } else if (errno != EAGAIN) {
        error_format(&err, errno, "cannot read the output of '%s'", job->program);
        conclude(job, &err);
    }
}

static void on_ended(evutil_socket_t fd, short what, void *context)
{
    struct source_job *job = context;
    struct error err = { 0 };
    int status = 0;
    (void)fd;
    if (what & EV_TIMEOUT || waitpid(job->pid, &status, 0) < 0) {
        error_format(&err, 0, "'%s' did not finish within %d seconds", job->program,
                     SOURCE_TIMEOUT_S);
        conclude(job, &err);
        return;
    }
    job->pid = 0;
    /* A helper that it left running may keep the pipe open. */
    bool has_output = fs_read_fd(job->output_fd, &job->output) == 0 || errno == EAGAIN;
    error_format(&err, 0, "'%s' failed", job->program);
    conclude(job, has_output && WIFEXITED(status) && WEXITSTATUS(status) == 0 ? NULL : &err);
}

static int watch(struct source_job *job, struct event_base *events, struct error *err)
{
    job->pid_fd = (int)syscall(SYS_pidfd_open, job->pid, 0);
    if (job->pid_fd < 0 || fcntl(job->output_fd, F_SETFL, O_NONBLOCK) < 0 ||
        !(job->readable =
              event_new(events, job->output_fd, EV_READ | EV_PERSIST, on_readable, job)) ||
        !(job->ended = event_new(events, job->pid_fd, EV_READ, on_ended, job)) ||
        event_add(job->readable, NULL) < 0 ||
        event_add(job->ended, &(struct timeval){ .tv_sec = SOURCE_TIMEOUT_S }) < 0)
        return error_set(err, errno, "cannot watch '%s'", job->program);
    return 0;
}

struct source_job *source_start(struct event_base *events, const struct places *places,
                                const struct strv *command, source_done *done, void *context,
                                struct error *err)
{
    cleanup(launch_free) struct launch launch = { 0 };
    int ends[2];
    if (launch_prepare(&launch, places, command, err) < 0)
        return NULL;
    if (pipe2(ends, O_CLOEXEC) < 0) {
        error_format(err, errno, "cannot start '%s'", command->items[0]);
        return NULL;
    }
    const int fds[] = { -1, ends[1], -1 };
    launch.spawn.fds = fds;
    launch.spawn.fd_count = ARRAY_SIZE(fds);
    struct source_job *job = xmalloc(sizeof *job);
    *job = (struct source_job){
        .program = xstrdup(command->items[0]),
        .pid = spawn_start(&launch.spawn, err),
        .output_fd = ends[0],
        .pid_fd = -1,
        .output = BUF_INIT(SOURCE_MAX_OUTPUT),
        .done = done,
        .context = context,
    };
    close_fd(&ends[1]);
    if (job->pid > 0 && watch(job, events, err) == 0)
        return job;
    source_cancel(job);
    return NULL;
}
