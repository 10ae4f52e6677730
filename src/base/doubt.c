/* Remembers that a file could not be examined. */
#include "base/doubt.h"

#include <stdbool.h>
#include <stdio.h>

static _Thread_local int first_code;
static _Thread_local char first_path[256];

static bool says_nothing_about_the_file(int code)
{
    return code == ENOMEM || code == EMFILE || code == ENFILE || code == EIO || code == ESTALE ||
           code == ETIMEDOUT || code == EUCLEAN;
}

int doubt_note(int result, const char *path)
{
    if (result < 0 && !first_code && says_nothing_about_the_file(errno)) {
        first_code = errno;
        snprintf(first_path, sizeof first_path, "%s", path ? path : "");
        errno = first_code;
    }
    return result;
}

char *doubt_realpath(const char *path)
{
    char *real = realpath(path, NULL);
    doubt_note(real ? 0 : -1, path);
    return real;
}

int doubt_check(struct error *err)
{
    if (!first_code)
        return 0;
    if (*first_path)
        error_set(err, first_code, "cannot examine '%s'", first_path);
    else
        error_set(err, first_code, "cannot read a file");
    return error_hint(err, "nothing was run, since it may bear on what is hidden or protected; "
                           "mend the cause and start again");
}
