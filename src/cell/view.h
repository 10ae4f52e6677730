/* Decides which of the host's files a cell sees, apart from the workspace. */
#pragma once

#include "base/places.h"
#include "cell/plan.h"
#include "cell/trail.h"

struct image;
struct policy;

/* Plans the system folders, the cell's own folders, the private home, the toolchains on PATH and
 * the policy's grants. The system folders are the host's if `image` is NULL. Changes nothing on
 * the host. */
must_check int view_build(struct cell_plan *plan, const struct places *places,
                          const struct policy *policy, const struct image *image,
                          struct error *err);

/* Follows an absolute path that is to be granted, and refuses one that must not be. */
must_check int view_check_grant(const struct places *places, const char *path, struct trail *trail,
                                struct error *err);

/* Shows one more program read-only: the links that lead to it, its interpreter, and the folder
 * that it was installed in. Shows nothing that a cell could have written. */
void view_show_program(struct cell_plan *plan, const struct places *places, const char *path);

/* The private home of this repository, on the host. */
must_check char *view_private_home(const struct places *places);

enum view_access {
    VIEW_ABSENT,  /* not in the cell at all */
    VIEW_PRIVATE, /* the path is the cell's own, writable; the host's file is not seen */
    VIEW_HIDDEN,  /* within something that is shown, but covered */
    VIEW_READ,
    VIEW_WRITE,
};

struct view_verdict {
    enum view_access access;
    const char *reason; /* such as "system folder", "toolchain", "files.read", "private home" */
};

/* What view_build does to an absolute host path without symlinks, outside the workspace. */
must_check int view_explain(const struct places *places, const struct policy *policy,
                            const char *path, struct view_verdict *verdict, struct error *err);
