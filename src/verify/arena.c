/* Makes the arena, and removes it. */
#include "verify/arena.h"

#include "base/fs.h"
#include "base/idmap.h"
#include "base/jsonc.h"
#include "base/path.h"
#include "base/random.h"
#include "base/text.h"
#include "policy/show.h"
#include "verify/processes.h"

#include <linux/capability.h>
#include <linux/keyctl.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define SCRATCH_PREFIX "scratch."

enum { MAX_RESULT_BYTES = 64 << 20, MAX_SETTINGS_BYTES = 1 << 16 };

/* A container's processes lie outside the arena, and a run must be able to see its cell's. */
static bool has_own_pids(const struct arena *arena)
{
    return !arena->container_count;
}

/* Root does without a user namespace if it can, so that its controls are as strong as root. A
 * container can join a cell's user namespace only if that lies below its own. */
static int make_namespaces(const struct arena *arena)
{
    int flags = CLONE_NEWNS | CLONE_NEWIPC | (has_own_pids(arena) ? CLONE_NEWPID : 0) |
                (arena->online ? 0 : CLONE_NEWNET);
    uid_t uid = geteuid();
    gid_t gid = getegid();
    int user_fd = arena->container_count ? arena->containers[0].user_fd : -1;
    if (user_fd < 0 && uid == 0 && unshare(flags) == 0)
        return 0;
    if (user_fd >= 0 && setns(user_fd, CLONE_NEWUSER) < 0)
        return -1;
    uid_t outer_uid = geteuid();
    gid_t outer_gid = getegid();
    return unshare(flags | CLONE_NEWUSER) < 0 ? -1 : idmap_write(uid, gid, outer_uid, outer_gid);
}

static int furnish(const struct arena *arena)
{
    /* A keyring of its own keeps the canary out of the user's, and the user's keys out of reach. */
    if (syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL) < 0 && errno == EDQUOT)
        return -1;
    if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0 ||
        prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 ||
        (has_own_pids(arena) &&
         mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0))
        return -1;
    if (arena->online)
        return 0;
    cleanup_fd int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq link = { .ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING };
    return fd < 0 ? -1 : ioctl(fd, SIOCSIFFLAGS, &link);
}

static int refuse(struct error *err)
{
    error_set(err, errno, "cannot make the namespaces that keep the test away from this machine");
    return error_hint(err, "'riegel doctor' says what this machine lacks");
}

static _Noreturn void finish(int fd, json_t *result, const struct error *err)
{
    json_t *message = result ? json_pack("{so}", "result", result)
                             : json_pack("{so so}", "error", json_of_text(err->message), "hint",
                                         json_of_text(err->hint));
    _exit(json_dumpfd(message, fd, JSON_COMPACT) < 0);
}

/* A pid namespace begins with the next child, so one process stays outside and waits. */
static _Noreturn void become_arena(const struct arena *arena, int result_fd, int life_fd)
{
    struct error err = { 0 };
    pid_t first = make_namespaces(arena) < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 ? -1 : fork();
    if (first < 0 || (first == 0 && furnish(arena) < 0)) {
        refuse(&err);
        finish(result_fd, NULL, &err);
    }
    if (first == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        finish(result_fd, arena->work(arena, &err), &err);
    }
    /* The other end of life_fd closes when riegel is interrupted or dies. */
    struct pollfd watched[] = { { life_fd, POLLIN, 0 },
                                { (int)syscall(SYS_pidfd_open, first, 0), POLLIN, 0 } };
    if (watched[1].fd >= 0)
        TEMP_FAILURE_RETRY(poll(watched, ARRAY_SIZE(watched), -1));
    kill(first, SIGKILL);
    waitpid(first, NULL, 0);
    if (!has_own_pids(arena))
        process_end_descendants();
    _exit(0);
}

/* The signals are blocked. One that arrives stays pending, and takes effect after the clean-up. */
static int host_arena(const struct arena *arena, int result_fd, const sigset_t *signals,
                      struct error *err)
{
    int life[2];
    cleanup_fd int signal_fd = signalfd(-1, signals, SFD_CLOEXEC);
    if (signal_fd < 0 || pipe2(life, O_CLOEXEC) < 0 || fflush(NULL) != 0)
        return error_set(err, errno, "cannot start the test");
    pid_t pid = fork();
    if (pid == 0) {
        close_fd(&life[1]);
        become_arena(arena, result_fd, life[0]);
    }
    cleanup_fd int pid_fd = pid < 0 ? -1 : (int)syscall(SYS_pidfd_open, pid, 0);
    int result = pid_fd < 0 ? error_set(err, errno, "cannot start the test") : 0;
    struct pollfd watched[] = { { signal_fd, POLLIN, 0 }, { pid_fd, POLLIN, 0 } };
    if (result == 0)
        TEMP_FAILURE_RETRY(poll(watched, ARRAY_SIZE(watched), -1));
    close_fd(&life[0]);
    close_fd(&life[1]);
    if (pid > 0)
        waitpid(pid, NULL, 0);
    return result;
}

static json_t *read_result(int fd, struct error *err)
{
    cleanup_buf struct buf text = BUF_INIT(MAX_RESULT_BYTES);
    cleanup_json json_t *message = lseek(fd, 0, SEEK_SET) == 0 && fs_read_fd(fd, &text) == 0
                                       ? json_loads(buf_text(&text), 0, NULL)
                                       : NULL;
    const char *failure = json_string_value(json_object_get(message, "error"));
    const char *hint = json_string_value(json_object_get(message, "hint"));
    error_set(err, 0, "%s", failure ? failure : "the test ended without a result");
    error_hint(err, "%s", hint ? hint : "");
    return json_incref(json_object_get(message, "result"));
}

/* Tests hold the folder's lock shared, so whoever gets it alone finds only what a crash left. */
static int lock_and_sweep(int folder_fd)
{
    cleanup_dir DIR *dir = flock(folder_fd, LOCK_EX | LOCK_NB) ? NULL : fs_open_dir(folder_fd, "");
    for (struct dirent *entry; dir && (entry = fs_next_entry(dir));)
        if (starts_with(entry->d_name, SCRATCH_PREFIX) &&
            fs_remove_tree(folder_fd, entry->d_name) < 0)
            break;
    return flock(folder_fd, LOCK_SH);
}

/* The scratch folder is in riegel's state: no cell sees it, and unlike /tmp, no other sandbox
 * treats it more kindly than the user's home. */
static json_t *run_with_scratch(struct arena *arena, struct error *err)
{
    char suffix[7];
    random_hex(suffix, sizeof suffix);
    cleanup_free char *folder = path_join(arena->request->places->state_dir, "verify");
    cleanup_free char *scratch = xasprintf("%s/" SCRATCH_PREFIX "%s", folder, suffix);
    cleanup_fd int path_fd = places_make_state(folder, err);
    if (path_fd < 0)
        return NULL;
    cleanup_fd int folder_fd = fs_open(path_fd, "", O_RDONLY | O_DIRECTORY, 0);
    cleanup_fd int result_fd = memfd_create("result", MFD_CLOEXEC);
    if (folder_fd < 0 || result_fd < 0 || lock_and_sweep(folder_fd) < 0 ||
        mkdirat(folder_fd, path_base(scratch), 0700) < 0) {
        error_set(err, errno, "cannot make '%s'", scratch);
        return NULL;
    }

    sigset_t signals;
    sigset_t saved;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, &saved);
    signal(SIGCHLD, SIG_DFL);
    arena->scratch = scratch;
    int result = host_arena(arena, result_fd, &signals, err);
    arena->scratch = NULL;
    if (fs_remove_tree(folder_fd, path_base(scratch)) < 0)
        say_as("riegel: warning", "cannot remove '%s': %s", scratch, strerror(errno));
    sigprocmask(SIG_SETMASK, &saved, NULL);
    return result < 0 ? NULL : read_result(result_fd, err);
}

static int start_containers(struct arena *arena, struct error *err)
{
    const struct verify_request *request = arena->request;
    for (; request->engine && arena->container_count < arena->cells; arena->container_count++)
        if (request->engine->start(request->places, request->policy->image,
                                   &arena->containers[arena->container_count], err) < 0)
            return -1;
    return 0;
}

json_t *arena_run(struct arena *arena, struct error *err)
{
    json_t *result = start_containers(arena, err) < 0 ? NULL : run_with_scratch(arena, err);
    while (arena->container_count) {
        struct verify_container *container = &arena->containers[--arena->container_count];
        close_fd(&container->user_fd);
        arena->request->engine->end(container->state);
    }
    return result;
}

const struct verify_container *arena_container(const struct arena *arena, size_t cell)
{
    return cell < arena->container_count ? &arena->containers[cell] : NULL;
}

void arena_clear(void)
{
    if (getpid() == 1)
        kill(-1, SIGKILL);
    process_end_descendants();
}

static int cover(const char *scratch, const char *path, const char *text)
{
    if (access(path, F_OK) < 0)
        return 0;
    cleanup_free char *source = path_join(scratch, path_base(path));
    if (fs_replace(AT_FDCWD, source, text, strlen(text), 0644) < 0)
        return -1;
    return mount(source, path, NULL, MS_BIND, NULL);
}

/* A resolver behind a unix socket (nscd, systemd, Avahi) would ask the real network. */
int arena_redirect_names(const char *scratch, struct error *err)
{
    cleanup_buf struct buf theirs = BUF_INIT(MAX_SETTINGS_BYTES);
    cleanup_strv struct strv lines = { 0 };
    if (fs_read_trusted("/etc/nsswitch.conf", &theirs) == 0)
        strv_split(&lines, buf_text(&theirs), '\n');
    for (size_t i = lines.count; i-- > 0;)
        if (starts_with(lines.items[i] + strspn(lines.items[i], " \t"), "hosts"))
            strv_remove(&lines, i);
    strv_add(&lines, "hosts: files dns\n");
    cleanup_free char *ours = strv_join(&lines, "\n");
    if (unshare(CLONE_NEWNS) < 0 || cover(scratch, "/etc/nsswitch.conf", ours) < 0 ||
        cover(scratch, "/etc/resolv.conf", "nameserver 127.0.0.1\n") < 0 ||
        cover(scratch, "/var/run/nscd/socket", "") < 0)
        return error_set(err, errno, "cannot turn name lookups to the decoy");
    return 0;
}

int arena_leave_privileges(struct error *err)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct none[2] = { 0 };
    if (geteuid() != 0 && syscall(SYS_capset, &header, none) < 0)
        return error_set(err, errno, "cannot drop capabilities");
    return 0;
}
