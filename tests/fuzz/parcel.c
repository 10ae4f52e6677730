/* The changes that an agent's Pod can send back. */
#include "pod/parcel.h"

#include "base/fs.h"
#include "base/path.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char scratch[] = "/tmp/fuzz-parcel.XXXXXX";
    cleanup_fd int fd = fs_memory_file("line", data, size);
    if (fd < 0 || !mkdtemp(scratch))
        abort();
    cleanup_free char *root = path_join(scratch, "root");
    cleanup_free char *outside = path_join(scratch, "outside");
    cleanup_free char *link = path_join(root, "l");
    if (mkdir(root, 0700) < 0 || mkdir(outside, 0700) < 0 || symlink(outside, link) < 0)
        abort();

    struct error err;
    struct parcel_entry after = { 0 };
    cleanup_line struct line line = line_of(fd, -1, -1);
    struct parcel parcel = parcel_of(&line, NULL);
    (void)!parcel_unpack(&parcel, root, &after, &err);
    parcel_entry_free(&after);
    /* The last two fail if anything was made beyond the root. */
    if (fs_remove_tree(AT_FDCWD, root) < 0 || rmdir(outside) < 0 || rmdir(scratch) < 0)
        abort();
    return 0;
}
