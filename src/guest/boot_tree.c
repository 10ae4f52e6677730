/* Builds a microVM's file tree: the cell's files, around the guest's own kernel folders and /tmp.
 */
#include "guest/boot.h"

#include "base/fs.h"

#include <limits.h>
#include <sys/mount.h>

#define NEW_ROOT "/new"
#define PLAIN (MS_NOSUID | MS_NODEV)

int boot_mount(const char *source, const char *target, const char *type, unsigned long flags,
               const char *options, struct error *err)
{
    if ((access(target, F_OK) < 0 && mkdir(target, 0755) < 0) ||
        mount(source, target, type, flags, options) < 0)
        return error_set(err, errno, "cannot mount '%s' in the guest", target);
    return 0;
}

static int add_kernel_folders(struct error *err)
{
    static const struct {
        const char *source, *target, *type;
        unsigned long flags;
        const char *options;
    } mounts[] = {
        { "root", NEW_ROOT, "tmpfs", PLAIN, "mode=755" },
        { "proc", NEW_ROOT "/proc", "proc", PLAIN | MS_NOEXEC, NULL },
        { "sys", NEW_ROOT "/sys", "sysfs", PLAIN | MS_NOEXEC, NULL },
        { "/dev", NEW_ROOT "/dev", NULL, MS_MOVE, NULL },
        { "pts", NEW_ROOT "/dev/pts", "devpts", MS_NOSUID | MS_NOEXEC, "mode=620,ptmxmode=666" },
    };
    static const char *const links[][2] = {
        { "/proc/self/fd", NEW_ROOT "/dev/fd" },
        { "/proc/self/fd/0", NEW_ROOT "/dev/stdin" },
        { "/proc/self/fd/1", NEW_ROOT "/dev/stdout" },
        { "/proc/self/fd/2", NEW_ROOT "/dev/stderr" },
    };
    for (size_t i = 0; i < ARRAY_SIZE(mounts); i++)
        if (boot_mount(mounts[i].source, mounts[i].target, mounts[i].type, mounts[i].flags,
                       mounts[i].options, err) < 0)
            return -1;
    for (size_t i = 0; i < ARRAY_SIZE(links); i++)
        if (symlink(links[i][0], links[i][1]) < 0)
            return error_set(err, errno, "cannot make '%s' in the guest", links[i][1]);
    return 0;
}

/* Gives the path what the share has there; if `own`, an empty folder of the same mode and owner. */
static int add_path(const char *share, const char *path, bool own, struct error *err)
{
    cleanup_free char *source = xasprintf("%s%s", share, path);
    cleanup_free char *target = xasprintf(NEW_ROOT "%s", path);
    struct stat status;
    char text[PATH_MAX] = "";
    if (lstat(source, &status) < 0)
        return errno == ENOENT ? 0 : error_set(err, errno, "cannot find '%s' in the share", path);
    if (own) {
        cleanup_free char *options = xasprintf("mode=%o,uid=%u,gid=%u", status.st_mode & ALLPERMS,
                                               status.st_uid, status.st_gid);
        return boot_mount("tmpfs", target, "tmpfs", PLAIN, options, err);
    }
    if (S_ISLNK(status.st_mode)
            ? readlink(source, text, sizeof text - 1) < 0 || symlink(text, target) < 0
            : !S_ISDIR(status.st_mode) && mknod(target, S_IFREG, 0) < 0 && errno != EEXIST)
        return error_set(err, errno, "cannot make '%s' in the guest", path);
    return *text ? 0 : boot_mount(source, target, NULL, MS_BIND, NULL, err);
}

static int add_shares(const struct vm_settings *settings, struct error *err)
{
    /* A parent's path sorts before all below it. */
    cleanup_strv struct strv paths = { 0 };
    for (size_t i = 0; i < settings->own_folders.count; i++)
        strv_add(&paths, settings->own_folders.items[i]);
    for (size_t i = 0; i < settings->shared.count; i++)
        strv_add(&paths, settings->shared.items[i]);
    strv_sort(&paths);
    for (size_t i = 0; i < paths.count; i++)
        if (add_path(BOOT_CACHED, paths.items[i],
                     strv_contains(&settings->own_folders, paths.items[i]), err) < 0)
            return -1;
    for (size_t i = 0; i < settings->read_only.count; i++) {
        cleanup_free char *target = xasprintf(NEW_ROOT "%s", settings->read_only.items[i]);
        if (mount(NULL, target, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | PLAIN, NULL) < 0 &&
            errno != ENOENT)
            return error_set(err, errno, "cannot make '%s' read-only", target);
    }

    const struct strv *exact = &settings->exact_folders;
    if (exact->count && boot_mount(VM_SHARE_EXACT, BOOT_EXACT, "virtiofs", PLAIN, NULL, err) < 0)
        return -1;
    for (size_t i = 0; i < exact->count; i++)
        if (add_path(BOOT_EXACT, exact->items[i], false, err) < 0)
            return -1;
    return 0;
}

int boot_tree_enter(const struct vm_settings *settings, struct error *err)
{
    if (add_kernel_folders(err) < 0 || add_shares(settings, err) < 0)
        return -1;
    if (chdir(NEW_ROOT) < 0 || mount(NULL, ".", NULL, MS_REMOUNT | MS_RDONLY | PLAIN, NULL) < 0 ||
        mount(".", "/", NULL, MS_MOVE, NULL) < 0 || chroot(".") < 0 || chdir("/") < 0)
        return error_set(err, errno, "cannot switch to the guest's root");
    return 0;
}
