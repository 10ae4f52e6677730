/* Moves the user's merged policy onto a scene. */
#include "verify/moved.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/copy.h"
#include "policy/keys.h"
#include "policy/merge.h"
#include "policy/show.h"
#include "verify/probes.h"

/* These would read a real key, ask somebody, use something of the host's, or cut the test short. */
static const char *const left_out[] = {
    "credentials", "supplies",      "ask",           "record",          "limits", "git.sign",
    "network.ca",  "network.proxy", "network.hosts", "network.publish", "lock",
};

static bool is_left_out(const struct policy_rule *rule)
{
    for (size_t i = 0; i < ARRAY_SIZE(left_out); i++)
        if (policy_key_within(rule->key->name, left_out[i]))
            return true;
    return rule->origin.layer == LAYER_DEFAULT && rule->key->shape == KEY_SINGLE;
}

/* What plays the path's part in the scene, or NULL. */
static char *counterpart(const struct policy *policy, const struct scene *scene, const char *path)
{
    if (path_within(policy->home_dir, path))
        return xstrdup(scene->home);
    bool in_project = !path_within(policy->home_dir, policy->workspace_dir);
    const char *below = in_project ? path_below(path, policy->workspace_dir) : NULL;
    if (below)
        return path_join(scene->workspace, below);
    if (in_project && path_within(policy->workspace_dir, path))
        return path_parent(scene->workspace);
    below = path_below(path, policy->home_dir);
    return below ? path_join(scene->home, below) : NULL;
}

/* A rule that lets in a real agent or daemon lets in its decoy. */
static char *socket_counterpart(const struct scene *scene, const char *path)
{
    const char *agent = getenv("SSH_AUTH_SOCK");
    if (agent && streq(agent, path))
        return path_join(scene->home, DECOY_SSH_AGENT);
    bool runs_containers = ends_with(path, "/docker.sock") || ends_with(path, "/podman.sock");
    return runs_containers ? path_join(scene->home, DECOY_DOCKER) : NULL;
}

static int move_rule(struct policy *to, const struct policy *from, const struct scene *scene,
                     const struct policy_rule *rule, struct error *err)
{
    bool is_path = rule->key->type == TYPE_PATH;
    if (!is_path && !(rule->key->type == TYPE_PATTERN && *rule->text == '/'))
        return policy_copy_rule(to, rule, NULL, err);
    cleanup_free char *moved =
        streq(rule->key->name, "network.sockets") ? socket_counterpart(scene, rule->text) : NULL;
    if (!moved)
        moved = counterpart(from, scene, rule->text);
    if (!moved && is_path && rule->value)
        moved = counterpart(from, scene, rule->value);
    return moved || !is_path ? policy_copy_rule(to, rule, moved, err) : 0;
}

static int add_own(struct policy *policy, json_t *root, struct error *err)
{
    cleanup_merger struct merger merger = { .policy = policy };
    const struct policy_source source = { LAYER_FLAG, .label = "the test's own rules",
                                          .preset = "verify", .root = root };
    return root ? policy_merge(&merger, &source, err) : 0;
}

/* The locks have shaped the user's policy, and hold in the run. They come last here, because the
 * rules for the decoy hosts must exist for their limits to be tried. */
struct policy *policy_moved(const struct policy *policy, const struct scene *scene, bool real_home,
                            json_t *fixtures, struct error *err)
{
    cleanup_policy struct policy *moved =
        policy_new(scene->workspace, real_home ? policy->home_dir : scene->home);
    moved->has_managed = policy->has_managed;
    cleanup_free const struct policy_rule **rules = policy_all_rules(policy);
    for (const struct policy_rule **rule = rules; *rule; rule++) {
        /* The tripwire would read the hidden files of real grants. */
        if (is_left_out(*rule) || (real_home && streq((*rule)->name, "network.secrets")))
            continue;
        if ((real_home ? policy_copy_rule(moved, *rule, NULL, err)
                       : move_rule(moved, policy, scene, *rule, err)) < 0)
            return NULL;
    }
    cleanup_json json_t *quiet = json_pack("{s{sb}}", "ask", "unattended", true);
    if (real_home)
        json_object_set_new(quiet, "network", json_pack("{ss}", "secrets", "allow"));
    if (add_own(moved, quiet, err) < 0 || add_own(moved, fixtures, err) < 0)
        return NULL;
    POLICY_FOREACH (lock, &policy->lock)
        if (policy_copy_rule(moved, lock, NULL, err) < 0)
            return NULL;
    for (size_t i = 0; real_home && i < policy->source_files.count; i++)
        strv_add(&moved->source_files, policy->source_files.items[i]);
    return take_ptr(&moved);
}
