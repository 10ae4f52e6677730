/* Carries out the mounts of a cell's plan. */
#include "cell/root.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "cell/image.h"
#include "cell/mount_api.h"
#include "cell/target.h"

#include <limits.h>
#include <sys/syscall.h>

void root_add_opening(struct root *root, int fd, int kind)
{
    struct root_opening *opening = ARRAY_PUSH(root->openings, root->opening_count);
    opening->fd = fd;
    opening->kind = (unsigned)kind;
}

int root_begin(struct root *root, struct error *err)
{
    /* The new root goes on top of the old. Lookups start beneath it, so the host's paths keep
     * working until root_enter. Private first: no later mount of the host's may appear here. */
    cleanup_fd int host_fd = fs_open(AT_FDCWD, "/", O_PATH | O_DIRECTORY, 0);
    if (host_fd < 0 || mount_restrict(host_fd, 0, true) < 0)
        return error_set(err, errno, "cannot make the cell's mounts private");
    root->fd = mount_new("tmpfs", (const char *[]){ "mode", "755", NULL }, MOUNT_PLAIN);
    if (mount_attach(root->fd, host_fd) < 0)
        return error_set(err, errno, "cannot mount the cell's root");
    return root_add_kernel_folders(root, err);
}

int root_enter(struct root *root, struct error *err)
{
    if (mount_restrict(root->fd, MOUNT_READ_ONLY, false) < 0 || fchdir(root->fd) < 0 ||
        syscall(SYS_pivot_root, ".", ".") < 0 || mount_detach(".") < 0 || chdir("/") < 0)
        return error_set(err, errno, "cannot switch to the cell's root");
    return 0;
}

int root_cover(struct root *root, int target_fd, const struct buf *content, mode_t mode)
{
    static const char name[] = ".riegel-cover";
    if (!content && mkdirat(root->fd, name, mode) < 0)
        return -1;
    cleanup_fd int fd =
        fs_open(root->fd, name, content ? O_WRONLY | O_CREAT | O_EXCL : O_PATH, mode);
    if (fd < 0 || (content && fs_write_fd(fd, content->data, content->length) < 0) ||
        mount_bind(fd, target_fd, MOUNT_READ_ONLY) < 0)
        return -1;
    return unlinkat(root->fd, name, content ? 0 : AT_REMOVEDIR);
}

/* Takes mount_fd. */
static int attach(struct root *root, const struct cell_mount *mount, bool own, int mount_fd)
{
    cleanup_fd int fd = mount_fd;
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return -1;
    cleanup_fd int target_fd = target_open(root->fd, mount->target, own, S_ISDIR(status.st_mode));
    if (mount_attach(fd, target_fd) < 0)
        return -1;
    if (mount->flags & CELL_SOCKET)
        root_add_opening(root, take_fd(&fd), OPENING_SOCKET);
    else if (mount->flags & CELL_DEVICE)
        root_add_opening(root, take_fd(&fd), OPENING_DEVICE);
    else if (mount->flags & CELL_WRITABLE)
        root_add_opening(root, take_fd(&fd),
                         mount->kind == CELL_TMPFS ? OPENING_MEMORY : OPENING_SHARED);
    return 0;
}

static unsigned attributes_of(const struct cell_mount *mount)
{
    if (mount->flags & CELL_DEVICE)
        return MOUNT_READ_ONLY & ~(unsigned)MOUNT_ATTR_NODEV;
    return mount->flags & CELL_WRITABLE ? MOUNT_PLAIN : MOUNT_READ_ONLY;
}

static int add_bind(struct root *root, const struct cell_mount *mount, bool own)
{
    cleanup_fd int fd = fs_open(AT_FDCWD, mount->source, O_PATH | O_NOFOLLOW, 0);
    return attach(root, mount, own, fd < 0 ? -1 : mount_copy(fd, attributes_of(mount)));
}

static int add_tmpfs(struct root *root, const struct cell_mount *mount, bool own)
{
    const char *options[] = { "mode", *mount->source ? mount->source : "755", NULL };
    return attach(root, mount, own, mount_new("tmpfs", options, attributes_of(mount)));
}

static int add_overlay(struct root *root, const struct cell_mount *mount, bool own)
{
    cleanup_fd int store_fd = fs_open(AT_FDCWD, mount->source, O_PATH | O_DIRECTORY, 0);
    if (store_fd < 0)
        return -1;
    cleanup_fd int lower_fd = fs_open(AT_FDCWD, mount->target, O_PATH | O_DIRECTORY, 0);
    cleanup_fd int upper_fd = lower_fd < 0 ? -1 : fs_open(store_fd, "upper", O_PATH, 0);
    cleanup_fd int work_fd = upper_fd < 0 ? -1 : fs_open(store_fd, "work", O_PATH, 0);
    if (work_fd < 0)
        return -1;
    struct fd_link lower = fs_fd_link(lower_fd);
    struct fd_link upper = fs_fd_link(upper_fd);
    struct fd_link work = fs_fd_link(work_fd);
    const char *options[] = { "lowerdir", lower.path,  "upperdir", upper.path, "workdir",
                              work.path,  "userxattr", NULL,       NULL };
    return attach(root, mount, own, mount_new("overlay", options, attributes_of(mount)));
}

static int add_file(struct root *root, const struct cell_mount *mount, bool own)
{
    bool make = own && !(mount->flags & CELL_OPTIONAL);
    cleanup_fd int target_fd = target_open(root->fd, mount->target, make, false);
    return target_fd < 0 ? -1 : root_cover(root, target_fd, &mount->content, 0444);
}

static int add_cover(struct root *root, const struct cell_mount *mount, bool own)
{
    (void)own;
    cleanup_fd int target_fd = fs_open(root->fd, mount->target + 1, O_PATH | O_NOFOLLOW, 0);
    struct stat status;
    if (target_fd < 0 || fstat(target_fd, &status) < 0)
        return -1;
    bool folder = S_ISDIR(status.st_mode);
    mode_t mode = mount->kind == CELL_LOCKED ? 0 : folder ? 0555 : 0444;
    return root_cover(root, target_fd, folder ? NULL : &mount->content, mode);
}

static int add_symlink(struct root *root, const struct cell_mount *mount, bool own)
{
    if (!own)
        return 0;
    cleanup_free char *parent = path_parent(mount->target);
    cleanup_fd int parent_fd = target_open(root->fd, parent, true, true);
    if (parent_fd < 0)
        return -1;
    /* The private home outlives the run, so a link in it may be out of date. */
    const char *name = path_base(mount->target);
    char old[PATH_MAX] = "";
    if (readlinkat(parent_fd, name, old, sizeof old - 1) > 0 && !streq(old, mount->source))
        unlinkat(parent_fd, name, 0);
    return symlinkat(mount->source, parent_fd, name) < 0 && errno != EEXIST ? -1 : 0;
}

static int add_folder(struct root *root, const struct cell_mount *mount, bool own)
{
    cleanup_fd int fd = own ? target_open(root->fd, mount->target, true, true) : -1;
    return own && fd < 0 ? -1 : 0;
}

static int (*const adders[CELL_MOUNT_KINDS])(struct root *, const struct cell_mount *, bool) = {
    [CELL_BIND] = add_bind,       [CELL_TMPFS] = add_tmpfs,   [CELL_OVERLAY] = add_overlay,
    [CELL_FILE] = add_file,       [CELL_BLANK] = add_cover,   [CELL_LOCKED] = add_cover,
    [CELL_SYMLINK] = add_symlink, [CELL_FOLDER] = add_folder,
};

/* A parent's path sorts before all below it. */
static int compare_mounts(const void *a, const void *b)
{
    const struct cell_mount *first = *(const struct cell_mount *const *)a;
    const struct cell_mount *second = *(const struct cell_mount *const *)b;
    int order = strcmp(first->target, second->target);
    return order ? order : (first > second) - (first < second);
}

static int add_mount(struct root *root, const struct cell_plan *holders,
                     const struct cell_mount *mount, struct error *err)
{
    /* The layers are there already, with all in them that needs no mount. */
    if (streq(mount->target, "/etc") || mount->kind == CELL_IMAGE ||
        (mount->kind >= CELL_FILE && root_layer_of(holders, mount)))
        return 0;
    if (adders[mount->kind](root, mount, target_is_own(holders, mount->target)) == 0)
        return 0;
    if ((mount->flags & CELL_OPTIONAL) && (errno == ENOENT || errno == ENOTDIR))
        return 0;
    error_set(err, errno, "cannot set up '%s' in the cell", mount->target);
    if (mount->kind == CELL_OVERLAY)
        error_hint(err, "staged mode needs overlayfs, a workspace with no mounts inside it, and a "
                        "state folder on a local file system; otherwise use --mode live");
    return -1;
}

static int add_host_etc(struct root *root, const struct cell_plan *plan,
                        const struct cell_plan *holders, struct error *err)
{
    if (root_lay(root, plan, holders, "/etc", err) < 0)
        return -1;
    cleanup_fd int host_fd = open("/etc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (host_fd < 0 || root_put_below(root, "/etc", host_fd) < 0)
        return error_set(err, errno, "cannot set up '/etc' in the cell");
    return 0;
}

static int add_from_image(struct root *root, const struct cell_mount *mount, int image_fd,
                          bool has_layer)
{
    cleanup_fd int fd =
        fs_open(image_fd, mount->target + 1, O_PATH | (has_layer ? O_DIRECTORY : 0), 0);
    if (fd < 0) /* A layer takes the place of whatever is no folder. */
        return has_layer && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP) ? 0 : -1;
    return has_layer ? root_put_below(root, mount->target, fd)
                     : attach(root, mount, true, mount_copy(fd, MOUNT_READ_ONLY));
}

/* Parts can be copied only from a mount that is attached. */
static int add_image(struct root *root, const struct cell_plan *plan,
                     const struct cell_plan *holders, int *attachment, struct error *err)
{
    static const char place[] = "/.riegel-image";
    cleanup_fd int image_fd = take_fd(attachment);
    cleanup_fd int place_fd = target_open(root->fd, place, true, true);
    if (mount_attach(image_fd, place_fd) < 0)
        return error_set(err, errno, "cannot mount the image in the cell");
    for (size_t i = 0; i < holders->mount_count; i++) {
        const struct cell_mount *mount = &holders->mounts[i];
        if (mount->kind != CELL_IMAGE || cell_plan_covering(holders, mount->target) != mount)
            continue;
        int laid = root_lay(root, plan, holders, mount->target, err);
        if (laid < 0)
            return -1;
        if (add_from_image(root, mount, image_fd, laid > 0) < 0)
            return error_set(err, errno, "cannot set up the image's '%s' in the cell",
                             mount->target);
    }
    if (fchdir(root->fd) < 0 || mount_detach(place + 1) < 0 || rmdir(place + 1) < 0)
        return error_set(err, errno, "cannot let go of the rest of the image");
    return 0;
}

int root_fill(struct root *root, const struct cell_plan *plan, struct error *err)
{
    /* Only the few mounts that can hold others are searched, however many files are covered. */
    cleanup_free struct cell_mount *holding = xcalloc(plan->mount_count, sizeof *holding);
    cleanup_free const struct cell_mount **order = xcalloc(plan->mount_count, sizeof *order);
    struct cell_plan holders = { .mounts = holding };
    for (size_t i = 0; i < plan->mount_count; i++) {
        order[i] = &plan->mounts[i];
        if (plan->mounts[i].kind < CELL_FILE)
            holding[holders.mount_count++] = plan->mounts[i];
    }
    qsort(order, plan->mount_count, sizeof *order, compare_mounts);

    int *image_fd = map_get(&plan->attachments, IMAGE_ATTACHMENT);
    if ((image_fd ? add_image(root, plan, &holders, image_fd, err)
                  : add_host_etc(root, plan, &holders, err)) < 0)
        return -1;
    for (size_t i = 0; i < plan->mount_count; i++)
        if (add_mount(root, &holders, order[i], err) < 0)
            return -1;
    return 0;
}
