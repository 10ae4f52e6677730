/* Stands in for the C library's functions that make trapped calls from within it. */
#include "preload/shim.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { RANDOM_LETTERS = 6, NAME_ATTEMPTS = 1000 };

/* The C library's own fopen, under a name that nothing replaces. */
FILE *library_fopen(const char *path, const char *mode) __asm__("_IO_fopen");

REPLACE(FILE *, fopen, const char *path, const char *mode)
{
    FILE *file;
    do
        file = library_fopen(path, mode);
    while (!file && errno == EINTR && !shim_open_may_wait(AT_FDCWD, path));
    return file;
}

REPLACE(int, remove, const char *path)
{
    int result = shim_call(SYS_unlinkat, AT_FDCWD, (long)path, 0, 0, 0);
    if (result < 0 && errno == EISDIR)
        result = shim_call(SYS_unlinkat, AT_FDCWD, (long)path, AT_REMOVEDIR, 0, 0);
    return result;
}

/* Makes a file, or a folder if `flags` is O_DIRECTORY, under a free name that fits the pattern. */
static int make_unique(char *pattern, int suffix_length, int flags)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    long start = (long)strlen(pattern) - suffix_length - RANDOM_LETTERS;
    if (suffix_length < 0 || start < 0 || strncmp(pattern + start, "XXXXXX", RANDOM_LETTERS) != 0) {
        errno = EINVAL;
        return -1;
    }
    for (int attempt = 0; attempt < NAME_ATTEMPTS; attempt++) {
        unsigned char random[RANDOM_LETTERS];
        if (syscall(SYS_getrandom, random, sizeof random, 0) < 0)
            return -1;
        for (int i = 0; i < RANDOM_LETTERS; i++)
            pattern[start + i] = letters[random[i] % (sizeof letters - 1)];
        int result = flags == O_DIRECTORY
                         ? shim_call(SYS_mkdirat, AT_FDCWD, (long)pattern, 0700, 0, 0)
                         : shim_open_at(AT_FDCWD, pattern, flags | O_RDWR | O_CREAT | O_EXCL, 0600);
        if (result >= 0 || errno != EEXIST)
            return result;
    }
    return -1;
}

REPLACE(int, mkostemps, char *pattern, int suffix_length, int flags)
{
    return make_unique(pattern, suffix_length, flags & ~(O_ACCMODE | O_DIRECTORY));
}

REPLACE(int, mkostemp, char *pattern, int flags)
{
    return make_unique(pattern, 0, flags & ~(O_ACCMODE | O_DIRECTORY));
}

REPLACE(int, mkstemps, char *pattern, int suffix_length)
{
    return make_unique(pattern, suffix_length, 0);
}

REPLACE(int, mkstemp, char *pattern)
{
    return make_unique(pattern, 0, 0);
}

REPLACE(char *, mkdtemp, char *pattern)
{
    return make_unique(pattern, 0, O_DIRECTORY) < 0 ? NULL : pattern;
}

REPLACE(FILE *, tmpfile, void)
{
    char path[] = P_tmpdir "/tmpfXXXXXX";
    int fd = make_unique(path, 0, 0);
    if (fd < 0)
        return NULL;
    shim_call(SYS_unlinkat, AT_FDCWD, (long)path, 0, 0, 0);
    FILE *file = fdopen(fd, "w+");
    if (!file)
        syscall(SYS_close, fd);
    return file;
}

ALSO(fopen64, fopen);
ALSO(mkostemps64, mkostemps);
ALSO(mkostemp64, mkostemp);
ALSO(mkstemps64, mkstemps);
ALSO(mkstemp64, mkstemp);
ALSO(tmpfile64, tmpfile);
