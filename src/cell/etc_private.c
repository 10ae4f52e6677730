/* Finds and covers what not everyone may read of /etc. */
#include "cell/etc_private.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"

enum { MAX_DEPTH = 32 }; /* what lies deeper is covered unseen */

static int search_folder(struct strv *found, int parent_fd, const char *folder, int depth)
{
    cleanup_dir DIR *dir = fs_open_dir(parent_fd, depth ? path_base(folder) : "");
    if (!dir)
        return errno == ENOENT ? 0 : -1;
    for (const struct dirent *entry; (entry = fs_next_entry(dir));) {
        struct stat status = { 0 };
        if (entry->d_type == DT_LNK ||
            (fstatat(dirfd(dir), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0 &&
             errno == ENOENT))
            continue;
        mode_t open_to_all = entry->d_type == DT_DIR ? S_IROTH | S_IXOTH : S_IROTH;
        bool private = (status.st_mode & open_to_all) != open_to_all || depth == MAX_DEPTH;
        if (!private && entry->d_type != DT_DIR)
            continue;
        cleanup_free char *path = path_join(folder, entry->d_name);
        if (private)
            strv_push(found, take_ptr(&path));
        else if (search_folder(found, dirfd(dir), path, depth + 1) < 0)
            return -1;
    }
    return errno ? -1 : 0;
}

static void *search_etc(void *context)
{
    struct etc_search *search = context;
    cleanup_fd int fd = open("/etc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || search_folder(&search->found, fd, "/etc", 0) < 0)
        search->failure = errno;
    return NULL;
}

void etc_search_start(struct etc_search *search)
{
    search->running =
        getuid() == 0 && pthread_create(&search->thread, NULL, search_etc, search) == 0;
}

static void await(struct etc_search *search)
{
    if (search->running)
        pthread_join(search->thread, NULL);
    search->running = false;
}

/* A folder in which the plan has a file must stay a folder, so its entries are covered instead. */
static int cover(struct cell_plan *plan, const char *path)
{
    bool holds_planned = false;
    for (size_t i = 0; i < plan->mount_count; i++) {
        const struct cell_mount *mount = &plan->mounts[i];
        if (mount->kind == CELL_FILE && streq(mount->target, path))
            return 0;
        holds_planned |= path_within(mount->target, path) && !streq(mount->target, path);
    }
    if (!holds_planned) {
        cell_plan_add(plan, CELL_BLANK, path, NULL, CELL_OPTIONAL)->reason = "private to root";
        return 0;
    }
    cleanup_dir DIR *dir = fs_open_dir(AT_FDCWD, path);
    for (const struct dirent *entry; dir && (entry = fs_next_entry(dir));) {
        cleanup_free char *inner = path_join(path, entry->d_name);
        if (cover(plan, inner) < 0)
            return -1;
    }
    /* The plan's folder takes the place of a file or a symlink. */
    return errno && errno != ENOTDIR && errno != ELOOP ? -1 : 0;
}

/* Beside an image, only what is granted of the host's /etc is there at all. */
static bool is_in_view(const struct cell_plan *plan, const char *path)
{
    const struct cell_mount *holder = cell_plan_covering(plan, path);
    for (size_t i = 0; holder && holder->kind == CELL_IMAGE && i < plan->mount_count; i++)
        if (plan->mounts[i].kind == CELL_BIND && path_within(plan->mounts[i].target, path))
            return true;
    return !holder || holder->kind != CELL_IMAGE;
}

int etc_search_cover(struct etc_search *search, struct cell_plan *plan, struct error *err)
{
    if (!search->running && getuid() == 0)
        search_etc(search);
    await(search);
    for (size_t i = 0; !search->failure && i < search->found.count; i++)
        if (is_in_view(plan, search->found.items[i]) && cover(plan, search->found.items[i]) < 0)
            search->failure = errno;
    return search->failure
               ? error_set(err, search->failure, "cannot look for private files in /etc")
               : 0;
}

void etc_search_free(struct etc_search *search)
{
    await(search);
    strv_free(&search->found);
}
