/* Runs the user's kubectl. */
#include "tier/kubectl.h"

#include "base/fs.h"
#include "base/jsonc.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/taint.h"
#include "base/text.h"
#include "tier/kube_review.h"

#include <signal.h>
#include <sys/wait.h>

enum { CALL_TIMEOUT_MS = 120000, MAX_REPLY = 32 << 20, LOG_SHOWN = 700 };

/* Such a file can name a program for kubectl to run. */
static int check_configuration(const struct places *places, struct error *err)
{
    const char *list = getenv("KUBECONFIG");
    cleanup_strv struct strv paths = { 0 };
    if (list && *list)
        strv_split(&paths, list, ':');
    else
        strv_push(&paths, path_join(places->home, ".kube/config"));
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        if (!*path || (*path == '/' && taint_on_way(places, path) == TAINT_NONE))
            continue;
        error_set(err, 0, "kubectl's configuration '%s' is %s", path,
                  *path == '/' ? "where a cell can write" : "not an absolute path");
        return error_hint(err,
                          "keep it outside every workspace, and give KUBECONFIG its full path");
    }
    return 0;
}

static void list_arguments(const struct kubectl *kubectl, const char *const *words,
                           struct strv *argv)
{
    strv_add(argv, "kubectl");
    if (kubectl->context)
        strv_push(argv, xasprintf("--context=%s", kubectl->context));
    if (kubectl->namespace)
        strv_push(argv, xasprintf("--namespace=%s", kubectl->namespace));
    for (; *words; words++)
        strv_add(argv, *words);
}

static struct spawn spawn_of(const struct kubectl *kubectl, const struct strv *argv,
                             const int fds[3])
{
    return (struct spawn){ .path = kubectl->path,
                           .argv = (const char *const *)argv->items,
                           .envp = (const char *const *)kubectl->environment.items,
                           .fds = fds,
                           .fd_count = 3,
                           .own_session = true };
}

/* It is read only at the end, so it holds no more than a pipe does. Returns the end to write to. */
static int open_log(int *log_fd, struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return error_set(err, errno, "cannot make a pipe");
    *log_fd = ends[0];
    return ends[1];
}

/* The last words are the ones that say why. */
static char *read_log(int fd)
{
    cleanup_buf struct buf log = BUF_INIT(MAX_REPLY);
    (void)!fs_read_fd(fd, &log);
    if (log.length > LOG_SHOWN)
        buf_drop(&log, log.length - LOG_SHOWN);
    cleanup_strv struct strv lines = { 0 };
    strv_split(&lines, buf_text(&log), '\n');
    for (size_t i = lines.count; i-- > 0;)
        if (!*lines.items[i])
            strv_remove(&lines, i);
    return strv_join(&lines, "; ");
}

int kubectl_call(const struct kubectl *kubectl, const char *const *words, const json_t *input,
                 json_t **reply, struct error *err)
{
    cleanup_strv struct strv argv = { 0 };
    list_arguments(kubectl, words, &argv);
    if (reply)
        strv_add(&argv, "--output=json");
    cleanup_free char *text = input ? json_dumps(input, JSON_COMPACT) : NULL;
    const struct buf bytes = { .data = (uint8_t *)text, .length = text ? strlen(text) : 0 };
    cleanup_buf struct buf output = BUF_INIT(MAX_REPLY);
    cleanup_fd int log_fd = -1;
    cleanup_fd int stderr_fd = open_log(&log_fd, err);
    const int fds[] = { -1, -1, stderr_fd };
    const struct spawn spawn = spawn_of(kubectl, &argv, fds);
    int status = stderr_fd < 0 ? -1 : spawn_capture(&spawn, &bytes, &output, CALL_TIMEOUT_MS, err);
    if (status > 0) {
        cleanup_free char *log = read_log(log_fd);
        return error_set(err, 0, "kubectl %s: %s", words[0], log);
    }
    if (status == 0 && reply && !(*reply = json_loadb(buf_text(&output), output.length, 0, NULL)))
        return error_set(err, 0, "kubectl %s did not print JSON", words[0]);
    return status;
}

int kubectl_open(struct kubectl *kubectl, const struct places *places, const char *context,
                 const char *namespace, struct error *err)
{
    if (!(kubectl->path = spawn_find(places, "kubectl", err)))
        return error_hint(err, "install kubectl (Debian: kubernetes-client) on PATH, outside every "
                               "folder that a cell can write");
    if (check_configuration(places, err) < 0)
        return -1;
    /* The user's preferences could change what a command does. The first of two variables wins. */
    strv_add(&kubectl->environment, "KUBERC=off");
    spawn_environment(places, &kubectl->environment);
    kubectl->context = context ? xstrdup(context) : NULL;
    cleanup_json json_t *view = NULL;
    if (kubectl_call(kubectl, (const char *[]){ "config", "view", "--minify", NULL }, NULL, &view,
                     err) < 0)
        return error_hint(err,
                          "'kubectl config get-contexts' lists what kubernetes.context can be");
    const json_t *chosen = json_array_get(kube_get(view, "contexts"), 0);
    const char *its_namespace = kube_text(chosen, "context.namespace");
    if (!kubectl->context)
        kubectl->context = xstrdup(kube_text(chosen, "name"));
    kubectl->namespace = xstrdup(namespace        ? namespace
                                 : *its_namespace ? its_namespace
                                                  : "default");
    return 0;
}

void kubectl_free(struct kubectl *kubectl)
{
    free(kubectl->path);
    strv_free(&kubectl->environment);
    free(kubectl->context);
    free(kubectl->namespace);
    *kubectl = (struct kubectl){ 0 };
}

int kubectl_exec(const struct kubectl *kubectl, struct kubectl_exec *exec, const char *pod,
                 const char *program, const char *role, int fd, struct error *err)
{
    cleanup_free char *target = xasprintf("pod/%s", pod);
    const char *const words[] = { "exec", "--stdin", "--quiet", "--container", KUBE_CONTAINER,
                                  target, "--",      program,   role,          NULL };
    cleanup_strv struct strv argv = { 0 };
    list_arguments(kubectl, words, &argv);
    cleanup_fd int stderr_fd = open_log(&exec->log_fd, err);
    const int fds[] = { fd, fd, stderr_fd };
    const struct spawn spawn = spawn_of(kubectl, &argv, fds);
    exec->pid = stderr_fd < 0 ? -1 : spawn_start(&spawn, err);
    return exec->pid < 0 ? -1 : 0;
}

char *kubectl_exec_end(struct kubectl_exec *exec)
{
    if (exec->pid > 0 && kill(-exec->pid, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(exec->pid, NULL, 0));
    char *log = read_log(exec->log_fd);
    close_fd(&exec->log_fd);
    exec->pid = 0;
    return log;
}
