/* Tells what part a path plays in a git folder. */
#include "changes/git_paths.h"

#include "base/fs.h"
#include "base/text.h"
#include "git/index.h"

#include <sha2.h>

enum { INDEX_MAX_BYTES = 512 << 20 };

/* A name that ends in a slash stands for that folder and all in it, and "*" for any ending. */
static const struct {
    const char *name;
    enum git_role role;
} roles[] = {
    { "objects/info/alternates", GIT_ROLE_OTHER },
    { "objects/info/http-alternates", GIT_ROLE_OTHER },
    { "objects/", GIT_ROLE_OBJECT },
    { "lfs/", GIT_ROLE_OBJECT },
    { "sharedindex.*", GIT_ROLE_OBJECT },
    { "refs/", GIT_ROLE_REF },
    { "packed-refs", GIT_ROLE_REF },
    { "logs/", GIT_ROLE_REFLOG },
    { "reftable/", GIT_ROLE_REFTABLE },
    { "index", GIT_ROLE_INDEX },
    { "info/refs", GIT_ROLE_SCRATCH },
    { "AUTO_MERGE", GIT_ROLE_SCRATCH },
    { "COMMIT_EDITMSG", GIT_ROLE_SCRATCH },
    { "FETCH_HEAD", GIT_ROLE_SCRATCH },
    { "ORIG_HEAD", GIT_ROLE_SCRATCH },
    { "gc.log", GIT_ROLE_SCRATCH },
    { "hooks/", GIT_ROLE_OTHER },
};

static bool matches(const char *pattern, const char *name)
{
    size_t length = strlen(pattern) - 1;
    if (pattern[length] != '/' && pattern[length] != '*')
        return streq(pattern, name);
    return strncmp(pattern, name, length) == 0 &&
           (pattern[length] == '*' || name[length] == '/' || !name[length]);
}

static const char *next_name(const char *name)
{
    const char *slash = strchr(name, '/');
    return slash ? slash + 1 : NULL;
}

struct git_path git_path_of(enum journal_root root, const char *path)
{
    const char *name = path;
    if (root != JOURNAL_GIT) {
        while (name && !matches(".git/", name))
            name = next_name(name);
        if (!name)
            return (struct git_path){ GIT_ROLE_NONE, path };
    }
    const char *start = name;
    for (; name; name = next_name(name)) {
        /* What follows either is a name of the user's choice. */
        if ((starts_with(name, "worktrees/") || starts_with(name, "modules/")) &&
            !(name = next_name(next_name(name))))
            break;
        for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
            if (matches(roles[i].name, name))
                return (struct git_path){ ends_with(name, ".lock") ? GIT_ROLE_OTHER : roles[i].role,
                                          name };
    }
    return (struct git_path){ GIT_ROLE_OTHER, start };
}

static bool hash_entry(void *context, const struct git_index_entry *entry)
{
    SHA256Update(context, (const uint8_t *)entry->path, strlen(entry->path) + 1);
    SHA256Update(context, (const uint8_t *)&entry->mode, sizeof entry->mode);
    SHA256Update(context, entry->object.at, entry->object.left);
    return true;
}

uint64_t git_index_fingerprint(int fd)
{
    static const size_t id_sizes[] = { 20, 32 };
    cleanup_buf struct buf index = BUF_INIT(INDEX_MAX_BYTES);
    if (fd < 0 || fs_read_fd(fd, &index) < 0)
        return 0;
    for (size_t i = 0; i < ARRAY_SIZE(id_sizes); i++) {
        SHA2_CTX hash;
        uint8_t sum[SHA256_DIGEST_LENGTH];
        uint64_t fingerprint;
        SHA256Init(&hash);
        if (!git_index_read(buf_cursor(&index), id_sizes[i], hash_entry, &hash))
            continue;
        SHA256Final(sum, &hash);
        memcpy(&fingerprint, sum, sizeof fingerprint);
        return fingerprint | 1;
    }
    return 0;
}
