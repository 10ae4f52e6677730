/* Turns a cell's plan into what the agent's Pod is given. */
#include "run/kubernetes_state.h"

#include "base/base64.h"
#include "base/embedded.h"
#include "base/jsonc.h"
#include "base/path.h"
#include "base/text.h"
#include "cell/etc.h"
#include "pod/parcel.h"
#include "record/record.h"
#include "run/guest.h"
#include "run/workspace.h"

#include <fcntl.h>

#define INSIDE_COURIER INSIDE_DIR "/" POD_PROGRAM
#define USER_NAME "agent"
#define RUNTIME_DIR "/run/user/1000" /* KUBE_USER */

enum {
    DEFAULT_SECONDS = 24 * 3600,
    /* Beside the command's own time: for the Pods to start, and the files to go in and out. */
    SPARE_SECONDS = 2 * POD_START_SECONDS + TIER_WIND_UP_SECONDS,
};

/* These of the cell's files are about the host's system, or are the node's to write. */
static const char *const left_behind[] = {
    "/etc/hosts",      "/etc/resolv.conf",     "/etc/ssh",
    "/etc/chromium.d", "/etc/crypto-policies", "/etc/profile.d",
};

/* NULL for a git folder that lies in the workspace, or that there is not. */
static const char *root_of(const struct places *places, enum parcel_root root)
{
    const char *git = places->git_common_dir;
    if (root == PARCEL_GIT)
        return git && !path_within(git, places->workspace) ? git : NULL;
    return root == PARCEL_HOME ? places->home : places->workspace;
}

static bool is_carried(const struct places *places, const char *path, enum parcel_root before)
{
    for (enum parcel_root i = 0; i < before; i++)
        if (root_of(places, i) && path_within(path, root_of(places, i)))
            return true;
    return false;
}

static int add_folder(struct run_kubernetes *state, const char *path, struct error *err)
{
    cleanup_json json_t *text = json_string(path);
    if (!text || strchr(path, ':') || streq(path, "/")) {
        error_set(err, 0, "a Pod cannot mount '%s'", path);
        return error_hint(err, "use a folder whose path is UTF-8 and has no colon");
    }
    strv_add(&state->folders, path);
    return 0;
}

int kubernetes_specify(struct run *run, struct error *err)
{
    struct run_kubernetes *state = run->tier_state;
    struct policy *policy = run->policy;
    /* The run must end before the Job does, or its changes would go with the Pod. */
    if (!policy->limits.time_ms)
        policy->limits.time_ms = (uint64_t)DEFAULT_SECONDS * 1000;
    uint64_t seconds = policy->limits.time_ms / 1000;
    state->spec = (struct kube_spec){
        .image = policy->image,
        .own_image = policy->kubernetes.riegel_image,
        .runtime_class = policy->kubernetes.runtime_class,
        .deadline_seconds =
            seconds < INT32_MAX - SPARE_SECONDS ? seconds + SPARE_SECONDS : INT32_MAX,
        .memory_bytes = policy->limits.memory_bytes,
        .millicpus = policy->limits.millicpus,
        .folders = &state->folders,
        .files = json_object(),
    };
    strv_split(&state->folders, "/tmp /var/tmp " RUNTIME_DIR, ' ');
    for (enum parcel_root i = 0; i < PARCEL_ROOTS; i++)
        if (root_of(&run->places, i) && add_folder(state, root_of(&run->places, i), err) < 0)
            return -1;
    return 0;
}

static void add_file(json_t *files, const char *path, struct cursor content)
{
    cleanup_buf struct buf text = BUF_INIT(CELL_PLAN_MAX_BYTES);
    base64_encode(content, &text);
    json_object_set_new(files, path, json_string(buf_text(&text)));
}

static bool is_setting(const struct run *run, const struct cell_mount *mount)
{
    for (size_t i = 0; i < ARRAY_SIZE(left_behind); i++)
        if (path_within(mount->target, left_behind[i]))
            return false;
    return mount->kind == CELL_FILE && !is_carried(&run->places, mount->target, PARCEL_ROOTS) &&
           (path_within(mount->target, "/etc") || path_within(mount->target, INSIDE_DIR));
}

static void list_files(const struct run *run, json_t *files)
{
    for (size_t i = 0; i < run->plan.mount_count; i++)
        if (is_setting(run, &run->plan.mounts[i]))
            add_file(files, run->plan.mounts[i].target, buf_cursor(&run->plan.mounts[i].content));
    cleanup_free char *users =
        xasprintf(USER_NAME ":x:%d:%d::%s:/bin/sh\nroot:x:0:0::/root:/bin/sh\n", KUBE_USER,
                  KUBE_USER, run->places.home);
    cleanup_free char *groups = xasprintf(USER_NAME ":x:%d:\nroot:x:0:\n", KUBE_USER);
    add_file(files, "/etc/passwd", cursor_of(users, strlen(users)));
    add_file(files, "/etc/group", cursor_of(groups, strlen(groups)));
}

/* A NULL value leaves the variable to the image. */
static void fit_variable(struct run *run, const char *name, const char *value)
{
    POLICY_FOREACH (rule, &run->policy->env.set)
        if (streq(rule->text, name))
            return;
    cell_plan_setenv(&run->plan, name, value);
}

static void fit_command(struct run *run)
{
    cleanup_strv struct strv names = { 0 };
    embedded_words("cell/image-environment.txt", &names);
    for (size_t i = 0; i < names.count; i++)
        if (!policy_passes_env(run->policy, names.items[i]))
            fit_variable(run, names.items[i], NULL);
    fit_variable(run, "PATH", NULL);
    fit_variable(run, "SHELL", NULL);
    fit_variable(run, "HOME", run->places.home);
    fit_variable(run, "PWD", run->places.cwd);
    fit_variable(run, "USER", USER_NAME);
    fit_variable(run, "LOGNAME", USER_NAME);
    fit_variable(run, "XDG_RUNTIME_DIR", RUNTIME_DIR);

    /* The host's agent and the user's shell are not in the image. */
    char **program = &run->plan.argv.items[0];
    bool is_default = run->plan.argv.count == 1 && streq(*program, getenv("SHELL") ?: "");
    if (run->agent || is_default) {
        free(*program);
        *program = xstrdup(run->agent ?: "/bin/sh");
    }
}

/* Hidden files, and what the host has lent to the home, such as toolchains. */
static void list_skipped(const struct run *run, struct strv *words)
{
    const struct hidden_list *hidden = run_hidden_files(run);
    for (size_t i = 0; i < hidden->count; i++)
        strv_add(words, hidden->items[i].path);
    for (size_t i = 0; i < run->plan.mount_count; i++) {
        const struct cell_mount *mount = &run->plan.mounts[i];
        bool is_cover = mount->kind == CELL_BLANK || mount->kind == CELL_LOCKED;
        bool is_lent =
            mount->kind == CELL_BIND && !is_carried(&run->places, mount->target, PARCEL_HOME);
        if ((is_cover || is_lent) && is_carried(&run->places, mount->target, PARCEL_ROOTS))
            strv_add(words, mount->target);
    }
}

int kubernetes_plan(struct run *run, struct error *err)
{
    struct run_kubernetes *state = run->tier_state;
    state->spec.run_id = record_id(run->record);
    etc_add_managed_files(&run->plan);
    list_files(run, state->spec.files);
    fit_command(run);

    cleanup_strv struct strv courier = { 0 };
    strv_add(&courier, INSIDE_COURIER);
    strv_add(&courier, "courier");
    for (enum parcel_root i = 0; i < PARCEL_ROOTS; i++)
        strv_add(&courier, root_of(&run->places, i) ?: "");
    list_skipped(run, &courier);
    cleanup_free char *program = places_own_file(POD_PROGRAM, err);
    if (!program)
        return -1;
    cell_plan_add(&run->plan, CELL_BIND, INSIDE_COURIER, program, 0)->reason = "riegel itself";

    for (size_t i = 0; i < KUBE_LINES; i++) {
        int ends[2];
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
            return error_set(err, errno, "cannot make a socket pair");
        state->near_fds[i] = ends[0];
        state->far_fds[i] = ends[1];
    }
    int fd = fcntl(state->near_fds[KUBE_AGENT], F_DUPFD_CLOEXEC, 0);
    return fd < 0 ? error_set(err, errno, "cannot set up the courier")
                  : run_guest_remote(run, &courier, fd, err);
}
