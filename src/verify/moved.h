/* The user's merged policy, as it is put to the test. */
#pragma once

#include "verify/scene.h"
#include "verify/verify.h"

enum move_kind {
    MOVE_ALL,       /* only those grants are kept that the scene has a place for */
    MOVE_BUT_KEYS,  /* the same, but the way to real servers stays, with its credentials */
    MOVE_WORKSPACE, /* the home and the grants stay where they are */
};

/* Moves the policy onto a scene, without whatever would reach a real key, person or server.
 * `fixtures` is a list of policies with the rules for the decoys, or NULL. */
must_check struct policy *policy_moved(const struct policy *policy, const struct scene *scene,
                                       enum move_kind kind, json_t *fixtures, struct error *err);
