/* Follows a host path through its symlinks. */
#include "cell/trail.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/taint.h"
#include "base/text.h"

#include <limits.h>

enum { MAX_LINKS = 40 };

void trail_free(struct trail *trail)
{
    free_pointer(&trail->real);
    strv_free(&trail->links);
    strv_free(&trail->texts);
}

/* Moves trail->real along the path. */
static int walk(struct trail *trail, const char *path)
{
    cleanup_strv struct strv names = { 0 };
    strv_split(&names, path, '/');
    for (size_t i = *path == '/'; i < names.count; i++) {
        cleanup_free char *next =
            path_clean(i == 1 && *path == '/' ? "/" : trail->real, names.items[i]);
        char text[PATH_MAX];
        ssize_t length = readlink(next, text, sizeof text - 1);
        if (length < 0 && errno != EINVAL)
            return -1;
        if (trail->links.count == MAX_LINKS) {
            errno = ELOOP;
            return -1;
        }
        free(trail->real);
        trail->real = length < 0 ? take_ptr(&next) : path_parent(next);
        if (length < 0)
            continue;
        text[length] = '\0';
        strv_add(&trail->links, next);
        strv_add(&trail->texts, text);
        if (walk(trail, text) < 0)
            return -1;
    }
    return 0;
}

int trail_follow(struct trail *trail, const char *path)
{
    cleanup_fd int fd = fs_open(AT_FDCWD, path, O_PATH, 0);
    trail->real = path_clean("/", fd < 0 ? "/" : path);
    return fd >= 0 ? 0 : errno == ELOOP ? walk(trail, path) : -1;
}

const char *trail_tainted_link(const struct trail *trail, const struct places *places)
{
    for (size_t i = 0; i < trail->links.count; i++)
        if (taint_at(places, trail->links.items[i]))
            return trail->links.items[i];
    return NULL;
}

bool trail_is_shown(const struct cell_plan *plan, const char *path)
{
    const struct cell_mount *holder = cell_plan_covering(plan, path);
    return holder && holder->kind == CELL_BIND && streq(holder->source, holder->target);
}

static bool is_planned(const struct cell_plan *plan, const char *target)
{
    for (size_t i = 0; i < plan->mount_count; i++)
        if (streq(plan->mounts[i].target, target))
            return true;
    return false;
}

void trail_plan_links(const struct trail *trail, struct cell_plan *plan)
{
    for (size_t i = 0; i < trail->links.count; i++) {
        const char *link = trail->links.items[i];
        if (!trail_is_shown(plan, link) && !is_planned(plan, link) && !path_within(link, "/proc") &&
            !path_within(link, "/dev"))
            cell_plan_add(plan, CELL_SYMLINK, link, trail->texts.items[i], 0);
    }
}
