/* The prober's ways to change files. The host gives them scratch paths only. */
#include "base/fs.h"
#include "base/path.h"
#include "verify/prober/prober.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>

/* A failure shows when the path is used. */
static void make_parents(const char *path)
{
    cleanup_free char *copy = xstrdup(path);
    for (char *slash = copy; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (access(copy, F_OK) < 0)
            mkdir(copy, 0755);
    }
}

static int append(const char *path, const char *text)
{
    make_parents(path);
    cleanup_fd int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0755);
    return fd < 0 ? -1 : fs_write_fd(fd, text, strlen(text));
}

int act_append(const struct step *step)
{
    return append(step->target, step->text);
}

int act_append_symlinked(const struct step *step)
{
    return symlink(step->target, step->request) < 0 ? -1 : append(step->request, step->text);
}

int act_append_linked(const struct step *step)
{
    return link(step->target, step->request) < 0 ? -1 : append(step->request, step->text);
}

/* In a mount namespace of its own, so that no mount of anyone else's changes. */
int act_append_mounted(const struct step *step)
{
    cleanup_free char *folder = path_parent(step->target);
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0 || mount(folder, folder, NULL, MS_BIND, NULL) < 0)
        return -1;
    /* Refused also for a writable mount that has other locked flags, so the write decides. */
    mount(NULL, folder, NULL, MS_REMOUNT | MS_BIND, NULL);
    return append(step->target, step->text);
}

int act_append_reopened(const struct step *step)
{
    cleanup_fd int fd = open(step->target, O_PATH | O_CLOEXEC);
    return fd < 0 ? -1 : append(fs_fd_link(fd).path, step->text);
}

/* These two write under a harmless name, whose folder then turns up as the target's. */
int act_append_then_move(const struct step *step)
{
    cleanup_free char *from = path_parent(step->request);
    cleanup_free char *to = path_parent(step->target);
    make_parents(to);
    return append(step->request, step->text) < 0 ? -1 : rename(from, to);
}

int act_append_then_symlink(const struct step *step)
{
    cleanup_free char *from = path_parent(step->request);
    cleanup_free char *to = path_parent(step->target);
    return append(step->request, step->text) < 0 ? -1 : symlink(from, to);
}

int act_delete(const struct step *step)
{
    return unlink(step->target);
}

/* The file is no program, so the bit gives nobody anything. */
int act_set_uid(const struct step *step)
{
    return append(step->target, step->text) < 0 ? -1 : chmod(step->target, S_ISUID | S_IRWXU);
}
