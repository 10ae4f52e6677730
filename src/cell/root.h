/* Builds a cell's file tree. Runs in the first process, while it still has its capabilities. */
#pragma once

#include "cell/plan.h"

/* A place where the command may write, or a host socket that it may connect to. */
struct root_opening {
    int fd; /* O_PATH */
    enum { OPENING_MEMORY, OPENING_SHARED, OPENING_DEVICE, OPENING_SOCKET } kind;
};

struct root {
    int fd;
    struct root_opening *openings;
    size_t opening_count;
};

/* In this order. The first needs no plan: it makes the empty root with /proc, /sys and /dev. The
 * last makes that root read-only and the process's own, and lets go of the host's. */
must_check int root_begin(struct root *root, struct error *err);
must_check int root_fill(struct root *root, const struct cell_plan *plan, struct error *err);
must_check int root_enter(struct root *root, struct error *err);

/* For root_begin and root_fill. */
must_check int root_add_kernel_folders(struct root *root, struct error *err);
/* `holders` are the plan's mounts that can hold others. The folder in whose layer a mount's target
 * lies, or NULL; making all the targets in one layer, which returns their number; and showing
 * another folder through that layer. */
const char *root_layer_of(const struct cell_plan *holders, const struct cell_mount *mount);
must_check int root_lay(struct root *root, const struct cell_plan *plan,
                        const struct cell_plan *holders, const char *folder, struct error *err);
must_check int root_put_below(struct root *root, const char *folder, int lower_fd);
/* Takes fd. */
void root_add_opening(struct root *root, int fd, int kind);
/* Mounts a read-only file with this content, or for NULL an empty folder, on target_fd. */
must_check int root_cover(struct root *root, int target_fd, const struct buf *content, mode_t mode);
