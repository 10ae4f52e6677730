/* The commands of a run's containers. */
#include "pod/keeper.h"

#include "base/fs.h"
#include "base/path.h"
#include "pod/meeting.h"
#include "pod/roles.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>

enum { ATTACH_TRIES = 600, RETRY_MS = 100 };

static const struct sockaddr_un keeper = { .sun_family = AF_UNIX, .sun_path = "\0" POD_PROGRAM };

static void leave(int number)
{
    _exit(number == SIGALRM ? POD_EXIT_FAILED : 0);
}

/* Process 1 gets no signal that it has no handler for. */
static void become_first(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    signal(SIGCHLD, SIG_IGN);
    signal(SIGALRM, leave);
    signal(SIGTERM, leave);
    alarm(POD_START_SECONDS + POD_SILENCE_SECONDS);
}

int keeper_main(char **words, struct error *err)
{
    (void)words;
    become_first();
    cleanup_fd int listen_fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listen_fd < 0 || bind(listen_fd, (const struct sockaddr *)&keeper, sizeof keeper) < 0 ||
        listen(listen_fd, 1) < 0)
        return error_set(err, errno, "cannot wait for riegel");
    cleanup_fd int fd = accept4(listen_fd, NULL, NULL, SOCK_CLOEXEC);
    close_fd(&listen_fd);
    /* From here on the command could send these too. */
    alarm(0);
    signal(SIGALRM, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    char byte;
    return read(fd, &byte, 1) < 0 ? error_set(err, errno, "cannot wait for riegel") : 0;
}

int keeper_attach(struct error *err)
{
    struct ucred peer = { 0 };
    cleanup_fd int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    for (int tries = 1; connect(fd, (const struct sockaddr *)&keeper, sizeof keeper) < 0; tries++)
        if (errno != ECONNREFUSED || tries == ATTACH_TRIES || poll(NULL, 0, RETRY_MS) < 0)
            return error_set(err, errno, "cannot reach the container's first process");
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer }) < 0 ||
        peer.pid != 1)
        return error_set(err, 0, "the container does not have its processes to itself");
    take_fd(&fd);
    return 0;
}

int decoy_main(char **words, struct error *err)
{
    (void)words;
    become_first();
    cleanup_fd int listen_fd = meeting_listen(err);
    if (listen_fd < 0)
        return -1;
    for (int fd; (fd = accept4(listen_fd, NULL, NULL, SOCK_CLOEXEC)) >= 0 || errno == ECONNABORTED;)
        close_fd(&fd);
    return error_set(err, errno, "cannot take a connection");
}

static int copy_program(const char *name, int dir_fd, const char *new_name, struct error *err)
{
    cleanup_free char *path = path_join(POD_IMAGE_DIR, name);
    cleanup_fd int from_fd = open(path, O_RDONLY | O_CLOEXEC);
    cleanup_fd int to_fd = openat(dir_fd, new_name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0755);
    if (from_fd < 0 || to_fd < 0 || fs_copy_fd(from_fd, to_fd) < 0)
        return error_set(err, errno, "cannot copy '%s'", path);
    return 0;
}

/* The node would make them for root, and git trusts no folder of another user's. */
static int make_folder(const char *tree, const char *folder, struct error *err)
{
    cleanup_free char *path = xasprintf("%s%s/", tree, folder);
    for (char *slash = path + strlen(tree); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(path, S_IRWXU) < 0 && errno != EEXIST)
            return error_set(err, errno, "cannot make '%s'", path);
    }
    return 0;
}

int install_main(char **words, struct error *err)
{
    if (!words[0] || !words[1])
        return error_set(err, 0, "there is nowhere to install to");
    cleanup_fd int fd = open(words[0], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (copy_program(POD_PROGRAM, fd, POD_PROGRAM, err) < 0 ||
        copy_program("riegel-guest", fd, "riegel-guest", err) < 0 ||
        copy_program("riegel-static", fd, "riegel", err) < 0)
        return -1;
    if (symlinkat("riegel", fd, "xdg-open") < 0 && errno != EEXIST)
        return error_set(err, errno, "cannot make a link in '%s'", words[0]);
    for (char **folder = words + 2; *folder; folder++)
        if (make_folder(words[1], *folder, err) < 0)
            return -1;
    return 0;
}
