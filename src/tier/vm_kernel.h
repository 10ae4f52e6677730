/* Finds an installed kernel that a microVM can boot, and the modules that it needs there. */
#pragma once

#include "base/error.h"
#include "base/strv.h"

struct vm_kernel {
    char *release;
    char *image;
    struct strv modules; /* paths, in the order in which to load them */
};

#define cleanup_vm_kernel cleanup(vm_kernel_free)

void vm_kernel_free(struct vm_kernel *kernel);
/* Takes the newest that will do, and a "cloud" kernel before any other. Zero *kernel first. */
must_check int vm_kernel_find(struct vm_kernel *kernel, struct error *err);

/* Given the texts of modules.dep and modules.builtin, appends a module's file to `files`, after
 * those that it depends on and without repeating any. Returns false if the kernel lacks it. */
must_check bool vm_kernel_add_module(struct cursor dependencies, struct cursor built_in,
                                     const char *name, struct strv *files);
