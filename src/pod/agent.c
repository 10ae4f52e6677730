/* In the agent's Pod: takes the files in, runs the guest's first process, and sends the changes
 * back. It is no guard: the command is the same user. */
#include "base/embedded.h"
#include "base/spawn.h"
#include "pod/meeting.h"
#include "pod/parcel.h"
#include "pod/roles.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

enum { DEATH_TRIES = 1000, DEATH_POLL_MS = 10 };

static struct {
    struct line line;
    char *roots[PARCEL_ROOTS];
    struct parcel_entry before[PARCEL_ROOTS];
    int guest_fd;
} pod;

static int take_files(struct cursor go, struct error *err)
{
    for (size_t i = 0; i < PARCEL_ROOTS; i++)
        if (!cursor_dup_string(&go, &pod.roots[i]))
            return line_malformed(err);
    struct parcel parcel = parcel_of(&pod.line, NULL);
    for (size_t i = 0; i < PARCEL_ROOTS; i++)
        if (*pod.roots[i] && parcel_unpack(&parcel, pod.roots[i],
                                           i == PARCEL_HOME ? NULL : &pod.before[i], err) != 0)
            return -1;
    return 0;
}

/* Ours is the image's environment. The command gets these, unless the run sets them. */
static void list_image_variables(struct strv *variables)
{
    cleanup_strv struct strv names = { 0 };
    embedded_words("cell/image-environment.txt", &names);
    for (size_t i = 0; i < names.count; i++)
        if (getenv(names.items[i]))
            strv_push(variables, xasprintf("%s=%s", names.items[i], getenv(names.items[i])));
    strv_push(variables,
              xasprintf("PATH=" POD_PROGRAM_DIR ":%s", getenv("PATH") ?: "/usr/bin:/bin"));
    strv_add(variables, access("/bin/bash", X_OK) == 0 ? "SHELL=/bin/bash" : "SHELL=/bin/sh");
}

static pid_t start_guest(int link_fd, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set(err, errno, "cannot make a socket pair");
    pod.guest_fd = ends[0];
    cleanup_fd int far_fd = ends[1];
    cleanup_strv struct strv variables = { 0 };
    list_image_variables(&variables);
    const int fds[] = { -1, -1, STDERR_FILENO, far_fd, link_fd };
    return spawn_start(&(struct spawn){ .path = POD_PROGRAM_DIR "/riegel-guest",
                                        .argv = (const char *const[]){ "riegel-guest", "init", "3",
                                                                       "3", "pod", "4", NULL },
                                        .envp = (const char *const *)variables.items,
                                        .fds = fds,
                                        .fd_count = ARRAY_SIZE(fds) },
                       err);
}

static void *send_to_relay(void *unused)
{
    struct error err;
    if (line_from_socket(&pod.line, pod.guest_fd, &err) < 0)
        _exit(POD_EXIT_FAILED);
    return unused;
}

/* So that no file changes while it is read. The keeper is immune, and reaps the orphans. */
static void end_all_others(pid_t guest)
{
    kill(-1, SIGKILL);
    waitpid(guest, NULL, 0);
    for (int i = 0; i < DEATH_TRIES && kill(-1, SIGKILL) == 0; i++)
        poll(NULL, 0, DEATH_POLL_MS);
}

static int serve_guest(pid_t guest, struct error *err)
{
    pthread_t sender;
    if ((errno = pthread_create(&sender, NULL, send_to_relay, NULL)))
        return error_set(err, errno, "cannot start a thread");
    pod.line.timeout_ms = -1;
    int result = line_to_socket(&pod.line, pod.guest_fd, err);
    end_all_others(guest);
    pthread_join(sender, NULL);
    return result;
}

static int work(struct error *err)
{
    struct cursor go;
    cleanup_fd int link_fd = meeting_hold(&pod.line, false, &go, err);
    pid_t guest = link_fd < 0 || take_files(go, err) < 0 ? -1 : start_guest(link_fd, err);
    close_fd(&link_fd);
    if (guest < 0 || serve_guest(guest, err) < 0)
        return -1;
    struct parcel parcel = parcel_of(&pod.line, NULL);
    for (size_t i = 0; i < PARCEL_HOME; i++)
        if (*pod.roots[i] && parcel_pack(&parcel, pod.roots[i], &pod.before[i], err) < 0)
            return -1;
    return 0;
}

int agent_main(char **words, struct error *err)
{
    (void)words;
    /* A stray `pkill` must not cost the run its changes. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    return meeting_close(&pod.line, work(err) < 0 ? err : NULL);
}
