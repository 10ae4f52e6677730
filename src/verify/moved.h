/* The user's merged policy, as it is put to the test. */
#pragma once

#include "verify/scene.h"
#include "verify/verify.h"

/* Moves the policy onto a scene, without whatever would reach a real key, person or server. With
 * `real_home`, grants stay where they are; otherwise only those that the scene has a place for are
 * kept. `fixtures` is a policy with the rules for the decoy hosts, or NULL. */
must_check struct policy *policy_moved(const struct policy *policy, const struct scene *scene,
                                       bool real_home, json_t *fixtures, struct error *err);
