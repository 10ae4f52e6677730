/* Decides which of the host's files a cell sees, apart from the workspace. */
#include "cell/view.h"

#include "base/fs.h"
#include "base/inside.h"
#include "base/path.h"
#include "base/text.h"
#include "cell/etc_private.h"
#include "cell/image.h"
#include "cell/toolchains.h"
#include "cell/trail.h"
#include "policy/policy.h"

/* With an image, nothing of the host's in the first is shown unless it is granted. */
static const char *const system_folders[] = { "/usr",   "/etc",   "/bin",    "/sbin", "/lib",
                                              "/lib32", "/lib64", "/libx32", NULL };
static const char *const package_stores[] = { "/nix/store", "/gnu/store", NULL };

char *view_private_home(const struct places *places)
{
    return path_join(places->repository_state, "home");
}

static void add_folders(struct cell_plan *plan, const char *const *folders)
{
    for (; *folders; folders++) {
        cleanup_trail struct trail trail = { 0 };
        if (trail_follow(&trail, *folders) < 0)
            continue;
        trail_plan_links(&trail, plan);
        if (!trail_is_shown(plan, trail.real))
            cell_plan_add(plan, CELL_BIND, trail.real, trail.real, 0)->reason = "system folder";
    }
}

static void add_system(struct cell_plan *plan)
{
    add_folders(plan, system_folders);
    add_folders(plan, (const char *[]){ "/opt", NULL });
    add_folders(plan, package_stores);
}

/* A toolchain in the host's system folders needs the rest of them, so it is passed over as if they
 * were shown. Any other is shown where the image has nothing. */
static void add_toolchains_beside(struct cell_plan *plan, const struct places *places,
                                  const struct image *image)
{
    size_t first = plan->mount_count;
    for (const char *const *folder = system_folders; *folder; folder++)
        cell_plan_add(plan, CELL_BIND, *folder, *folder, 0);
    size_t after_pretence = plan->mount_count;
    add_folders(plan, package_stores);
    toolchains_show(plan, places);
    for (size_t i = plan->mount_count; i-- > first;) {
        const struct cell_mount *mount = &plan->mounts[i];
        if (i < after_pretence || (mount->kind != CELL_BLANK && image_has(image, mount->target) &&
                                   !path_within(mount->target, places->home)))
            cell_plan_remove(plan, i);
    }
}

static void add_own_folders(struct cell_plan *plan, const struct places *places)
{
    static const char *const temporary[] = { "/tmp", "/var/tmp", "/dev/shm" };
    for (size_t i = 0; i < ARRAY_SIZE(temporary); i++)
        cell_plan_add(plan, CELL_TMPFS, temporary[i], "1777", CELL_WRITABLE)->reason =
            "the cell's own temporary folder";
    cleanup_free char *runtime = xasprintf("/run/user/%u", getuid());
    cell_plan_add(plan, CELL_TMPFS, runtime, "700", CELL_WRITABLE)->reason =
        "the cell's own runtime folder";
    cell_plan_add(plan, CELL_SYMLINK, "/var/run", "../run", 0);

    cleanup_free char *home = view_private_home(places);
    cell_plan_add(plan, CELL_BIND, places->home, home, CELL_WRITABLE | CELL_OWN)->reason =
        "private home";
}

/* So that the home and the current folder keep the spelling that the user knows them by. */
static void add_spelling(struct cell_plan *plan, const char *variable, const char *real)
{
    const char *spelling = getenv(variable);
    cleanup_trail struct trail trail = { 0 };
    if (spelling && *spelling == '/' && trail_follow(&trail, spelling) == 0 &&
        streq(trail.real, real))
        trail_plan_links(&trail, plan);
}

int view_check_grant(const struct places *places, const char *path, struct trail *trail,
                     struct error *err)
{
    if (trail_follow(trail, path) < 0)
        return error_set(err, errno, "cannot grant '%s'", path);
    const char *link = trail_tainted_link(trail, places);
    if (link) {
        error_set(err, 0, "cannot grant '%s': a cell could have made the symlink '%s'", path, link);
        return error_hint(err, "if you mean '%s', name that", trail->real);
    }
    const char *real = trail->real;
    if (path_within(INSIDE_DIR, real) || path_within(real, INSIDE_DIR) ||
        path_within(real, "/proc") || path_within(real, "/sys") ||
        (path_within(real, "/dev") && !path_within(real, "/dev/shm"))) {
        error_set(err, 0, "cannot grant '%s': the cell needs its own", path);
        return error_hint(err, "name a folder outside /proc, /sys and /dev, and below / or /run");
    }
    if (path_within(real, places->state_dir)) {
        error_set(err, 0, "cannot grant '%s': riegel's state is never visible in a cell", path);
        return error_hint(err, "copy what the cell needs to another folder");
    }
    return 0;
}

static bool is_in_workspace(const struct places *places, const char *path)
{
    return path_within(path, places->workspace) ||
           (places->git_common_dir && path_within(path, places->git_common_dir));
}

static int add_grants(struct cell_plan *plan, const struct places *places,
                      const struct policy *policy, bool writable, struct error *err)
{
    const struct policy_list *grants = writable ? &policy->files.write : &policy->files.read;
    POLICY_FOREACH (rule, grants) {
        cleanup_trail struct trail trail = { 0 };
        if (view_check_grant(places, rule->text, &trail, err) < 0)
            return -1;
        trail_plan_links(&trail, plan);
        /* A mount of its own would take a part of the workspace from the broker. */
        if (is_in_workspace(places, trail.real))
            continue;
        if (writable && (path_within(trail.real, places->config_dir) ||
                         path_within(trail.real, "/etc") || streq(trail.real, "/usr"))) {
            error_set(err, 0, "cannot let the cell write '%s'", rule->text);
            return error_hint(err, "the system's and riegel's settings are always read-only");
        }
        const struct cell_mount *holder = cell_plan_covering(plan, trail.real);
        if (streq(trail.real, "/etc") && holder && holder->kind == CELL_IMAGE) {
            error_set(err, 0, "cannot grant '%s': the cell has the image's", rule->text);
            return error_hint(err, "name a file or folder below it");
        }
        bool is_writable = holder && (holder->flags & CELL_WRITABLE);
        if (!trail_is_shown(plan, trail.real) || (writable && !is_writable))
            cell_plan_add(plan, CELL_BIND, trail.real, trail.real, writable ? CELL_WRITABLE : 0)
                ->reason = writable ? "files.write" : "files.read";
    }
    return 0;
}

/* A mount point cannot be renamed. So within a writable grant, each folder above a guarded path
 * becomes one: otherwise the cell could move it aside and build its own. Returns whether it did. */
static bool pin_parents(struct cell_plan *plan, const char *path)
{
    const struct cell_mount *holder = cell_plan_covering(plan, path);
    if (!trail_is_shown(plan, path) || !(holder->flags & CELL_WRITABLE))
        return false;
    size_t granted = strlen(holder->target);
    cleanup_free char *folder = path_parent(path);
    for (; strlen(folder) > granted; *strrchr(folder, '/') = '\0')
        cell_plan_add(plan, CELL_BIND, folder, folder, CELL_WRITABLE)->reason = "files.write";
    return true;
}

static void keep_read_only(struct cell_plan *plan, const struct places *places, const char *path)
{
    if (!is_in_workspace(places, path) && pin_parents(plan, path))
        cell_plan_add(plan, CELL_BIND, path, path, 0)->reason = "riegel itself";
}

static int guard_riegel(struct cell_plan *plan, const struct places *places,
                        const struct policy *policy, const struct image *image, struct error *err)
{
    cleanup_free char *program = realpath("/proc/self/exe", NULL);
    cleanup_free char *part = places_own_file("riegel-cell", err);
    if (!program || !part)
        return part ? error_set(err, errno, "cannot find riegel's own program") : -1;
    /* An image may have any C library, or none. */
    cleanup_free char *inside = image ? places_own_file("riegel-static", err) : xstrdup(program);
    if (!inside)
        return -1;
    cell_plan_add(plan, CELL_BIND, INSIDE_PROGRAM, inside, 0)->reason = "riegel itself";

    cleanup_free char *parts = path_parent(part);
    keep_read_only(plan, places, program);
    keep_read_only(plan, places, parts);
    keep_read_only(plan, places, places->config_dir);
    for (size_t i = 0; i < policy->source_files.count; i++)
        keep_read_only(plan, places, policy->source_files.items[i]);
    pin_parents(plan, places->workspace);
    if (places->git_common_dir && !path_within(places->git_common_dir, places->workspace))
        pin_parents(plan, places->git_common_dir);
    pin_parents(plan, places->state_dir);
    if (trail_is_shown(plan, places->state_dir))
        cell_plan_add(plan, CELL_BLANK, places->state_dir, NULL, 0)->reason = "riegel's state";
    return 0;
}

int view_build(struct cell_plan *plan, const struct places *places, const struct policy *policy,
               const struct image *image, struct error *err)
{
    if (!image)
        add_system(plan);
    strv_add(&plan->unwritable, "/");
    strv_add(&plan->unwritable, "/usr");
    add_own_folders(plan, places);
    add_spelling(plan, "HOME", places->home);
    add_spelling(plan, "PWD", places->cwd);
    if ((image && image_plan_top(image, plan, err) < 0) ||
        add_grants(plan, places, policy, true, err) < 0 ||
        add_grants(plan, places, policy, false, err) < 0)
        return -1;
    if (image)
        add_toolchains_beside(plan, places, image);
    else
        toolchains_show(plan, places);
    return guard_riegel(plan, places, policy, image, err);
}

static enum view_access access_through(const struct cell_mount *holder)
{
    if (holder->kind == CELL_TMPFS || (holder->flags & CELL_OWN))
        return VIEW_PRIVATE;
    if (holder->kind != CELL_BIND)
        return VIEW_HIDDEN;
    return holder->flags & CELL_WRITABLE ? VIEW_WRITE : VIEW_READ;
}

int view_explain(const struct places *places, const struct policy *policy, const char *path,
                 struct view_verdict *verdict, struct error *err)
{
    cleanup(cell_plan_free) struct cell_plan plan = { 0 };
    cleanup(etc_search_free) struct etc_search search = { 0 };
    const struct image unseen = { .fd = -1 };
    if (view_build(&plan, places, policy, policy->image ? &unseen : NULL, err) < 0 ||
        (path_within(path, "/etc") && etc_search_cover(&search, &plan, err) < 0))
        return -1;
    const struct cell_mount *holder = cell_plan_covering(&plan, path);
    if (path_within(path, "/proc") || path_within(path, "/sys") ||
        (!holder && path_within(path, "/dev")))
        *verdict = (struct view_verdict){ VIEW_PRIVATE, "the cell's own /proc, /sys and /dev" };
    else if (policy->image && (!holder || holder->kind == CELL_IMAGE))
        *verdict = (struct view_verdict){ VIEW_ABSENT, "not granted; the image may have its own" };
    else if (holder)
        *verdict = (struct view_verdict){ access_through(holder), holder->reason };
    else
        *verdict = (struct view_verdict){ VIEW_ABSENT, "not granted" };
    return 0;
}
