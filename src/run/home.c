/* The part of a run that plans what every cell has: system, home, environment and git settings. */
#include "run/home.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/taint.h"
#include "base/text.h"
#include "cell/environment.h"
#include "cell/etc.h"
#include "cell/etc_private.h"
#include "cell/git_settings.h"
#include "cell/image.h"
#include "cell/private_home.h"
#include "cell/target.h"
#include "cell/trail.h"
#include "cell/view.h"
#include "record/record.h"

enum { GIT_CONFIG_MAX = 4 << 20 };

struct run_home {
    struct buf git_config;
    struct git_config user_settings;
    struct private_home private;
    struct etc_search etc;
};

void run_git_config(struct run *run, const char *key, const char *value)
{
    git_settings_put(&run->home->git_config, key, value);
}

const char *run_git_user_setting(const struct run *run, const char *key)
{
    return git_config_get(&run->home->user_settings, key);
}

void run_home_note_mount(struct run *run, const char *source, const char *target)
{
    const char *in_home = path_below(target, run->places.home);
    struct stat status = { 0 };
    if (in_home && target_is_own(&run->plan, target) &&
        (lstat(source, &status) < 0 || !S_ISDIR(status.st_mode)))
        private_home_note_mount_point(&run->home->private, in_home);
}

int run_home_seal(struct run *run, struct error *err)
{
    for (size_t i = 0; i < run->plan.mount_count; i++) {
        const struct cell_mount *mount = &run->plan.mounts[i];
        if (mount->kind == CELL_BIND && !path_within(mount->target, run->places.workspace))
            run_home_note_mount(run, mount->source, mount->target);
    }
    const struct buf *config = &run->home->git_config;
    cell_plan_file(&run->plan, "/etc/gitconfig", config->data, config->length, 0);
    /* A git that was built for another prefix looks elsewhere. */
    cell_plan_setenv(&run->plan, "GIT_CONFIG_SYSTEM", "/etc/gitconfig");
    if (run->image)
        etc_add_managed_files(&run->plan);
    if (etc_search_cover(&run->home->etc, &run->plan, err) < 0)
        return -1;
    if (run->image)
        image_plan_finish(run->image, &run->plan);
    return 0;
}

/* The command may be a link out of a system folder, which is too large to search for such. */
static void show_command(struct run *run)
{
    struct error unused;
    cleanup_free char *program = spawn_find(&run->places, run->plan.argv.items[0], &unused);
    if (program)
        view_show_program(&run->plan, &run->places, program);
}

static void fit_to_image(struct run *run)
{
    image_plan_environment(run->image, &run->plan, &run->places, run->policy);
    /* The default command is the user's shell, which the image may lack. */
    const char *users = getenv("SHELL");
    const char *shell = cell_plan_getenv(&run->plan, "SHELL");
    if (run->plan.argv.count == 1 && users && shell && streq(run->plan.argv.items[0], users)) {
        strv_remove(&run->plan.argv, 0);
        strv_add(&run->plan.argv, shell);
    }
}

/* Otherwise a tool would be missing from the cell with no word of why. */
static void warn_of_lost_toolchains(const struct run *run)
{
    const char *search = getenv("PATH");
    cleanup_strv struct strv folders = { 0 };
    strv_split(&folders, search ? search : "", ':');
    for (size_t i = 0; i < folders.count; i++) {
        const char *folder = folders.items[i];
        if (*folder != '/' || trail_is_shown(&run->plan, folder) || access(folder, F_OK) < 0 ||
            taint_on_way(&run->places, folder) != TAINT_GRANT)
            continue;
        cleanup_free char *advice = taint_advice(folder);
        say("warning: '%s' on PATH is left out, because an earlier cell could write it; %s", folder,
            advice);
    }
}

/* It must exist to be held read-only within a writable grant. */
static int make_config_dir(const struct places *places, struct error *err)
{
    cleanup_fd int fd = fs_make_dirs(AT_FDCWD, places->config_dir, 0700);
    return fd < 0 ? error_set(err, errno, "cannot make '%s'", places->config_dir) : 0;
}

static int begin(struct run *run, struct error *err)
{
    (void)err;
    run->home = xcalloc(1, sizeof *run->home);
    run->home->git_config = BUF_INIT(GIT_CONFIG_MAX);
    run->home->private = (struct private_home){ -1, -1 };
    etc_search_start(&run->home->etc);
    return 0;
}

static int prepare(struct run *run, struct error *err)
{
    const struct places *places = &run->places;
    run->home_dir = view_private_home(places);
    if (places_remember_top_level(places, err) < 0 || taint_note_grants(places, err) < 0 ||
        private_home_open(&run->home->private, places, err) < 0)
        return -1;
    run->home_fd = run->home->private.fd;
    for (size_t i = 0; i < places->writable.count; i++)
        if (path_within(places->config_dir, places->writable.items[i]) &&
            make_config_dir(places, err) < 0)
            return -1;

    if (view_build(&run->plan, places, run->policy, run->image, err) < 0)
        return -1;
    if (!run->image) {
        show_command(run);
        warn_of_lost_toolchains(run);
    }
    run->plan.cwd = xstrdup(places->cwd);
    environment_build(&run->plan, places, run->policy);
    if (run->image)
        fit_to_image(run);
    cell_plan_setenv(&run->plan, "RIEGEL_RUN", record_id(run->record));
    etc_add_files(&run->plan, places, run->image);
    git_settings_carry(&run->home->git_config, &run->home->user_settings, &run->plan, places);
    return 0;
}

static void finish(struct run *run)
{
    if (run->home) {
        buf_free(&run->home->git_config);
        git_config_free(&run->home->user_settings);
        etc_search_free(&run->home->etc);
        private_home_close(&run->home->private);
    }
    free(take_ptr(&run->home));
    free(take_ptr(&run->home_dir));
}

const struct run_part home_part = { .begin = begin, .prepare = prepare, .finish = finish };
