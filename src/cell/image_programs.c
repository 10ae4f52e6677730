/* Decides how a cell with an image finds its programs: the image's first, then the host's. */
#include "cell/image.h"

#include "base/embedded.h"
#include "base/fs.h"
#include "base/inside.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/text.h"
#include "cell/trail.h"
#include "policy/policy.h"

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define LENT_DIR INSIDE_DIR "/host"
#define MODULES "/node_modules/"
#define VIA_ENV "#!/usr/bin/env "

enum { SHEBANG_MAX = 256 };

static const char *variable_of(const struct image *image, const char *name)
{
    for (size_t i = image->env->count; i-- > 0;)
        if (starts_with(image->env->items[i], name) && image->env->items[i][strlen(name)] == '=')
            return image->env->items[i] + strlen(name) + 1;
    return NULL;
}

static const char *search_path(const struct image *image)
{
    const char *search = variable_of(image, "PATH");
    return search && *search ? search : DEFAULT_PATH;
}

static bool has_file(const struct image *image, const char *path)
{
    cleanup_free char *real = image_resolve(image, path);
    struct stat status;
    return real && fstatat(image->fd, real + 1, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISREG(status.st_mode);
}

char *image_find_program(const struct image *image, const char *name)
{
    cleanup_strv struct strv folders = { 0 };
    strv_split(&folders, search_path(image), ':');
    for (size_t i = 0; i < folders.count; i++) {
        cleanup_free char *path = path_join(folders.items[i], name);
        if (*path == '/' && has_file(image, path))
            return take_ptr(&path);
    }
    return NULL;
}

static bool is_chosen(const struct policy *policy, const char *name)
{
    POLICY_FOREACH (rule, &policy->env.set)
        if (streq(rule->text, name))
            return true;
    return policy_passes_env(policy, name) != NULL;
}

/* Whether the cell will have the host's own file at this path, as it is spelled. */
static bool is_the_hosts(const struct cell_plan *plan, const struct places *places,
                         const char *path)
{
    cleanup_free char *real = *path == '/' ? places_resolve(path) : NULL;
    return real && (trail_is_shown(plan, real) || path_within(real, places->workspace));
}

static void plan_search_path(const struct image *image, struct cell_plan *plan,
                             const struct places *places)
{
    cleanup_strv struct strv hosts = { 0 };
    cleanup_strv struct strv folders = { 0 };
    strv_split(&hosts, cell_plan_getenv(plan, "PATH"), ':');
    strv_add(&folders, INSIDE_DIR "/bin");
    strv_split(&folders, search_path(image), ':');
    strv_add(&folders, LENT_DIR);
    for (size_t i = 0; i < hosts.count; i++)
        if (is_the_hosts(plan, places, hosts.items[i]))
            strv_add(&folders, hosts.items[i]);
    cleanup_free char *search = strv_join(&folders, ":");
    cell_plan_setenv(plan, "PATH", search);
}

/* Few images have any locale but C.UTF-8, and programs complain of one that is missing. */
static void plan_locale(struct cell_plan *plan, const struct policy *policy)
{
    for (size_t i = plan->env.count; i-- > 0;) {
        cleanup_free char *name = xstrndup(plan->env.items[i], strcspn(plan->env.items[i], "="));
        if (starts_with(name, "LC_") && !is_chosen(policy, name))
            cell_plan_setenv(plan, name, NULL);
    }
    if (!is_chosen(policy, "LANG"))
        cell_plan_setenv(plan, "LANG", "C.UTF-8");
}

void image_plan_environment(const struct image *image, struct cell_plan *plan,
                            const struct places *places, const struct policy *policy)
{
    plan_locale(plan, policy);
    cleanup_strv struct strv names = { 0 };
    embedded_words("cell/image-environment.txt", &names);
    for (size_t i = 0; i < names.count; i++) {
        const char *value = variable_of(image, names.items[i]);
        const char *hosts = cell_plan_getenv(plan, names.items[i]);
        bool is_stale = hosts && *hosts == '/' && !is_the_hosts(plan, places, hosts);
        if ((value || is_stale) && !is_chosen(policy, names.items[i]))
            cell_plan_setenv(plan, names.items[i], value);
    }
    if (!is_chosen(policy, "PATH"))
        plan_search_path(image, plan, places);
    const char *shell = cell_plan_getenv(plan, "SHELL");
    if (!is_chosen(policy, "SHELL") && (!shell || !has_file(image, shell)))
        cell_plan_setenv(plan, "SHELL", has_file(image, "/bin/bash") ? "/bin/bash" : "/bin/sh");
}

/* An npm package is one whole; any other program stands alone. */
static char *installation_of(const char *real)
{
    const char *modules = strstr(real, MODULES);
    const char *end = modules ? strchr(modules + strlen(MODULES), '/') : NULL;
    if (end && modules[strlen(MODULES)] == '@')
        end = strchr(end + 1, '/');
    return end ? xstrndup(real, (size_t)(end - real)) : xstrdup(real);
}

/* Shows the program at its real path, since it may look for its files from there. */
static char *lend(struct cell_plan *plan, const struct places *places, const char *name)
{
    struct error unused;
    cleanup_free char *path = spawn_find(places, name, &unused);
    if (!path)
        return NULL;
    cleanup_free char *real = places_resolve(path);
    cleanup_free char *installation = installation_of(real);
    if (!trail_is_shown(plan, real))
        cell_plan_add(plan, CELL_BIND, installation, installation, 0)->reason = "toolchain";
    char *link = path_join(LENT_DIR, name);
    cell_plan_add(plan, CELL_SYMLINK, link, real, 0);
    return link;
}

static void lend_interpreter(const struct image *image, struct cell_plan *plan,
                             const struct places *places, const char *script)
{
    char line[SHEBANG_MAX] = "";
    cleanup_fd int fd = fs_open_regular(AT_FDCWD, script);
    if (fd < 0 || read(fd, line, sizeof line - 1) < 0 || !starts_with(line, VIA_ENV))
        return;
    char *name = line + strlen(VIA_ENV);
    name[strcspn(name, " \t\n")] = '\0';
    cleanup_free char *own = image_find_program(image, name);
    if (!own && !strchr(name, '/'))
        free(lend(plan, places, name));
}

char *image_plan_program(const struct image *image, struct cell_plan *plan,
                         const struct places *places, const char *name)
{
    char *own = image_find_program(image, name);
    char *lent = own ? NULL : lend(plan, places, name);
    if (lent)
        lend_interpreter(image, plan, places, plan->mounts[plan->mount_count - 1].source);
    return own ? own : lent;
}
