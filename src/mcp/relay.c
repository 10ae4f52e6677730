/* Runs a stdio MCP server behind the filter. Each direction has a thread, so that neither a full
 * pipe nor an open question in one holds up the other. */
#include "mcp/relay.h"

#include "base/text.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { CHUNK = 64 * 1024, MAX_OUTPUT = 4 * MCP_MAX_MESSAGE };

struct direction {
    enum mcp_sender sender;
    int from_fd, to_fd;
    const char *server;
    mcp_consult *consult;
    void *context;
};

static pthread_mutex_t stdout_lock = PTHREAD_MUTEX_INITIALIZER;
static volatile sig_atomic_t server_pid;

/* A client may hand over descriptors that do not block. */
static bool should_retry(int fd, short events)
{
    return errno == EINTR ||
           (errno == EAGAIN &&
            TEMP_FAILURE_RETRY(poll(&(struct pollfd){ .fd = fd, .events = events }, 1, -1)) == 1);
}

static bool send_line(int fd, struct buf *line)
{
    if (line->length == 0 || line->overflow)
        return true;
    buf_put_u8(line, '\n');
    if (fd == STDOUT_FILENO)
        pthread_mutex_lock(&stdout_lock);
    struct cursor rest = buf_cursor(line);
    while (rest.left > 0) {
        ssize_t written = write(fd, rest.at, rest.left);
        if (written < 0 ? !should_retry(fd, POLLOUT)
                        : !cursor_get_part(&rest, (size_t)written, NULL))
            break;
    }
    if (fd == STDOUT_FILENO)
        pthread_mutex_unlock(&stdout_lock);
    return rest.left == 0;
}

static void consult_judge(const struct direction *direction, struct mcp_message *message)
{
    cleanup_buf struct buf query = BUF_INIT(MCP_MAX_QUERY);
    while (mcp_next_query(message, direction->server, &query)) {
        struct error err = { 0 };
        cleanup_buf struct buf answer = BUF_INIT(MCP_MAX_QUERY);
        if (direction->consult(direction->context, &query, &answer, &err) < 0 ||
            mcp_take_answer(message, buf_cursor(&answer), &err) < 0) {
            error_print(&err);
            return;
        }
    }
}

static bool reject(const struct direction *direction, const struct buf *line,
                   const struct error *err)
{
    if (direction->sender == MCP_FROM_SERVER) {
        /* Often a line of the server's log, written to the wrong stream. */
        say("%s: left out, since %s: %.200s", direction->server, err->message, buf_text(line));
        return true;
    }
    cleanup_buf struct buf reply = BUF_INIT(MAX_OUTPUT);
    mcp_put_parse_error(err, &reply);
    return send_line(STDOUT_FILENO, &reply);
}

/* Returns false once nobody listens any more. */
static bool pass_line(const struct direction *direction, struct buf *line)
{
    /* To JSON a carriage return is a blank, but to some readers it starts another message. */
    for (size_t i = 0; i < line->length; i++)
        if (line->data[i] == '\r')
            line->data[i] = ' ';
    if (strspn(buf_text(line), " \t") == line->length)
        return true;
    struct error err = { 0 };
    struct mcp_message *message = mcp_parse(direction->sender, line->data, line->length, &err);
    if (!message)
        return reject(direction, line, &err);
    consult_judge(direction, message);
    cleanup_buf struct buf forward = BUF_INIT(MAX_OUTPUT);
    cleanup_buf struct buf reply = BUF_INIT(MAX_OUTPUT);
    bool changed = mcp_finish(message, &forward, &reply);
    mcp_free(message);
    return send_line(STDOUT_FILENO, &reply) &&
           send_line(direction->to_fd, changed ? &forward : line);
}

/* Keeps just enough of a line that is too long for mcp_parse to refuse it. */
static void collect(struct buf *line, struct cursor part)
{
    size_t room = MCP_MAX_MESSAGE + 1 - line->length;
    buf_put(line, part.at, part.left < room ? part.left : room);
}

static void pump(const struct direction *direction)
{
    cleanup_buf struct buf line = BUF_INIT(MCP_MAX_MESSAGE + 2);
    cleanup_free uint8_t *chunk = xmalloc(CHUNK);
    for (ssize_t count; (count = read(direction->from_fd, chunk, CHUNK)) != 0;) {
        if (count < 0 && !should_retry(direction->from_fd, POLLIN))
            return;
        struct cursor in = cursor_of(chunk, count < 0 ? 0 : (size_t)count);
        for (struct cursor part; cursor_get_until(&in, '\n', &part); buf_reset(&line)) {
            collect(&line, part);
            if (!pass_line(direction, &line))
                return;
        }
        collect(&line, in);
    }
    pass_line(direction, &line);
}

static void *pump_requests(void *argument)
{
    struct direction *direction = argument;
    pump(direction);
    close_fd(&direction->to_fd);
    return NULL;
}

static void forward_signal(int number)
{
    int saved = errno;
    if (server_pid > 0)
        kill(server_pid, number);
    errno = saved;
}

static _Noreturn void become_server(char *const *argv, int in_fd, int out_fd, pid_t parent,
                                    const sigset_t *mask)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
        sigprocmask(SIG_SETMASK, mask, NULL) == 0 && dup2(in_fd, STDIN_FILENO) >= 0 &&
        dup2(out_fd, STDOUT_FILENO) >= 0)
        execvp(argv[0], argv);
    int code = errno;
    say("cannot run '%s': %s", argv[0], strerror(code));
    _exit(code == ENOENT ? 127 : 126);
}

static int start_server(char *const *argv, int *to_fd, int *from_fd, struct error *err)
{
    static const int forwarded[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 };
    /* A signal waits until there is a server to pass it to. */
    sigset_t all;
    sigset_t mask;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &mask);
    int in[2];
    int out[2];
    pid_t parent = getpid();
    if (pipe2(in, O_CLOEXEC) < 0 || pipe2(out, O_CLOEXEC) < 0 || (server_pid = fork()) < 0)
        return error_set(err, errno, "cannot start '%s'", argv[0]);
    if (server_pid == 0)
        become_server(argv, in[0], out[1], parent, &mask);
    close(in[0]);
    close(out[1]);
    *to_fd = in[1];
    *from_fd = out[0];
    for (size_t i = 0; i < ARRAY_SIZE(forwarded); i++)
        sigaction(forwarded[i], &(struct sigaction){ .sa_handler = forward_signal }, NULL);
    signal(SIGPIPE, SIG_IGN);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return 0;
}

int mcp_relay(const char *server, char *const *argv, mcp_consult *consult, void *context,
              struct error *err)
{
    /* The thread that is left behind uses both. */
    static char name[MCP_MAX_NAME];
    static struct direction requests;
    text_copy(name, sizeof name, server);
    requests = (struct direction){ MCP_FROM_CLIENT, STDIN_FILENO, -1, name, consult, context };
    struct direction replies = { MCP_FROM_SERVER, -1, STDOUT_FILENO, server, consult, context };
    if (start_server(argv, &requests.to_fd, &replies.from_fd, err) < 0)
        return -1;
    pthread_t thread;
    int code = pthread_create(&thread, NULL, pump_requests, &requests);
    if (code != 0)
        return error_set(err, code, "cannot start a thread");
    pump(&replies);
    close_fd(&replies.from_fd);
    int status;
    if (TEMP_FAILURE_RETRY(waitpid(server_pid, &status, 0)) < 0)
        return error_set(err, errno, "cannot wait for '%s'", argv[0]);
    server_pid = 0;
    /* No line may be cut short by the exit. */
    pthread_mutex_lock(&stdout_lock);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
