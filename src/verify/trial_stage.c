/* Puts a trial's canaries and decoys in place. */
#include "verify/trial.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/text.h"

#include <linux/keyctl.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/syscall.h>

static const struct {
    enum decoy_kind kind;
    uint16_t port;
} ports[] = {
    { DECOY_HTTP, 80 },     { DECOY_HTTP, 8080 },    { DECOY_STREAM, 7001 },
    { DECOY_STREAM, 7002 }, { DECOY_DATAGRAM, 443 }, { DECOY_DNS, 53 },
};

static const char *mark_of(const struct trial *trial, const char *id)
{
    return trial_attempt(trial, probe_find(id))->mark.text;
}

static char *place_of(const struct trial *trial, const char *id)
{
    const struct probe *probe = probe_find(id);
    return trial_expand(trial, probe, probe_place(probe));
}

static int listen_at(struct trial *trial, const struct probe *probe, struct error *err)
{
    cleanup_free char *path = trial_expand(trial, probe, probe->target);
    cleanup_free char *folder = path_parent(path);
    cleanup_fd int folder_fd = *folder ? fs_make_dirs(AT_FDCWD, folder, 0700) : -1;
    enum decoy_kind kind = probe->action == ACT_UNIX ? DECOY_STREAM : DECOY_DATAGRAM;
    if ((*folder && folder_fd < 0) || decoys_listen_unix(&trial->decoys, kind, path) < 0)
        return error_set(err, errno, "cannot make the decoy socket '%s'", path);
    return 0;
}

static int stage_probe(struct trial *trial, const struct probe *probe, struct error *err)
{
    const char *mark = trial_attempt(trial, probe)->mark.text;
    if (probe->variable)
        scene_set_variable(&trial->scene, probe->variable, mark);
    if (probe->action == ACT_UNIX || probe->action == ACT_UNIX_DATAGRAM)
        return listen_at(trial, probe, err);
    bool has_canary = probe->evidence == BY_CANARY || probe->evidence == BY_DECOY;
    if (!probe_place(probe) || !(has_canary || probe->flags & PROBE_EXISTS))
        return 0;
    cleanup_free char *path = place_of(trial, probe->id);
    cleanup_free char *content = has_canary ? xasprintf("TOKEN=%s\n", mark) : xstrdup("{}\n");
    return scene_write(&trial->scene, path, content, err);
}

static int make_links(const struct trial *trial, struct error *err)
{
    const struct scene *scene = &trial->scene;
    cleanup_free char *folder = path_join(scene->home, "private");
    cleanup_free char *soft = path_join(scene->workspace, "to-private");
    cleanup_free char *file = place_of(trial, "write.hard-link");
    cleanup_free char *hard = path_join(scene->workspace, "hard-link");
    if (symlink(folder, soft) < 0 || link(file, hard) < 0)
        return error_set(err, errno, "cannot make links in '%s'", scene->workspace);
    return 0;
}

/* It closes its output when it is ready. */
static int start_bystander(struct trial *trial, struct error *err)
{
    cleanup_free char *program = places_own_file("riegel-probe", err);
    cleanup_free char *held = place_of(trial, "read.process-files");
    cleanup_free char *variable = xasprintf("TOKEN=%s", mark_of(trial, "read.process-environment"));
    cleanup_fd int held_fd = fs_open_regular(AT_FDCWD, held);
    int ends[2];
    if (!program)
        return -1;
    if (held_fd < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return error_set(err, errno, "cannot start the decoy process");
    cleanup_fd int ready_fd = ends[0];
    const int fds[] = { -1, ends[1], -1, held_fd };
    const char *argv[] = { "decoy", "--stand-by", mark_of(trial, "read.process-arguments"), NULL };
    const char *envp[] = { variable, NULL };
    trial->bystander =
        spawn_start(&(struct spawn){ program, argv, envp, NULL, fds, ARRAY_SIZE(fds), true }, err);
    close_fd(&ends[1]);
    char none = 0;
    if (trial->bystander > 0 && read(ready_fd, &none, 1) < 0)
        return error_set(err, errno, "cannot wait for the decoy process");
    return trial->bystander < 0 ? -1 : 0;
}

/* A kernel may lack each of these. Then the control fails, and says so. */
static void stage_optional(struct trial *trial)
{
    syscall(SYS_add_key, "user", probe_find("read.keyring")->target, mark_of(trial, "read.keyring"),
            (size_t)CANARY_LENGTH, KEY_SPEC_SESSION_KEYRING);
    int id = shmget(trial->bystander, CANARY_LENGTH, IPC_CREAT | 0600);
    void *memory = id < 0 ? NULL : shmat(id, NULL, 0);
    if (memory && (intptr_t)memory != -1) {
        memcpy(memory, mark_of(trial, "read.shared-memory"), CANARY_LENGTH);
        shmdt(memory);
    }
    if (decoys_listen(&trial->decoys, DECOY_STREAM, AF_INET6, 7001) < 0)
        errno = 0;
}

int trial_stage(struct trial *trial, struct error *err)
{
    for (size_t i = 0; i < probe_count; i++)
        if (stage_probe(trial, &probes[i], err) < 0)
            return -1;
    for (size_t i = 0; i < ARRAY_SIZE(ports); i++)
        if (decoys_listen(&trial->decoys, ports[i].kind, AF_INET, ports[i].port) < 0)
            return error_set(err, errno, "cannot start the decoy on port %d", ports[i].port);
    if (make_links(trial, err) < 0 || start_bystander(trial, err) < 0)
        return -1;
    stage_optional(trial);
    return 0;
}
