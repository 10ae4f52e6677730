/* Finds an installed kernel that a microVM can boot, and the modules that it needs there. */
#include "tier/vm_kernel.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"

#define MODULES_DIR "/lib/modules"
#define INSTALL "install a kernel for the guest: apt install linux-image-cloud-amd64"

enum { LIST_MAX_BYTES = 16 << 20, LINE_MAX_BYTES = 16 << 10 };

static const char *const needed_modules[] = { "virtio_mmio", "virtio_console", "virtiofs" };

void vm_kernel_free(struct vm_kernel *kernel)
{
    free(take_ptr(&kernel->release));
    free(take_ptr(&kernel->image));
    strv_free(&kernel->modules);
}

/* Finds the line that starts with the module's file: FOLDER/NAME.ko, perhaps compressed. */
static bool find_line(struct cursor list, const char *name, char line[LINE_MAX_BYTES])
{
    cleanup_free char *wanted = xasprintf("/%s.ko", name);
    for (struct cursor next; cursor_get_until(&list, '\n', &next);) {
        const char *found =
            cursor_to_text(next, line, LINE_MAX_BYTES) ? strstr(line, wanted) : NULL;
        if (found && found < line + strcspn(line, ":"))
            return true;
    }
    return false;
}

static void add_once(struct strv *files, const char *file)
{
    if (*file && !strv_contains(files, file))
        strv_add(files, file);
}

bool vm_kernel_add_module(struct cursor dependencies, struct cursor built_in, const char *name,
                          struct strv *files)
{
    char line[LINE_MAX_BYTES];
    if (!find_line(dependencies, name, line))
        return find_line(built_in, name, line);
    /* "FILE: FILE FILE" lists all that the first needs, the most basic last. */
    cleanup_strv struct strv needs = { 0 };
    strv_split(&needs, line, ' ');
    for (size_t i = needs.count; i-- > 0;) {
        *strchrnul(needs.items[i], ':') = '\0';
        add_once(files, needs.items[i]);
    }
    return true;
}

static int read_list(const char *folder, const char *name, struct buf *list, struct error *err)
{
    cleanup_free char *path = path_join(folder, name);
    return fs_read_trusted(path, list) < 0 ? error_set(err, errno, "cannot read '%s'", path) : 0;
}

static int examine(struct vm_kernel *kernel, const char *release, struct error *err)
{
    cleanup_free char *folder = path_join(MODULES_DIR, release);
    kernel->release = xstrdup(release);
    kernel->image = path_join(folder, "vmlinuz");
    if (access(kernel->image, F_OK) < 0) {
        free(kernel->image);
        kernel->image = xasprintf("/boot/vmlinuz-%s", release);
    }
    if (access(kernel->image, R_OK) < 0) {
        error_set(err, errno, "cannot read '%s'", kernel->image);
        return err->code == EACCES
                   ? error_hint(err, "let users read it: chmod a+r %s", kernel->image)
                   : error_hint(err, INSTALL);
    }
    cleanup_buf struct buf dependencies = BUF_INIT(LIST_MAX_BYTES);
    cleanup_buf struct buf built_in = BUF_INIT(LIST_MAX_BYTES);
    if (read_list(folder, "modules.dep", &dependencies, err) < 0 ||
        read_list(folder, "modules.builtin", &built_in, err) < 0)
        return error_hint(err, INSTALL);
    cleanup_strv struct strv files = { 0 };
    for (size_t i = 0; i < ARRAY_SIZE(needed_modules); i++) {
        if (vm_kernel_add_module(buf_cursor(&dependencies), buf_cursor(&built_in),
                                 needed_modules[i], &files))
            continue;
        error_set(err, 0, "kernel %s lacks the module %s", release, needed_modules[i]);
        return error_hint(err, INSTALL);
    }
    for (size_t i = 0; i < files.count; i++)
        strv_push(&kernel->modules, path_clean(folder, files.items[i]));
    return 0;
}

static int best_first(const void *a, const void *b)
{
    const char *first = *(const char *const *)a;
    const char *second = *(const char *const *)b;
    int order = (strstr(second, "cloud") != NULL) - (strstr(first, "cloud") != NULL);
    return order ? order : strverscmp(second, first);
}

int vm_kernel_find(struct vm_kernel *kernel, struct error *err)
{
    cleanup_strv struct strv releases = { 0 };
    cleanup_dir DIR *dir = opendir(MODULES_DIR);
    for (const struct dirent *entry; dir && (entry = fs_next_entry(dir));)
        strv_add(&releases, entry->d_name);
    if (!releases.count) {
        error_set(err, 0, "no kernel is installed in " MODULES_DIR);
        return error_hint(err, INSTALL);
    }
    qsort((void *)releases.items, releases.count, sizeof *releases.items, best_first);
    /* If none will do, the best one's fault is reported. */
    for (size_t i = 0; i < releases.count; i++) {
        struct error later;
        if (examine(kernel, releases.items[i], i ? &later : err) == 0)
            return 0;
        vm_kernel_free(kernel);
    }
    return -1;
}
