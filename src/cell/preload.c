/* Loads one of riegel's libraries into every program of a cell that uses glibc. */
#include "cell/preload.h"

#include "base/fs.h"
#include "base/inside.h"
#include "base/path.h"
#include "base/places.h"

enum { MAX_LIST = 32 * 1024 };

/* Named in a file and not in LD_PRELOAD, it outlives `env -i`, and musl's loader never sees it. */
int preload_add(struct cell_plan *plan, const char *name, bool has_image, struct error *err)
{
    static const char list[] = "/etc/ld.so.preload";
    cleanup_free char *inside = path_join(INSIDE_DIR "/lib", name);
    cleanup_free char *not_installed = path_join("src/preload", name);
    cleanup_free char *library = places_own_file(not_installed, err);
    if (!library && !(library = places_own_file(name, err)))
        return -1;
    cleanup_buf struct buf libraries = BUF_INIT(MAX_LIST);
    if (has_image || fs_read_trusted(list, &libraries) < 0)
        buf_reset(&libraries);
    buf_printf(&libraries, "\n%s\n", inside);
    cell_plan_add(plan, CELL_BIND, inside, library, 0);
    cell_plan_file(plan, list, libraries.data, libraries.length, 0);
    return 0;
}
