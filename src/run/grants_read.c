/* Shows a running cell one more of the host's paths, read-only.
 *
 * At launch, covers go over what must not be seen before anything runs. Here there is no such
 * moment, so a path that would need a cover is refused. */
#include "run/grants_parts.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "cell/view.h"
#include "run/cell.h"
#include "workspace/hidden.h"

enum { MAX_MOUNTS = 256, MOUNT_TABLE_MAX = 64 << 20 };

struct grant_mount {
    char *target;
    uint64_t grant;
    bool lasting;
    struct strv kernel_ids; /* of the mounts that it made */
};

static int refuse(const struct wish *wish, const char *why, const char *what, struct error *err)
{
    error_set(err, 0, "cannot grant '%s' to a running cell: %s '%s'", wish->value, why, what);
    return error_hint(err, "name a narrower path, or start a run with --read");
}

static bool is_plain_view(const struct cell_mount *mount)
{
    return mount->kind == CELL_BIND && !(mount->flags & ~(unsigned)CELL_OPTIONAL) &&
           streq(mount->source, mount->target);
}

/* Whether a mount at `target` would change anything but that the host's files appear. */
static int check_place(const struct run *run, const struct wish *wish, const char *target,
                       struct error *err)
{
    const struct cell_mount *holder = cell_plan_covering(&run->plan, target);
    if (holder && holder->kind == CELL_IMAGE) {
        refuse(wish, "it lies within the image's", holder->target, err);
        return error_hint(err, "start a run with --read");
    }
    if (holder && holder->kind != CELL_TMPFS && !(holder->flags & CELL_OWN))
        return refuse(wish, "the cell must not see the host's", holder->target, err);
    for (size_t i = 0; i < run->plan.mount_count; i++) {
        const struct cell_mount *mount = &run->plan.mounts[i];
        if (mount->kind == CELL_SYMLINK ? path_within(target, mount->target)
                                        : path_within(mount->target, target) &&
                                              mount->kind != CELL_FOLDER && !is_plain_view(mount))
            return refuse(wish, "it would cover the cell's own", mount->target, err);
    }
    /* One of two nested mounts cannot be taken back without the other. */
    const struct run_grants *grants = run->asks->grants;
    for (size_t i = 0; i < grants->mount_count; i++) {
        const char *other = grants->mounts[i].target;
        if (!grants->mounts[i].lasting &&
            (path_within(target, other) || path_within(other, target))) {
            refuse(wish, "a command is running under a grant for", other, err);
            return error_hint(err, "ask again when that command has ended");
        }
    }
    return 0;
}

static bool is_granted(const struct run *run, const char *path)
{
    const struct run_grants *grants = run->asks->grants;
    for (size_t i = 0; i < grants->mount_count; i++)
        if (grants->mounts[i].lasting && path_within(path, grants->mounts[i].target))
            return true;
    return false;
}

/* Returns 1 if the cell can read the path already. */
static int check_real(const struct run *run, const struct wish *wish, const char *real,
                      struct error *err)
{
    const struct places *places = &run->places;
    const char *const guarded[] = { places->state_dir, places->workspace, places->git_common_dir,
                                    "/etc" };
    for (size_t i = 0; i < ARRAY_SIZE(guarded); i++) {
        if (guarded[i] && path_within(real, guarded[i]))
            return error_set(err, 0,
                             "a grant changes nothing in '%s': the cell sees all there "
                             "that is not hidden",
                             guarded[i]);
        if (guarded[i] && path_within(guarded[i], real))
            return refuse(wish, "it holds", guarded[i], err);
    }
    if (trail_is_shown(&run->plan, real) || is_granted(run, real))
        return 1;
    struct stat status;
    if (lstat(real, &status) < 0 || !(S_ISDIR(status.st_mode) || S_ISREG(status.st_mode)))
        return error_set(err, 0, "cannot grant '%s': it is no file or folder", wish->value);
    if (policy_grant_check(run->policy, &(struct policy_grant){ GRANT_READ, real }, wish->layer,
                           err) < 0)
        return -1;
    return check_place(run, wish, real, err);
}

int grants_check_path(const struct run *run, struct wish *wish, struct error *err)
{
    cleanup_trail struct trail trail = { 0 };
    if (view_check_grant(&run->places, wish->subject, &trail, err) < 0)
        return -1;
    int result = check_real(run, wish, trail.real, err);
    if (result < 0)
        return -1;
    wish->needless = result == 1;
    free(wish->subject);
    wish->subject = take_ptr(&trail.real);
    return 0;
}

static int check_hidden(struct run *run, const struct wish *wish, uint64_t id, struct error *err)
{
    cleanup_hidden struct hidden_list hidden = { 0 };
    if (!policy_grant_add(run->policy, &(struct policy_grant){ GRANT_READ, wish->subject },
                          wish->layer, id, err) ||
        hidden_find(&run->places, run->policy, false, &hidden, err) < 0)
        return -1;
    for (size_t i = 0; i < hidden.count; i++)
        if (path_within(hidden.items[i].path, wish->subject) ||
            path_within(wish->subject, hidden.items[i].path))
            return refuse(wish, "it would uncover the hidden", hidden.items[i].path, err);
    return 0;
}

static int list_kernel_ids(const struct run *run, struct strv *ids, struct error *err)
{
    cleanup_free char *path = xasprintf("/proc/%d/mountinfo", run->cell_pid);
    cleanup_buf struct buf table = BUF_INIT(MOUNT_TABLE_MAX);
    if (fs_read_trusted(path, &table) < 0)
        return error_set(err, errno, "cannot list the cell's mounts");
    struct cursor in = buf_cursor(&table);
    for (struct cursor id, rest;
         cursor_get_until(&in, ' ', &id) && cursor_get_until(&in, '\n', &rest);)
        strv_push(ids, xstrndup((const char *)id.at, id.left));
    return 0;
}

static int mount_at(struct run *run, const char *source, const char *target, uint64_t id,
                    bool lasting, struct error *err)
{
    struct run_grants *grants = run->asks->grants;
    cleanup_strv struct strv before = { 0 };
    if (grants->mount_count == MAX_MOUNTS)
        return error_set(err, 0, "a running cell takes at most %d more paths", MAX_MOUNTS);
    if (list_kernel_ids(run, &before, err) < 0 || run_cell_bind(run, source, target, err) < 0)
        return -1;
    struct grant_mount *mount = ARRAY_PUSH(grants->mounts, grants->mount_count);
    *mount = (struct grant_mount){ .target = xstrdup(target), .grant = id, .lasting = lasting };
    if (list_kernel_ids(run, &mount->kernel_ids, err) < 0)
        return -1;
    for (size_t i = mount->kernel_ids.count; i-- > 0;)
        if (strv_contains(&before, mount->kernel_ids.items[i]))
            strv_remove(&mount->kernel_ids, i);
    return 0;
}

int grants_mount(struct run *run, const struct wish *wish, uint64_t id, bool lasting,
                 struct error *err)
{
    cleanup_free char *spelling = path_clean("/", wish->value);
    /* Again, since the question may have been open for minutes. */
    int result = check_real(run, wish, wish->subject, err);
    if (result != 0)
        return result < 0 ? -1 : 0;
    if (check_hidden(run, wish, id, err) < 0 ||
        mount_at(run, wish->subject, wish->subject, id, lasting, err) < 0)
        return -1;
    /* Where the cell lacks the symlinks that lead there, it gets the path as it was typed too. */
    if (streq(spelling, wish->subject) || is_granted(run, spelling) ||
        check_place(run, wish, spelling, err) < 0)
        return 0;
    return mount_at(run, wish->subject, spelling, id, lasting, err);
}

/* The cell can rename the folders above a mount, and put another mount in its place. */
static int unmount(struct run *run, const struct grant_mount *mount, struct error *err)
{
    cleanup_strv struct strv left = { 0 };
    if (run_cell_unbind(run, mount->target, err) < 0 || list_kernel_ids(run, &left, err) < 0)
        return -1;
    for (size_t i = 0; i < mount->kernel_ids.count; i++)
        if (strv_contains(&left, mount->kernel_ids.items[i]))
            return error_set(err, 0, "the cell has moved '%s'", mount->target);
    return 0;
}

/* A grant often ends together with the cell, whose mounts are then out of reach. */
static bool is_over(struct run *run)
{
    run_cell_listen(run);
    return run->cell->phase == CELL_ENDED || run->cell->forced_status >= 0;
}

static void forget(struct run_grants *grants, size_t index)
{
    free(grants->mounts[index].target);
    strv_free(&grants->mounts[index].kernel_ids);
    grants->mounts[index] = grants->mounts[--grants->mount_count];
}

void grants_unmount(struct run *run, uint64_t id)
{
    struct run_grants *grants = run->asks->grants;
    for (size_t i = grants->mount_count; i-- > 0;) {
        if (grants->mounts[i].grant != id)
            continue;
        struct error err;
        if (unmount(run, &grants->mounts[i], &err) < 0 && !is_over(run)) {
            error_format_context(&err, "a grant cannot be taken back, so the cell was ended");
            run_fail(run, &err);
        }
        forget(grants, i);
    }
}

void grants_forget_mounts(struct run_grants *grants)
{
    while (grants->mount_count)
        forget(grants, 0);
    free(grants->mounts);
}
