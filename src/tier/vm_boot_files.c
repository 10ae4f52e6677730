/* Keeps a microVM's kernel and initramfs in the state folder. */
#include "tier/vm_boot_files.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/taint.h"
#include "base/text.h"

#include <stdio.h>
#include <sys/file.h>
#include <time.h>

#define PINS "SHA256SUMS"
#define UNFINISHED "unfinished"

enum { FILE_MAX_BYTES = 256 << 20, TEXT_MAX_BYTES = 1 << 20, KEY_LENGTH = 16 };
enum { UNUSED_SECONDS = 24 * 60 * 60 };

static const char *const file_names[VM_BOOT_FILES] = { "kernel", "initramfs" };

void vm_boot_files_free(struct vm_boot_files *files)
{
    for (size_t i = 0; i < VM_BOOT_FILES; i++)
        free(take_ptr(&files->paths[i]));
    free(take_ptr(&files->folder));
    free(take_ptr(&files->remedy));
}

/* An upgrade of a package, or of riegel, changes a source's time or size. */
static int describe_source(const struct places *places, const char *path, struct buf *text,
                           struct error *err)
{
    cleanup_free char *real = realpath(path, NULL);
    struct stat status;
    if (!real || stat(real, &status) < 0)
        return error_set(err, errno, "cannot read '%s'", path);
    if (places && taint_on_way(places, path)) {
        error_set(err, 0, "cannot boot from '%s': a cell could have written it", path);
        return error_hint(err,
                          "install the kernel's package again, and keep it out of files.write");
    }
    buf_printf(text, "%s %lld %lld.%09ld\n", real, (long long)status.st_size,
               (long long)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    return 0;
}

static int name_for(const struct places *places, const struct vm_kernel *kernel,
                    const char *program, struct digest *name, struct error *err)
{
    cleanup_buf struct buf text = BUF_INIT(TEXT_MAX_BYTES);
    if (describe_source(NULL, program, &text, err) < 0 ||
        describe_source(places, kernel->image, &text, err) < 0)
        return -1;
    for (size_t i = 0; i < kernel->modules.count; i++)
        if (describe_source(places, kernel->modules.items[i], &text, err) < 0)
            return -1;
    *name = digest_of(buf_text(&text), text.length);
    name->hex[KEY_LENGTH] = '\0';
    return 0;
}

static void pad(struct buf *archive)
{
    buf_put(archive, "\0\0\0", -archive->length % 4);
}

/* One entry of a "newc" cpio archive: see the kernel's buffer-format.rst. */
static void put_entry(struct buf *archive, const char *name, mode_t mode, const struct buf *content)
{
    size_t length = content ? content->length : 0;
    const size_t fields[13] = { [1] = mode, [4] = 1, [6] = length, [11] = strlen(name) + 1 };
    buf_put_text(archive, "070701");
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
        buf_printf(archive, "%08zX", fields[i]);
    buf_put(archive, name, strlen(name) + 1);
    pad(archive);
    if (content)
        buf_put(archive, buf_text(content), length);
    pad(archive);
}

static int put_file(struct buf *archive, const char *name, const char *path, struct error *err)
{
    cleanup_buf struct buf content = BUF_INIT(FILE_MAX_BYTES);
    if (fs_read_trusted(path, &content) < 0)
        return error_set(err, errno, "cannot read '%s'", path);
    put_entry(archive, name, S_IFREG | 0555, &content);
    return 0;
}

static int make_initramfs(const struct vm_kernel *kernel, const char *program, struct buf *archive,
                          struct error *err)
{
    if (put_file(archive, "init", program, err) < 0)
        return -1;
    put_entry(archive, VM_MODULES, S_IFDIR | 0555, NULL);
    for (size_t i = 0; i < kernel->modules.count; i++) {
        const char *path = kernel->modules.items[i];
        cleanup_free char *name = xasprintf(VM_MODULES "/%03zu-%s", i, path_base(path));
        if (put_file(archive, name, path, err) < 0)
            return -1;
    }
    put_entry(archive, "TRAILER!!!", 0, NULL);
    return archive->overflow ? error_set(err, EFBIG, "cannot make the guest's initramfs") : 0;
}

/* Synced, since a file cut short by a power failure would refuse every later run. */
static int write_file(int folder_fd, const char *name, const struct buf *content)
{
    cleanup_fd int fd = fs_open(folder_fd, name, O_WRONLY | O_CREAT | O_EXCL, 0400);
    return fd < 0 || fs_write_fd(fd, buf_text(content), content->length) < 0 ? -1 : fsync(fd);
}

static void put_pin(struct buf *pins, size_t file, const struct buf *content)
{
    struct digest digest = digest_of(buf_text(content), content->length);
    buf_printf(pins, "%s  %s\n", digest.hex, file_names[file]);
}

static int make_files(int store_fd, const char *name, const struct vm_kernel *kernel,
                      const char *program, struct error *err)
{
    cleanup_buf struct buf image = BUF_INIT(FILE_MAX_BYTES);
    cleanup_buf struct buf archive = BUF_INIT(FILE_MAX_BYTES);
    cleanup_buf struct buf pins = BUF_INIT(TEXT_MAX_BYTES);
    if (fs_read_trusted(kernel->image, &image) < 0)
        return error_set(err, errno, "cannot read '%s'", kernel->image);
    if (make_initramfs(kernel, program, &archive, err) < 0)
        return -1;
    put_pin(&pins, VM_FILE_KERNEL, &image);
    put_pin(&pins, VM_FILE_INITRAMFS, &archive);
    cleanup_fd int fd =
        fs_remove_tree(store_fd, UNFINISHED) < 0 ? -1 : fs_make_dirs(store_fd, UNFINISHED, 0700);
    if (fd < 0 || write_file(fd, file_names[VM_FILE_KERNEL], &image) < 0 ||
        write_file(fd, file_names[VM_FILE_INITRAMFS], &archive) < 0 ||
        write_file(fd, PINS, &pins) < 0 || renameat(store_fd, UNFINISHED, store_fd, name) < 0)
        return error_set(err, errno, "cannot store the guest's kernel and initramfs");
    return 0;
}

/* Each launch touches the folder that it uses. What cannot be removed waits for the next time. */
static void remove_unused(int store_fd)
{
    cleanup_dir DIR *dir = fs_open_dir(store_fd, "");
    struct stat status;
    for (const struct dirent *entry; dir && (entry = fs_next_entry(dir));)
        if (fstatat(store_fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            time(NULL) - status.st_mtime > UNUSED_SECONDS &&
            fs_remove_tree(store_fd, entry->d_name) < 0)
            return;
}

static int ensure_files(const char *store, const char *name, const struct vm_kernel *kernel,
                        const char *program, struct error *err)
{
    cleanup_fd int path_fd = places_make_state(store, err);
    if (path_fd < 0)
        return -1;
    cleanup_fd int store_fd = fs_open(path_fd, "", O_RDONLY | O_DIRECTORY, 0);
    if (store_fd < 0 || flock(store_fd, LOCK_EX) < 0)
        return error_set(err, errno, "cannot lock '%s'", store);
    if (utimensat(store_fd, name, NULL, AT_SYMLINK_NOFOLLOW) == 0)
        return 0;
    remove_unused(store_fd);
    return make_files(store_fd, name, kernel, program, err);
}

static int read_pins(struct vm_boot_files *files, struct error *err)
{
    cleanup_buf struct buf pins = BUF_INIT(TEXT_MAX_BYTES);
    cleanup_free char *path = path_join(files->folder, PINS);
    if (fs_read(AT_FDCWD, path, &pins) < 0)
        return error_set(err, errno, "cannot read '%s'", path);
    struct cursor in = buf_cursor(&pins);
    for (size_t i = 0; i < VM_BOOT_FILES; i++) {
        struct digest *digest = &files->digests[i];
        struct cursor hex;
        if (!cursor_get_part(&in, sizeof digest->hex - 1, &hex) ||
            !cursor_to_text(hex, digest->hex, sizeof digest->hex) || !cursor_skip_text(&in, "  ") ||
            !cursor_skip_text(&in, file_names[i]) || !cursor_skip_text(&in, "\n"))
            return error_set(err, 0, "'%s' is malformed", path);
        files->paths[i] = path_join(files->folder, file_names[i]);
        if (access(files->paths[i], R_OK) < 0)
            return error_set(err, errno, "cannot read '%s'", files->paths[i]);
    }
    return 0;
}

int vm_boot_files_get(struct vm_boot_files *files, const struct places *places,
                      const struct vm_kernel *kernel, const char *program, struct error *err)
{
    cleanup_free char *store = path_join(places->state_dir, "vm");
    struct digest name;
    if (name_for(places, kernel, program, &name, err) < 0 ||
        ensure_files(store, name.hex, kernel, program, err) < 0)
        return -1;
    files->folder = path_join(store, name.hex);
    cleanup_free char *word = text_shell_word(files->folder);
    files->remedy = xasprintf("find out what changed it; to make it afresh: rm -rf %s", word);
    return read_pins(files, err) < 0 ? error_hint(err, "%s", files->remedy) : 0;
}
