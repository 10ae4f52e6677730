/* Works on paths as text. */
#include "base/path.h"

#include "base/buf.h"
#include "base/text.h"

const char *path_below(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    if (strncmp(path, folder, length) != 0)
        return NULL;
    if (length == 0 || folder[length - 1] == '/' || path[length] == '\0')
        return path + length;
    return path[length] == '/' ? path + length + 1 : NULL;
}

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_parent(const char *path)
{
    size_t length = (size_t)(path_base(path) - path);
    return xstrndup(path, length > 1 ? length - 1 : length);
}

char *path_join(const char *folder, const char *name)
{
    bool slash = *folder && *name && !ends_with(folder, "/");
    return xasprintf("%s%s%s", folder, slash ? "/" : "", name);
}

char *path_clean(const char *base, const char *path)
{
    cleanup_free char *whole = path_join(*path == '/' ? "" : base, path);
    struct buf out = BUF_INIT(strlen(whole) + 1);
    char *rest = NULL;
    for (char *name = strtok_r(whole, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
        if (streq(name, "..")) {
            const char *slash = strrchr(buf_text(&out), '/');
            buf_truncate(&out, slash ? (size_t)(slash - buf_text(&out)) : 0);
        } else if (!streq(name, ".")) {
            buf_put_u8(&out, '/');
            buf_put_text(&out, name);
        }
    }
    if (out.length == 0)
        buf_put_u8(&out, '/');
    return buf_take_text(&out);
}
