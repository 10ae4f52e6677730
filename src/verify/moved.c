/* Moves the user's merged policy onto a scene. */
#include "verify/moved.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/copy.h"
#include "policy/keys.h"
#include "policy/merge.h"
#include "policy/show.h"
#include "verify/probes.h"

/* These would ask somebody, use something of the host's, or cut the test short. */
static const char *const never_kept[] = { "ask",  "record", "git.sign", "network.publish",
                                          "lock", NULL };
/* These serve or bound the way to real servers. */
static const char *const for_real_servers[] = { "credentials", "supplies",      "limits",
                                                "network.ca",  "network.proxy", "network.hosts",
                                                NULL };

static bool is_among(const struct policy_rule *rule, const char *const *keys)
{
    while (*keys && !policy_key_within(rule->key->name, *keys))
        keys++;
    return *keys != NULL;
}

/* A variable that a fixture sets, such as the model's URL, must not keep the user's value. */
static bool is_replaced(const struct policy_rule *rule, json_t *fixtures)
{
    size_t index;
    json_t *root;
    json_array_foreach (fixtures, index, root)
        if (streq(rule->key->name, "env.set") &&
            json_object_get(json_object_get(json_object_get(root, "env"), "set"), rule->text))
            return true;
    return false;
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

static int carry_rule(struct policy *to, const struct policy *from, const struct scene *scene,
                      enum move_kind kind, const struct policy_rule *rule, struct error *err)
{
    if (is_among(rule, never_kept) ||
        (rule->origin.layer == LAYER_DEFAULT && rule->key->shape == KEY_SINGLE))
        return 0;
    if (is_among(rule, for_real_servers))
        return kind == MOVE_BUT_KEYS ? policy_copy_rule(to, rule, NULL, err) : 0;
    /* With the host's own network, these would lead a misled agent to real services. */
    if (kind == MOVE_BUT_KEYS && streq(rule->key->name, "network.forward"))
        return 0;
    if (kind != MOVE_WORKSPACE)
        return move_rule(to, from, scene, rule, err);
    return streq(rule->name, "network.secrets") ? 0 : policy_copy_rule(to, rule, NULL, err);
}

static int add_own(struct policy *policy, json_t *roots, struct error *err)
{
    cleanup_merger struct merger merger = { .policy = policy };
    struct policy_source source = { LAYER_FLAG, .label = "the test's own rules",
                                    .preset = "verify" };
    for (size_t i = 0; (source.root = json_array_get(roots, i)); i++)
        if (policy_merge(&merger, &source, err) < 0)
            return -1;
    return 0;
}

/* The locks have shaped the user's policy, and hold in the run. They come last here, because the
 * rules for the decoy hosts must exist for their limits to be tried. */
struct policy *policy_moved(const struct policy *policy, const struct scene *scene,
                            enum move_kind kind, json_t *fixtures, struct error *err)
{
    bool real_home = kind == MOVE_WORKSPACE;
    cleanup_policy struct policy *moved =
        policy_new(scene->workspace, real_home ? policy->home_dir : scene->home);
    moved->has_managed = policy->has_managed;
    cleanup_free const struct policy_rule **rules = policy_all_rules(policy);
    for (const struct policy_rule **rule = rules; *rule; rule++)
        if (!is_replaced(*rule, fixtures) && carry_rule(moved, policy, scene, kind, *rule, err) < 0)
            return NULL;
    cleanup_json json_t *quiet = json_pack("[{s{sb}}]", "ask", "unattended", true);
    /* The tripwire would read the hidden files of real grants. */
    if (real_home)
        json_array_append_new(quiet, json_pack("{s{ss}}", "network", "secrets", "allow"));
    if (add_own(moved, quiet, err) < 0 || add_own(moved, fixtures, err) < 0)
        return NULL;
    POLICY_FOREACH (lock, &policy->lock)
        if (policy_copy_rule(moved, lock, NULL, err) < 0)
            return NULL;
    for (size_t i = 0; real_home && i < policy->source_files.count; i++)
        strv_add(&moved->source_files, policy->source_files.items[i]);
    return take_ptr(&moved);
}
