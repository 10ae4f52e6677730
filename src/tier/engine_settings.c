/* Keeps a container engine from obeying settings, or running images, that a cell could write. */
#include "tier/engine.h"

#include "base/path.h"
#include "base/taint.h"
#include "base/text.h"

#include <sys/stat.h>

/* Each path is the variable's value, or else the folder in the home, followed by `below`. */
static const struct setting {
    const char *engine, *variable, *in_home, *below;
} settings[] = {
    { "podman", "XDG_CONFIG_HOME", ".config", "containers/containers.conf" },
    { "podman", "XDG_CONFIG_HOME", ".config", "containers/containers.conf.d" },
    { "podman", "XDG_CONFIG_HOME", ".config", "containers/storage.conf" },
    { "podman", "XDG_CONFIG_HOME", ".config", "containers/mounts.conf" },
    { "podman", "XDG_DATA_HOME", ".local/share", "containers/storage" },
    { "podman", "CONTAINERS_CONF", NULL, "" },
    { "podman", "CONTAINERS_CONF_OVERRIDE", NULL, "" },
    { "podman", "CONTAINERS_STORAGE_CONF", NULL, "" },
    { "docker", "DOCKER_CONFIG", ".docker", "config.json" },
    { "docker", "DOCKER_CONFIG", ".docker", "cli-plugins" },
    { "docker", "DOCKER_CONFIG", ".docker", "contexts" },
};

/* An engine runs in "/". */
static char *path_of(const struct setting *setting, const struct places *places)
{
    const char *value = getenv(setting->variable);
    cleanup_free char *base = value && *value    ? path_clean("/", value)
                              : setting->in_home ? path_join(places->home, setting->in_home)
                                                 : NULL;
    return base ? path_clean(base, *setting->below ? setting->below : ".") : NULL;
}

int engine_check_settings(const char *engine, const struct places *places, struct error *err)
{
    for (const struct setting *row = settings; row < settings + ARRAY_SIZE(settings); row++) {
        cleanup_free char *path = streq(row->engine, engine) ? path_of(row, places) : NULL;
        enum taint taint = path ? taint_on_way(places, path) : TAINT_NONE;
        /* What this run could make counts too: podman reads its settings again to clean up. */
        if (taint == TAINT_NONE || (taint != TAINT_NOW && lstat(path, &(struct stat){ 0 }) < 0))
            continue;
        error_set(err, 0, "%s obeys '%s', which a cell could write", engine, path);
        cleanup_free char *advice = taint_advice(path);
        return error_hint(err, "%s",
                          taint == TAINT_NOW ? "keep it out of the workspace and of files.write"
                                             : advice);
    }
    return 0;
}
