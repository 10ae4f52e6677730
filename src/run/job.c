/* Runs a program on the host without holding up the supervisor's loop. */
#include "run/job.h"

#include "base/fs.h"
#include "run/watch.h"

#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { OUTPUT, ERRORS, STREAMS };

struct job {
    pid_t pid; /* 0 once it is reaped */
    struct event *exit, *pipes[STREAMS];
    struct buf texts[STREAMS];
    job_callback *callback;
    void *context;
};

void run_job_cancel(struct job *job)
{
    if (!job)
        return;
    if (job->pid > 0) {
        kill(-job->pid, SIGKILL);
        (void)TEMP_FAILURE_RETRY(waitpid(job->pid, NULL, 0));
    }
    watch_close(&job->exit);
    for (size_t i = 0; i < STREAMS; i++) {
        watch_close(&job->pipes[i]);
        buf_free(&job->texts[i]);
    }
    free(job);
}

static void conclude(struct job *job, int status, const char *failure)
{
    cleanup_buf struct buf output = job->texts[OUTPUT];
    cleanup_buf struct buf errors = job->texts[ERRORS];
    job->texts[OUTPUT] = job->texts[ERRORS] = BUF_INIT(0);
    job_callback *callback = job->callback;
    void *context = job->context;
    run_job_cancel(job);
    callback(context, &(struct job_result){ failure ? -1 : status, failure, buf_cursor(&output),
                                            buf_cursor(&errors) });
}

/* Returns false, and has concluded the job, if the program wrote too much. */
static bool collect(struct job *job)
{
    for (size_t i = 0; i < STREAMS; i++) {
        if (!job->pipes[i])
            continue;
        if (fs_read_fd(event_get_fd(job->pipes[i]), &job->texts[i]) == 0) {
            watch_close(&job->pipes[i]);
        } else if (errno != EAGAIN) {
            conclude(job, -1, "wrote too much");
            return false;
        }
    }
    return true;
}

static void on_text(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    collect(context);
}

static void on_exit_or_timeout(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    struct job *job = context;
    int status = 0;
    if (!collect(job))
        return;
    if (!(what & EV_READ) || TEMP_FAILURE_RETRY(waitpid(job->pid, &status, 0)) < 0) {
        conclude(job, -1, "took too long");
        return;
    }
    job->pid = 0;
    conclude(job, WEXITSTATUS(status), WIFEXITED(status) ? NULL : "was ended by a signal");
}

/* Returns the end for the program. */
static int open_pipe(struct run *run, struct job *job, size_t stream, size_t max)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    cleanup_fd int write_fd = ends[1];
    job->texts[stream] = BUF_INIT(max);
    job->pipes[stream] = watch_new(run, ends[0], EV_READ | EV_PERSIST, on_text, job);
    event_add(job->pipes[stream], NULL);
    return fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0 ? -1 : take_fd(&write_fd);
}

static int start(struct run *run, struct job *job, const struct job_request *request,
                 struct error *err)
{
    const struct buf *input = request->input;
    size_t max = request->max_output;
    bool with_errors = max && request->with_errors;
    cleanup_fd int input_fd = input ? fs_memory_file("input", input->data, input->length) : -1;
    cleanup_fd int output_fd = max ? open_pipe(run, job, OUTPUT, max) : -1;
    cleanup_fd int errors_fd = with_errors ? open_pipe(run, job, ERRORS, max) : -1;
    if ((input && input_fd < 0) || (max && output_fd < 0) || (with_errors && errors_fd < 0))
        return error_set(err, errno, "cannot start '%s'", request->spawn.path);

    const int fds[] = { input_fd, output_fd, errors_fd };
    struct spawn spawn = request->spawn;
    spawn.fds = fds;
    spawn.fd_count = ARRAY_SIZE(fds);
    spawn.own_session = true;
    job->pid = spawn_start(&spawn, err);
    if (job->pid < 0)
        return -1;
    int pid_fd = (int)syscall(SYS_pidfd_open, job->pid, 0);
    if (pid_fd < 0)
        return error_set(err, errno, "cannot watch '%s'", spawn.path);
    job->exit = watch_new(run, pid_fd, EV_READ, on_exit_or_timeout, job);
    watch_for(job->exit, request->timeout_ms);
    return 0;
}

struct job *run_job_start(struct run *run, const struct job_request *request,
                          job_callback *callback, void *context, struct error *err)
{
    struct job *job = xcalloc(1, sizeof *job);
    job->callback = callback;
    job->context = context;
    if (start(run, job, request, err) == 0)
        return job;
    run_job_cancel(job);
    return NULL;
}
