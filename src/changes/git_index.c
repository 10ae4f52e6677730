/* Reads any version of a workspace's index. */
#include "changes/git_index.h"

#include "base/fs.h"
#include "base/path.h"
#include "git/layout.h"

#include <sha2.h>

enum {
    INDEX_MAX_BYTES = 512 << 20,
    /* What changes git's view of a file, and is not touched by a refresh. */
    TELLING_FLAGS = GIT_INDEX_ASSUME_UNCHANGED | GIT_INDEX_SKIP_WORKTREE,
};

bool index_visit(struct index_site site, int fd, git_index_visitor *visit, void *context)
{
    cleanup_buf struct buf index = BUF_INIT(INDEX_MAX_BYTES);
    cleanup_free char *folder = path_parent(site.path);
    if (fd < 0 || lseek(fd, 0, SEEK_SET) < 0 || fs_read_fd(fd, &index) < 0)
        return false;
    cleanup_fd int host_fd = tree_open_folder(site.host, site.root, folder, false);
    cleanup_fd int upper_fd =
        site.upper ? tree_open_folder(site.upper, site.root, folder, false) : -1;
    const int folders[] = { host_fd, upper_fd };
    return git_layout_parse_index(buf_cursor(&index), folders, ARRAY_SIZE(folders), visit, context);
}

struct hashing {
    SHA2_CTX hash;
    bool with_flags, saw_flags;
};

static bool hash_entry(void *context, const struct git_index_entry *entry)
{
    struct hashing *hashing = context;
    uint32_t flags = hashing->with_flags ? entry->flags & TELLING_FLAGS : 0;
    SHA256Update(&hashing->hash, (const uint8_t *)entry->path, strlen(entry->path) + 1);
    SHA256Update(&hashing->hash, (const uint8_t *)&entry->mode, sizeof entry->mode);
    SHA256Update(&hashing->hash, entry->object.at, entry->object.left);
    SHA256Update(&hashing->hash, (const uint8_t *)&flags, flags ? sizeof flags : 0);
    hashing->saw_flags |= flags != 0;
    return true;
}

/* Records hold fingerprints: an odd one was made without any flag, and an even one with. */
static uint64_t hash_index(struct index_site site, int fd, bool with_flags)
{
    struct hashing hashing = { .with_flags = with_flags };
    uint8_t sum[SHA256_DIGEST_LENGTH];
    uint64_t fingerprint;
    SHA256Init(&hashing.hash);
    if (!index_visit(site, fd, hash_entry, &hashing))
        return 0;
    SHA256Final(sum, &hashing.hash);
    memcpy(&fingerprint, sum, sizeof fingerprint);
    return hashing.saw_flags ? (fingerprint & ~1ULL) | 2 : fingerprint | 1;
}

uint64_t index_fingerprint(struct index_site site, int fd)
{
    return hash_index(site, fd, true);
}

bool index_matches(struct index_site site, int fd, uint64_t fingerprint)
{
    return fingerprint && hash_index(site, fd, !(fingerprint & 1)) == fingerprint;
}
