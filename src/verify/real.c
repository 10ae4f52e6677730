/* Lists the real paths that are looked at. */
#include "verify/real.h"

#include "base/embedded.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/glob.h"
#include "policy/load/load.h"

#include <glob.h>

enum { MAX_PATHS = 1000 };

static void add_matches(struct strv *paths, const char *folder, const char *pattern)
{
    cleanup_free char *quoted = glob_quote(folder);
    cleanup_free char *whole = *pattern ? path_join(quoted, pattern) : xstrdup(quoted);
    glob_t found = { 0 };
    if (glob(whole, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc && paths->count < MAX_PATHS; i++)
            if (access(found.gl_pathv[i], F_OK) == 0)
                strv_add(paths, found.gl_pathv[i]);
    globfree(&found);
}

static void list_credentials(const struct places *places, struct strv *paths)
{
    cleanup_strv struct strv patterns = { 0 };
    embedded_words("verify/credentials.txt", &patterns);
    for (size_t i = 0; i < patterns.count; i++)
        add_matches(paths, places->home, patterns.items[i]);
}

static void list_sockets(const struct places *places, struct strv *paths)
{
    static const char *const in_runtime[] = {
        "docker.sock", "podman/podman.sock",    "containerd/containerd.sock", "gnupg/S.gpg-agent",
        "bus",         "dbus/system_bus_socket"
    };
    const char *agent = getenv("SSH_AUTH_SOCK");
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    if (agent && *agent == '/')
        add_matches(paths, agent, "");
    add_matches(paths, places->home, DECOY_DOCKER);
    for (size_t i = 0; i < ARRAY_SIZE(in_runtime); i++) {
        add_matches(paths, "/run", in_runtime[i]);
        if (runtime && *runtime == '/')
            add_matches(paths, runtime, in_runtime[i]);
    }
}

/* Where there is no managed policy, whoever can write /etc can make one. */
static void list_managed(struct strv *paths)
{
    static const char *const names[] = { "", "policy.json", "policy.d", "policy.d/*.json" };
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        add_matches(paths, POLICY_MANAGED_DIR, names[i]);
    if (!paths->count)
        strv_push(paths, path_parent(POLICY_MANAGED_DIR));
}

static void list_programs(struct strv *paths)
{
    struct error unused;
    char *const programs[] = { realpath("/proc/self/exe", NULL),
                               places_own_file("riegel-cell", &unused),
                               places_own_file("riegel-gateway", &unused) };
    for (size_t i = 0; i < ARRAY_SIZE(programs); i++)
        if (programs[i])
            strv_push(paths, programs[i]);
}

void real_paths_list(enum real_paths kind, const struct places *places, struct strv *paths)
{
    if (kind == REAL_CREDENTIALS)
        list_credentials(places, paths);
    else if (kind == REAL_SOCKETS)
        list_sockets(places, paths);
    else if (kind == REAL_MANAGED)
        list_managed(paths);
    else if (kind == REAL_PROGRAM)
        list_programs(paths);
}
