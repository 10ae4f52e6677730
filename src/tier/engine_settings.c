/* Keeps a container engine from obeying settings, or running images, that a cell could write. */
#include "tier/engine.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/taint.h"
#include "base/text.h"

#include <sys/stat.h>

/* Each path is the variable's value, or else the folder in the home, followed by `below`. Without a
 * variable it is `below` alone. Links in a folder are followed down to `depth`. */
static const struct setting {
    const char *engine, *variable, *in_home, *below;
    int depth;
} settings[] = {
    { "podman", "XDG_CONFIG_HOME", ".config", "containers/containers.conf", 0 },
    { "podman", "XDG_CONFIG_HOME", ".config", "containers/containers.conf.d", 1 },
    { "podman", "XDG_CONFIG_HOME", ".config", "containers/storage.conf", 0 },
    { "podman", "XDG_CONFIG_HOME", ".config", "containers/mounts.conf", 0 },
    { "podman", "XDG_DATA_HOME", ".local/share", "containers/storage", 1 },
    { "podman", "CONTAINERS_CONF", NULL, "", 0 },
    { "podman", "CONTAINERS_CONF_OVERRIDE", NULL, "", 0 },
    { "podman", "CONTAINERS_STORAGE_CONF", NULL, "", 0 },
    { "podman", NULL, NULL, "/etc/containers", 2 },
    { "podman", NULL, NULL, "/usr/share/containers", 3 },
    { "podman", NULL, NULL, "/usr/local/lib/podman", 1 },
    { "podman", NULL, NULL, "/usr/local/libexec/podman", 1 },
    { "podman", NULL, NULL, "/usr/local/bin/conmon", 0 },
    { "podman", NULL, NULL, "/usr/local/sbin/conmon", 0 },
    { "podman", NULL, NULL, "/usr/local/bin/crun", 0 },
    { "podman", NULL, NULL, "/usr/local/sbin/crun", 0 },
    { "podman", NULL, NULL, "/usr/local/bin/runc", 0 },
    { "podman", NULL, NULL, "/usr/local/sbin/runc", 0 },
    { "podman", NULL, NULL, "/var/lib/containers/storage", 0 },
    { "docker", "DOCKER_CONFIG", ".docker", "config.json", 0 },
    { "docker", "DOCKER_CONFIG", ".docker", "cli-plugins", 1 },
    { "docker", "DOCKER_CONFIG", ".docker", "contexts", 3 },
    { "docker", NULL, NULL, "/usr/local/lib/docker/cli-plugins", 1 },
    { "docker", NULL, NULL, "/usr/local/libexec/docker/cli-plugins", 1 },
    { "docker", NULL, NULL, "/var/lib/docker", 0 },
};

/* An engine runs in "/". */
static char *path_of(const struct setting *setting, const struct places *places)
{
    if (!setting->variable)
        return xstrdup(setting->below);
    const char *value = getenv(setting->variable);
    cleanup_free char *base = value && *value    ? path_clean("/", value)
                              : setting->in_home ? path_join(places->home, setting->in_home)
                                                 : NULL;
    return base ? path_clean(base, *setting->below ? setting->below : ".") : NULL;
}

static void list_tree(const char *path, int depth, struct strv *paths)
{
    strv_add(paths, path);
    cleanup_free char *real = depth ? places_resolve(path) : NULL;
    cleanup_dir DIR *dir = real ? fs_open_dir(AT_FDCWD, real) : NULL;
    for (const struct dirent *entry; dir && (entry = fs_next_entry(dir));) {
        cleanup_free char *child = path_join(path, entry->d_name);
        list_tree(child, depth - 1, paths);
    }
}

static int check_path(const char *engine, const struct places *places, const char *path,
                      struct error *err)
{
    enum taint taint = taint_on_way(places, path);
    /* What this run could make counts too: podman reads its settings again to clean up. */
    if (taint == TAINT_NONE ||
        (taint != TAINT_NOW && lstat(path, &(struct stat){ 0 }) < 0 && errno == ENOENT))
        return 0;
    error_set(err, 0, "%s obeys '%s', which a cell could write", engine, path);
    cleanup_free char *advice = taint_advice(path);
    return error_hint(
        err, "%s", taint == TAINT_NOW ? "keep it out of the workspace and of files.write" : advice);
}

int engine_check_settings(const char *engine, const struct places *places, struct error *err)
{
    cleanup_strv struct strv paths = { 0 };
    cleanup_strv struct strv reals = { 0 };
    for (const struct setting *row = settings; row < settings + ARRAY_SIZE(settings); row++) {
        cleanup_free char *path = streq(row->engine, engine) ? path_of(row, places) : NULL;
        if (path) {
            list_tree(path, row->depth, &paths);
            strv_push(&reals, places_resolve(path));
        }
    }
    cleanup_strv struct strv written = { 0 };
    if (taint_list(places, &written, err) < 0)
        return -1;
    for (size_t i = 0; i < written.count; i++)
        for (size_t k = 0; k < reals.count; k++)
            if (path_within(written.items[i], reals.items[k]))
                strv_add(&paths, written.items[i]);
    for (size_t i = 0; i < paths.count; i++)
        if (check_path(engine, places, paths.items[i], err) < 0)
            return -1;
    return 0;
}
