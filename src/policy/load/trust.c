/* Remembers which versions of a project's policy the user has vouched for. */
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/load/load.h"

/* One file for each worktree. A format that is not this one simply does not match. */
static char *record_of(const struct digest *digest)
{
    return xasprintf("{\"version\": 1, \"sha256\": \"%s\"}\n", digest->hex);
}

bool policy_is_trusted(const struct places *places, const struct digest *digest)
{
    cleanup_free char *folder = path_join(places->repository_state, "trust");
    cleanup_free char *wanted = record_of(digest);
    cleanup_dir DIR *dir = fs_open_dir(AT_FDCWD, folder);
    for (const struct dirent *entry; dir && (entry = fs_next_entry(dir));) {
        cleanup_buf struct buf text = BUF_INIT(strlen(wanted));
        if (fs_read(dirfd(dir), entry->d_name, &text) == 0 && streq(buf_text(&text), wanted))
            return true;
    }
    return false;
}

int policy_trust(const struct places *places, const struct digest *digest, struct error *err)
{
    cleanup_free char *folder = path_join(places->repository_state, "trust");
    cleanup_free char *record = record_of(digest);
    cleanup_fd int folder_fd = places_make_state(folder, err);
    if (folder_fd < 0)
        return -1;
    if (fs_replace(folder_fd, path_base(places->workspace_state), record, strlen(record), 0600) < 0)
        return error_set(err, errno, "cannot write to '%s'", folder);
    return 0;
}
