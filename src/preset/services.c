/* Fills in the presets for GitHub and for Amazon Bedrock. */
#include "base/text.h"
#include "policy/glob.h"
#include "preset/draft.h"
#include "preset/remote.h"

static void spare_default_branch(struct draft *draft, const char *branch)
{
    json_t *git = json_object_get(json_array_get(draft_object(draft, "network.allow"), 0), "git");
    cleanup_free char *name = branch ? glob_quote(branch) : NULL;
    json_object_set_new(git, "except",
                        name ? json_pack("[s+]", "refs/heads/", name)
                             : json_pack("[ssss]", "refs/heads/main", "refs/heads/master",
                                         "refs/heads/trunk", "refs/heads/develop"));
}

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value;
}

/* gh reads these variables, in this order, before its own store. */
static void add_github_token(struct draft *draft, const char *host, const char *api_host)
{
    bool own_server = streq(host, api_host);
    const char *name = own_server ? "GH_ENTERPRISE_TOKEN" : "GH_TOKEN";
    const char *other = own_server ? "GITHUB_ENTERPRISE_TOKEN" : "GITHUB_TOKEN";
    const char *set = is_set(name) ? name : is_set(other) ? other : NULL;
    json_t *from =
        set ? json_pack("{ss}", "env", set)
            : json_pack("{s[sssss]}", "command", "gh", "auth", "token", "--hostname", host);
    json_object_set_new(draft_object(draft, "credentials"), name,
                        json_pack("{so s[ss]}", "from", from, "hosts", host, api_host));
    if (!streq(host, "github.com"))
        draft_setenv(draft, "GH_HOST", host);
}

/* A policy for all of a user's projects may name the preset, so one that is elsewhere still runs.
 */
static int allow_nothing(struct draft *draft, const struct remote *known, const struct remote *now)
{
    json_object_clear(draft->root);
    if (draft->request->defaults_only)
        return 0;
    if (now->name && !known->name)
        draft_warn(draft,
                   "allows nothing: a cell may have set 'origin' to %s; if that is right, "
                   "run 'riegel policy trust'",
                   now->name);
    else
        draft_warn(draft,
                   "allows nothing: 'origin' is not a repository on github.com or on $GH_HOST");
    return 0;
}

int fit_github_pr(struct draft *draft, struct error *err)
{
    cleanup_remote struct remote known = { 0 };
    cleanup_remote struct remote now = { 0 };
    if (remote_recall(draft->request->places, &known, err) < 0)
        return -1;
    remote_read(draft->request->places, &now);
    cleanup_free char *copy = xstrdup(known.name ? known.name : "");
    char *repository = copy;
    strsep(&repository, "/");
    const char *host = copy;
    const char *own_host = draft_getenv(draft, "GH_HOST");
    host = streq(host, "ssh.github.com") ? "github.com" : host;
    bool hosted = streq(host, "github.com");
    if (!repository || !strchr(repository, '/') ||
        strchr(repository, '/') != strrchr(repository, '/') ||
        (!hosted && (!own_host || strcasecmp(own_host, host) != 0)))
        return allow_nothing(draft, &known, &now);
    if (now.name && known.name && !streq(now.name, known.name) && !draft->request->defaults_only)
        draft_warn(draft,
                   "keeps to %s, though 'origin' is now %s; if that is right, run "
                   "'riegel policy trust'",
                   known.name, now.name);

    hosted = hosted || ends_with(host, ".ghe.com");
    cleanup_free char *api_host = xasprintf("%s%s", hosted ? "api." : "", host);
    draft_fill(draft, "$HOST", host);
    draft_fill(draft, "$API_HOST", api_host);
    draft_fill(draft, "$REST", hosted ? "" : "/api/v3");
    draft_fill(draft, "$GRAPHQL", hosted ? "/graphql" : "/api/graphql");
    draft_fill(draft, "$REPO", repository);
    spare_default_branch(draft, known.branch);
    add_github_token(draft, host, api_host);
    return 0;
}

int fit_bedrock(struct draft *draft, struct error *err)
{
    const char *region = draft_getenv(draft, "AWS_REGION");
    region = region ? region : draft_getenv(draft, "AWS_DEFAULT_REGION");
    cleanup_json json_t *settings = json_object();
    if (!region) {
        const char *profile = draft_getenv(draft, "AWS_PROFILE");
        cleanup_free char *path = draft_path(draft, "AWS_CONFIG_FILE", ".aws/config");
        cleanup_free char *key = profile && !streq(profile, "default")
                                     ? xasprintf("profile %s.region", profile)
                                     : xstrdup("default.region");
        draft_read_settings(draft, path, SETTINGS_PYTHON, settings);
        region = settings_get(settings, key);
    }
    region = region ? region : "us-east-1";
    if (region[strspn(region, "abcdefghijklmnopqrstuvwxyz0123456789-")]) {
        error_set(err, 0, "'%.80s' is not an AWS region", region);
        return error_hint(err, "set AWS_REGION to one such as eu-central-1");
    }
    draft_fill(draft, "$REGION", region);
    draft_fill(draft, "$DOMAIN", starts_with(region, "cn-") ? "amazonaws.com.cn" : "amazonaws.com");
    return 0;
}
