/* Drives podman or docker, through their command lines. */
#include "tier/engine.h"

#include "base/fs.h"
#include "base/jsonc.h"
#include "base/spawn.h"
#include "base/text.h"

#include <ctype.h>
#include <limits.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define DIGEST_PREFIX "sha256:"

enum { OUTPUT_MAX = 4 << 20, COMPLAINT_MAX = 600 };

static const char *const engines[] = { "podman", "docker" };

/* Neither the image nor the engine's settings decide any of these. The engine's seccomp and
 * AppArmor profiles forbid the mounts that build a cell; the cell's own filter takes their place.
 */
static const char *const common_flags[] = {
    "--rm",
    "--pull=never",
    "--network=none",
    "--cap-drop=all",
    "--security-opt=no-new-privileges",
    "--security-opt=seccomp=unconfined",
    "--security-opt=apparmor=unconfined",
    "--security-opt=label=disable",
    "--read-only",
    "--userns=host",
    "--uts=host",
    "--ipc=none",
    "--init=false",
    "--no-healthcheck",
    "--log-driver=none",
    "--pids-limit=-1",
    "--stop-signal=KILL",
    "--sig-proxy=false",
    "--workdir=/",
    "--env=GLIBC_TUNABLES=", /* even a static program parses this one */
    NULL,
};

static const char *const podman_flags[] = {
    "--pid=private",         "--read-only-tmpfs=false",
    "--image-volume=ignore", "--unsetenv-all",
    "--http-proxy=false",    "--systemd=false",
    "--passwd=false",        "--no-hosts",
    "--ulimit=host",         NULL,
};

bool engine_is_reference(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) ||
           (length && text[length] && strchr("._-:/@", text[length])))
        length++;
    return length > 0 && length <= ENGINE_REFERENCE_MAX && !text[length];
}

static int job_start(struct engine_job *job, const struct places *places, const char *engine,
                     const char *const *argv, struct error *err)
{
    *job = (struct engine_job){ engine, -1, memfd_create("output", MFD_CLOEXEC),
                                memfd_create("errors", MFD_CLOEXEC) };
    if (engine_check_settings(engine, places, err) < 0)
        return -1;
    cleanup_strv struct strv environment = { 0 };
    spawn_environment(places, &environment);
    pid_t pid = job->output_fd < 0 || job->errors_fd < 0 ? -1 : fork();
    if (pid == 0) {
        const int fds[] = { -1, job->output_fd, job->errors_fd };
        if (setsid() >= 0 && chdir("/") == 0 && spawn_prepare_child(fds, ARRAY_SIZE(fds)) == 0)
            execve(argv[0], (char *const *)argv, environment.items);
        say("%s", strerror(errno));
        _exit(1);
    }
    if (pid < 0 || (job->pid_fd = (int)syscall(SYS_pidfd_open, pid, 0)) < 0)
        return error_set(err, errno, "cannot start '%s'", argv[0]);
    return 0;
}

void engine_job_close(struct engine_job *job)
{
    if (job->pid_fd >= 0)
        waitid(P_PIDFD, (id_t)job->pid_fd, &(siginfo_t){ 0 }, WEXITED | WNOHANG);
    close_fd(&job->pid_fd);
    close_fd(&job->output_fd);
    close_fd(&job->errors_fd);
}

static void read_back(int fd, struct buf *text)
{
    if (lseek(fd, 0, SEEK_SET) < 0 || fs_read_fd(fd, text) < 0)
        buf_reset(text);
}

/* Warnings come first, and docker ends with a pointer to its help. */
static int complain(const struct engine_job *job, struct error *err)
{
    cleanup_buf struct buf text = BUF_INIT(OUTPUT_MAX);
    read_back(job->errors_fd, &text);
    cleanup_strv struct strv lines = { 0 };
    strv_split(&lines, buf_text(&text), '\n');
    const char *last = "it gave no reason";
    for (size_t i = 0; i < lines.count; i++)
        if (*lines.items[i] && !strstr(lines.items[i], " --help'"))
            last = lines.items[i];
    error_set(err, 0, "%s failed: %.*s", job->engine, COMPLAINT_MAX, last);
    return error_hint(err, "'%s info' shows whether it works at all", job->engine);
}

/* Returns 1 if fd is readable, or 0 if the job has ended. */
static int await_either(const struct engine_job *job, int fd, struct error *err)
{
    struct pollfd waits[] = { { fd, POLLIN, 0 }, { job->pid_fd, POLLIN, 0 } };
    int ready = (int)TEMP_FAILURE_RETRY(poll(waits, ARRAY_SIZE(waits), ENGINE_TIMEOUT_MS));
    if (ready > 0)
        return waits[0].revents != 0;
    error_set(err, ready < 0 ? errno : ETIMEDOUT, "%s did not answer within %d seconds",
              job->engine, ENGINE_TIMEOUT_MS / 1000);
    return error_hint(err, "'%s info' shows whether it works at all", job->engine);
}

int engine_await(const struct engine_job *job, int fd, struct error *err)
{
    int readable = await_either(job, fd, err);
    return readable > 0 ? 0 : readable < 0 ? -1 : complain(job, err);
}

static int ask(const struct places *places, const char *engine, const char *const *argv,
               struct buf *answer, struct error *err)
{
    cleanup(engine_job_close) struct engine_job job;
    if (job_start(&job, places, engine, argv, err) < 0 || await_either(&job, -1, err) < 0)
        return -1;
    siginfo_t end = { 0 };
    if (waitid(P_PIDFD, (id_t)job.pid_fd, &end, WEXITED) < 0 || end.si_code != CLD_EXITED ||
        end.si_status != 0)
        return complain(&job, err);
    read_back(job.output_fd, answer);
    return 0;
}

static bool take_digest(char digest[ENGINE_DIGEST_SIZE], const char *text)
{
    const size_t digits = ENGINE_DIGEST_SIZE - sizeof DIGEST_PREFIX;
    if (text && starts_with(text, DIGEST_PREFIX))
        text += strlen(DIGEST_PREFIX);
    if (!text || strlen(text) != digits || strspn(text, "0123456789abcdef") != digits)
        return false;
    cleanup_free char *whole = xasprintf(DIGEST_PREFIX "%s", text);
    return text_copy(digest, ENGINE_DIGEST_SIZE, whole);
}

bool engine_parse_image(struct engine_image *image, struct cursor text)
{
    cleanup_json json_t *list = json_loadb((const char *)text.at, text.left, 0, NULL);
    const json_t *found = json_array_get(list, 0);
    if (!take_digest(image->id, json_string_value(json_object_get(found, "Id"))))
        return false;
    const char *pulled =
        json_string_value(json_array_get(json_object_get(found, "RepoDigests"), 0));
    const char *at = pulled ? strrchr(pulled, '@') : NULL;
    take_digest(image->manifest, at ? at + 1 : NULL);
    const json_t *variables = json_object_get(json_object_get(found, "Config"), "Env");
    for (size_t i = 0; i < json_array_size(variables); i++) {
        const char *entry = json_string_value(json_array_get(variables, i));
        if (entry && strchr(entry, '=') && strlen(entry) < PATH_MAX)
            strv_add(&image->env, entry);
    }
    return true;
}

static int inspect(struct engine_image *image, const struct places *places, const char *reference,
                   struct error *err)
{
    const char *argv[] = { image->engine_path, "image", "inspect", reference, NULL };
    cleanup_buf struct buf answer = BUF_INIT(OUTPUT_MAX);
    if (ask(places, image->engine, argv, &answer, err) == 0)
        return engine_parse_image(image, buf_cursor(&answer))
                   ? 0
                   : error_set(err, 0, "cannot read what %s says of '%s', or it is over %d MiB",
                               image->engine, reference, OUTPUT_MAX >> 20);
    if (!strstr(err->message, "image not known") && !strcasestr(err->message, "no such image"))
        return -1;
    error_set(err, 0, "%s does not have the image '%s', and riegel never pulls one", image->engine,
              reference);
    return error_hint(err, "fetch it first: %s pull %s", image->engine, reference);
}

static int lack_engine(struct error *err)
{
    error_set(err, 0, "an image needs podman or docker, and neither is installed");
    return error_hint(err, "on Debian or Ubuntu: sudo apt install podman uidmap");
}

int engine_find_image(struct engine_image *image, const struct places *places,
                      const char *reference, struct error *err)
{
    if (!engine_is_reference(reference)) {
        error_set(err, 0, "'%.100s' is not the name of an image", reference);
        return error_hint(err, "write it as NAME, NAME:TAG or NAME@sha256:DIGEST");
    }
    struct error later;
    struct error *report = err; /* the first engine's failure is the one to tell */
    for (size_t i = 0; i < ARRAY_SIZE(engines); i++) {
        free(image->engine_path);
        image->engine = engines[i];
        image->engine_path = spawn_find(places, engines[i], &later);
        if (!image->engine_path)
            continue;
        if (inspect(image, places, reference, report) == 0)
            return 0;
        report = &later;
    }
    return report == err ? lack_engine(err) : -1;
}

void engine_image_free(struct engine_image *image)
{
    free(take_ptr(&image->engine_path));
    strv_free(&image->env);
}

char *engine_check(const struct places *places, struct error *err)
{
    /* Each of these fails unless containers can be managed. */
    static const char *const questions[][2] = { { "info", "--format={{.Version.Version}}" },
                                                { "version", "--format={{.Server.Version}}" } };
    struct error later;
    struct error *report = err;
    for (size_t i = 0; i < ARRAY_SIZE(engines); i++) {
        cleanup_free char *path = spawn_find(places, engines[i], &later);
        const char *argv[] = { path, questions[i][0], questions[i][1], NULL };
        cleanup_buf struct buf answer = BUF_INIT(COMPLAINT_MAX);
        if (!path)
            continue;
        if (ask(places, engines[i], argv, &answer, report) == 0)
            return xasprintf("%s %.*s", engines[i], (int)strcspn(buf_text(&answer), "\n"),
                             buf_text(&answer));
        report = &later;
    }
    if (report == err)
        lack_engine(err);
    return NULL;
}

/* Returns whether the engine's root is the user. */
static int is_rootless(const struct places *places, const struct engine_image *image,
                       struct error *err)
{
    if (geteuid() == 0 || streq(image->engine, "podman"))
        return geteuid() != 0;
    const char *argv[] = { image->engine_path, "info", "--format={{.SecurityOptions}}", NULL };
    cleanup_buf struct buf answer = BUF_INIT(OUTPUT_MAX);
    if (ask(places, image->engine, argv, &answer, err) < 0)
        return -1;
    return strstr(buf_text(&answer), "name=rootless") != NULL;
}

/* With a group named, the engine adds none from the image's /etc/group. */
static void add_user(struct strv *argv, bool rootless)
{
    strv_push(argv, xasprintf("--user=%u:%u", rootless ? 0 : geteuid(), rootless ? 0 : getegid()));
    cleanup_free gid_t *groups = xcalloc(NGROUPS_MAX, sizeof *groups);
    int count = rootless ? 0 : getgroups(NGROUPS_MAX, groups);
    for (int i = 0; i < count; i++)
        strv_push(argv, xasprintf("--group-add=%u", groups[i]));
}

/* The value is a line of CSV. */
static void add_mount(struct strv *argv, const char *source, const char *target)
{
    cleanup_strv struct strv parts = { 0 };
    strv_split(&parts, source, '"');
    cleanup_free char *quoted = strv_join(&parts, "\"\"");
    strv_push(argv, xasprintf("--mount=type=bind,\"source=%s\",target=%s,ro=true", quoted, target));
}

static void add_flags(struct strv *argv, const char *const *flags)
{
    while (*flags)
        strv_add(argv, *flags++);
}

int engine_start(struct engine_job *job, const struct places *places,
                 const struct engine_image *image, const char *token, const char *entry_path,
                 const char *socket_path, struct error *err)
{
    *job = (struct engine_job){ image->engine, -1, -1, -1 };
    int rootless = is_rootless(places, image, err);
    if (rootless < 0)
        return -1;
    /* At the top and by names that the image cannot know, so none of its symlinks is on the way. */
    cleanup_free char *entry = xasprintf("/.riegel-%s", token);
    cleanup_free char *socket = xasprintf("%s.socket", entry);
    cleanup_strv struct strv argv = { 0 };
    add_flags(&argv, (const char *[]){ image->engine_path, "run", NULL });
    add_flags(&argv, common_flags);
    if (streq(image->engine, "podman"))
        add_flags(&argv, podman_flags);
    add_user(&argv, rootless);
    add_mount(&argv, entry_path, entry);
    add_mount(&argv, socket_path, socket);
    strv_push(&argv, xasprintf("--name=riegel-%s", token));
    add_flags(&argv, (const char *[]){ "--entrypoint", entry, image->id, socket, NULL });
    return job_start(job, places, image->engine, (const char *const *)argv.items, err);
}
