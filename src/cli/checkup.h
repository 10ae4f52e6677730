/* The parts of `riegel checkup` that start programs. */
#pragma once

#include "changes/host_git.h"
#include "vendor/checkup/checkup.h"

/* Visits the files of every commit in the object store, each version once. */
must_check int checkup_history(struct checkup *checkup, checkup_visitor *visit, void *context,
                               struct error *err);

/* gitleaks sees only copies in a scratch folder, so that no configuration, ignore list or git
 * setting of the workspace can steer it. */
struct gitleaks {
    struct checkup *checkup;
    char *program;            /* NULL if it is not installed; then the rest does nothing */
    struct host_git scratch;  /* only for its folder */
    struct strv paths, blobs; /* of each copy; "" for no blob */
    size_t bytes;
};

#define cleanup_gitleaks cleanup(gitleaks_close)

void gitleaks_open(struct gitleaks *gitleaks, struct checkup *checkup);
void gitleaks_add(struct gitleaks *gitleaks, const struct checkup_file *file, struct cursor text);
must_check int gitleaks_run(struct gitleaks *gitleaks, struct error *err);
void gitleaks_close(struct gitleaks *gitleaks);
