/* Finds the real agent behind the scripts of `riegel shim`. */
#include "cli/shims.h"

#include "base/path.h"
#include "base/spawn.h"
#include "base/text.h"

static void split_path(struct strv *folders)
{
    const char *search = getenv("PATH");
    if (search)
        strv_split(folders, search, ':');
}

void shims_leave_path(void)
{
    cleanup_strv struct strv folders = { 0 };
    split_path(&folders);
    size_t count = folders.count;
    for (size_t i = count; i-- > 0;)
        if (spawn_is_shim_folder(folders.items[i]))
            strv_remove(&folders, i);
    cleanup_free char *rest = strv_join(&folders, ":");
    if (folders.count < count)
        setenv("PATH", *rest ? rest : "/usr/bin:/bin", 1);
}

int shims_step_aside(const struct strv *argv, struct error *err)
{
    cleanup_strv struct strv folders = { 0 };
    split_path(&folders);
    for (size_t i = 0; i < folders.count; i++) {
        /* A link to a shim would lead back here for ever. */
        cleanup_free char *path = path_join(folders.items[i], argv->items[0]);
        cleanup_free char *real = realpath(path, NULL);
        cleanup_free char *real_folder = real ? path_parent(real) : NULL;
        if (real && !spawn_is_shim_folder(real_folder))
            execv(path, argv->items);
    }
    error_set(err, 0, "cannot find '%s' in this cell", argv->items[0]);
    return error_hint(err, "install it on the host, in a folder on PATH");
}
