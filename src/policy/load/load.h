/* Reads the layers of a policy from the disk. Call these in the order in which they stand. */
#pragma once

#include "base/places.h"
#include "policy/merge.h"

#define POLICY_MANAGED_DIR "/etc/riegel"
#define POLICY_FIRST_LAUNCH_FILE "first-launch.json" /* in places->repository_state */
#define POLICY_PROJECT_FILE ".riegel/policy.json"

must_check int policy_load_managed(struct merger *merger, struct error *err);
/* What the user chose at the first launch in this repository. What it may not do is dropped in
 * silence. */
must_check int policy_load_first_launch(struct merger *merger, const struct places *places,
                                        struct error *err);
must_check int policy_load_user(struct merger *merger, const struct places *places,
                                struct error *err);

enum project_state { PROJECT_ABSENT, PROJECT_UNTRUSTED, PROJECT_TRUSTED };

struct project_file {
    bool assume_trusted; /* set by the caller */
    enum project_state state;
    struct digest digest; /* of the bytes that were merged */
};

must_check int policy_load_project(struct merger *merger, const struct places *places,
                                   struct project_file *project, struct error *err);
/* A --policy file; `path` is absolute. */
must_check int policy_load_file(struct merger *merger, const char *path, struct error *err);

/* After all layers: ties paths to what is on the disk, and protects the policy's own files. With
 * `remember`, they stay protected in later runs. */
must_check int policy_settle(struct merger *merger, const struct places *places, bool remember,
                             struct error *err);

/* Replaces places->writable with what a settled policy grants. */
void policy_note_writable(const struct policy *policy, struct places *places);

returns_memory char *policy_user_file(const struct places *places);

/* Each worktree vouches for one version of the project's file, and that holds for all of them. */
must_check int policy_is_trusted(const struct places *places, const struct digest *digest,
                                 struct error *err);
must_check int policy_trust(const struct places *places, const struct digest *digest,
                            struct error *err);
