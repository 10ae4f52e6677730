/* Finds the names that are protected because of what is on the disk: what a protected symlink,
 * core.hooksPath or include.path leads to. Runs on the host, and walks the whole workspace. */
#pragma once

#include "base/places.h"
#include "workspace/names.h"

/* The classifier with all that the disk adds to it, but for hidden files (workspace/hidden.h).
 * Borrows both arguments. */
must_check struct names *survey_names(const struct places *places, const struct policy *policy,
                                      struct error *err);

/* The same, and saves the folders' listings in riegel's state, which speeds up the next survey. */
must_check struct names *survey_names_for_run(const struct places *places,
                                              const struct policy *policy, struct error *err);

/* The same without the whole walk. It enters git's and protected folders, those on the way to these
 * absolute paths, and those in which survey_names_for_run last found a symlink or a repository. */
must_check struct names *survey_names_along(const struct places *places,
                                            const struct policy *policy, const struct strv *paths,
                                            struct error *err);
/* Call before putting a symlink or a repository into the workspace. */
void survey_forget_leads(const struct places *places);

/* Lists the protected names that exist now, but for hidden ones and those in a listed folder. */
must_check int survey_existing(const struct places *places, struct names *names, struct strv *paths,
                               struct error *err);
