/* Builds a cell's environment from an allow list. */
#include "cell/environment.h"

#include "base/embedded.h"
#include "base/inside.h"
#include "base/text.h"
#include "policy/glob.h"
#include "policy/policy.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

static bool is_listed(const struct strv *patterns, const char *name)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (patterns->items[i][0] == name[0] && glob_match(patterns->items[i], name, 0))
            return true;
    return false;
}

static void inherit(struct cell_plan *plan, const struct policy *policy)
{
    cleanup_strv struct strv harmless = { 0 };
    embedded_words("cell/environment.txt", &harmless);
    for (char **entry = environ; *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        cleanup_free char *name = equals ? xstrndup(*entry, (size_t)(equals - *entry)) : NULL;
        if (name && (is_listed(&harmless, name) || policy_passes_env(policy, name)))
            cell_plan_setenv(plan, name, equals + 1);
    }
}

/* Keeps the user's spelling of a folder, if it leads there. */
static void set_folder(struct cell_plan *plan, const char *name, const char *real)
{
    const char *spelling = getenv(name);
    cleanup_free char *resolved = spelling && *spelling == '/' ? realpath(spelling, NULL) : NULL;
    cell_plan_setenv(plan, name, resolved && streq(resolved, real) ? spelling : real);
}

void environment_build(struct cell_plan *plan, const struct places *places,
                       const struct policy *policy)
{
    inherit(plan, policy);
    set_folder(plan, "HOME", places->home);
    set_folder(plan, "PWD", places->cwd);
    cleanup_free char *runtime = xasprintf("/run/user/%u", getuid());
    cell_plan_setenv(plan, "XDG_RUNTIME_DIR", runtime);
    POLICY_FOREACH (rule, &policy->env.set)
        cell_plan_setenv(plan, rule->text, rule->value);

    const char *search = cell_plan_getenv(plan, "PATH");
    cleanup_free char *extended =
        xasprintf("%s/bin:%s", INSIDE_DIR, search ? search : DEFAULT_PATH);
    cell_plan_setenv(plan, "PATH", extended);
}
