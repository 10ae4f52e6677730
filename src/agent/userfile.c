/* Reads the user's own files. */
#include "agent/userfile.h"

#include "agent/document.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/taint.h"

#include <limits.h>

enum { MAX_LINKS = 40 };

static void replace(char **text, char *with)
{
    free(*text);
    *text = with;
}

char *userfile_resolve(const struct places *places, const char *path)
{
    cleanup_free char *done = xstrdup("/");
    cleanup_free char *rest = xstrdup(path);
    for (unsigned links = 0; *rest;) {
        size_t length = strcspn(rest, "/");
        cleanup_free char *name = xstrndup(rest, length);
        cleanup_free char *next = path_clean(done, name);
        replace(&rest, xstrdup(rest + length + (rest[length] == '/')));

        char target[PATH_MAX];
        ssize_t size = readlink(next, target, sizeof target - 1);
        if (size < 0 && errno != EINVAL)
            return NULL;
        if (size < 0) {
            replace(&done, take_ptr(&next));
            continue;
        }
        if (++links > MAX_LINKS || taint_at(places, next)) {
            errno = links > MAX_LINKS ? ELOOP : EPERM;
            return NULL;
        }
        target[size] = '\0';
        if (*target == '/')
            replace(&done, xstrdup("/"));
        replace(&rest, xasprintf("%s/%s", target, rest));
    }
    return take_ptr(&done);
}

int userfile_read(struct userfile *file, const struct places *places, const char *path,
                  struct error *err)
{
    cleanup_free char *real = userfile_resolve(places, path);
    if (!real && (errno == ENOENT || errno == ENOTDIR || errno == EPERM)) {
        *file = (struct userfile){ .tainted = errno == EPERM };
        file->root = json_object();
        return 0;
    }
    cleanup_buf struct buf text = BUF_INIT(DOCUMENT_MAX_BYTES);
    if (!real || fs_read(AT_FDCWD, real, &text) < 0)
        return error_set(err, errno, "cannot read '%s'", path);
    *file = (struct userfile){
        .root = document_parse(path, buf_cursor(&text), err),
        .exists = true,
        .tainted = taint_at(places, real),
    };
    return file->root ? 0 : error_hint(err, "repair the file, or move it away");
}

void userfile_free(struct userfile *file)
{
    json_decref(take_ptr(&file->root));
}
