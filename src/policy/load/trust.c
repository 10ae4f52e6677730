/* Remembers which versions of a project's policy the user has vouched for. */
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/load/load.h"

#define FORMAT_KEY "{\"version\": "

enum { TRUST_FORMAT = 1, RECORD_MAX_BYTES = 4096 };

/* One file for each worktree. */
static char *record_of(const struct digest *digest)
{
    return xasprintf(FORMAT_KEY "%d, \"sha256\": \"%s\"}\n", TRUST_FORMAT, digest->hex);
}

int policy_is_trusted(const struct places *places, const struct digest *digest, struct error *err)
{
    cleanup_free char *folder = path_join(places->repository_state, "trust");
    cleanup_free char *wanted = record_of(digest);
    cleanup_dir DIR *dir = fs_open_dir(AT_FDCWD, folder);
    for (const struct dirent *entry; dir && (entry = fs_next_entry(dir));) {
        cleanup_buf struct buf text = BUF_INIT(RECORD_MAX_BYTES);
        cleanup_free char *path = path_join(folder, entry->d_name);
        if (fs_read(dirfd(dir), entry->d_name, &text) < 0 ||
            !starts_with(buf_text(&text), FORMAT_KEY))
            continue;
        long long format = strtoll(buf_text(&text) + strlen(FORMAT_KEY), NULL, 10);
        if (places_check_format(err, path, format, TRUST_FORMAT) < 0)
            return error_hint(err, "use the newer riegel that wrote it, or remove that file");
        if (streq(buf_text(&text), wanted))
            return 1;
    }
    return 0;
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
