/* Tells what part a path plays in a git folder. */
#include "changes/git_paths.h"

#include "base/text.h"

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
