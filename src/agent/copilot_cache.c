/* Copilot unpacks 235 MB of its own code at first launch. So that not every repository's private
 * home pays for that, cells see the host's unpacked copy, read-only. */
#include "agent/setup.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/taint.h"
#include "base/text.h"

#define INSIDE_CACHE ".cache/copilot/pkg"
#define COMPLETE ".extraction-complete"

enum { UNPACK_TIMEOUT_MS = 120000 };

static char *host_cache(const struct setup *setup)
{
    const char *own = setup_variable(setup, "COPILOT_PKG_CACHE_HOME");
    if (!own)
        own = setup_variable(setup, "COPILOT_CACHE_HOME");
    const char *shared = setup_variable(setup, "XDG_CACHE_HOME");
    if (own && *own == '/')
        return path_clean("/", own);
    if (shared && *shared == '/')
        return path_clean(shared, "copilot");
    return path_join(setup->places->home, ".cache/copilot");
}

/* Lists each complete copy below `packages`, as "PLATFORM/VERSION". */
static void list_copies(const char *packages, struct strv *copies)
{
    cleanup_dir DIR *platforms = fs_open_dir(AT_FDCWD, packages);
    for (const struct dirent *platform; platforms && (platform = fs_next_entry(platforms));) {
        cleanup_dir DIR *versions = fs_open_dir(dirfd(platforms), platform->d_name);
        for (const struct dirent *version; versions && (version = fs_next_entry(versions));) {
            cleanup_free char *marker = path_join(version->d_name, COMPLETE);
            cleanup_fd int fd = fs_open(dirfd(versions), marker, O_PATH, 0);
            if (fd >= 0 && version->d_name[0] != '.')
                strv_push(copies, path_join(platform->d_name, version->d_name));
        }
    }
}

/* Only the copy from npm says which version it is without being run. */
static bool has_current_copy(const struct places *places, const char *program,
                             const struct strv *copies)
{
    cleanup_free char *real = places_resolve(program);
    cleanup_free char *manifest = path_clean(real, "../package.json");
    cleanup_userfile struct userfile package = { 0 };
    struct error ignored;
    const char *version = userfile_read(&package, places, manifest, &ignored) == 0
                              ? member_text(package.root, "version")
                              : NULL;
    for (size_t i = 0; i < copies->count; i++)
        if (!version || streq(path_base(copies->items[i]), version))
            return true;
    return false;
}

/* Lets the user's own Copilot unpack itself, as it would at any launch. It gets no home, no
 * workspace and no key, and only prints its version. */
static void unpack(const struct places *places, const char *program, const char *cache)
{
    struct error ignored;
    cleanup_free char *node = spawn_find(places, "node", &ignored);
    cleanup_free char *node_folder = node ? path_parent(node) : xstrdup("/bin");
    cleanup_free char *search = xasprintf("PATH=%s:/usr/bin:/bin", node_folder);
    cleanup_free char *where = xasprintf("COPILOT_PKG_CACHE_HOME=%s", cache);
    const struct spawn spawn = {
        .path = program,
        .argv = (const char *[]){ "copilot", "--no-auto-update", "--version", NULL },
        .envp =
            (const char *[]){ search, where, "HOME=/nonexistent", "COPILOT_OFFLINE=true", NULL },
        .own_session = true,
    };
    cleanup_buf struct buf output = BUF_INIT(65536);
    if (spawn_capture(&spawn, NULL, &output, UNPACK_TIMEOUT_MS, &ignored) < 0)
        say("%s; copilot will unpack itself in the cell", ignored.message);
}

int copilot_share_cache(struct setup *setup, struct error *err)
{
    const struct places *places = setup->places;
    cleanup_free char *named = host_cache(setup);
    cleanup_free char *cache = places_resolve(named);
    cleanup_free char *packages = path_join(cache, "pkg");
    cleanup_free char *program = spawn_find(places, "copilot", err);
    if (!program || taint_on_way(places, named) || taint_at(places, packages))
        return 0;

    cleanup_strv struct strv copies = { 0 };
    list_copies(packages, &copies);
    if (!has_current_copy(places, program, &copies)) {
        unpack(places, program, cache);
        strv_free(&copies);
        list_copies(packages, &copies);
    }
    const char *home = setup->launch->spare_home ? setup->launch->spare_home : places->home;
    /* One by one, so that a version that is missing here can still be unpacked beside them. */
    for (size_t i = 0; i < copies.count; i++) {
        cleanup_free char *inside = path_join(INSIDE_CACHE, copies.items[i]);
        cleanup_fd int fd = home_make_folder(&setup->home, inside, err);
        if (fd < 0)
            return -1;
        cleanup_free char *target = path_join(home, inside);
        cleanup_free char *source = path_join(packages, copies.items[i]);
        json_object_set_new_nocheck(setup->launch->binds, target, json_string_nocheck(source));
    }
    return 0;
}
