/* Releases memory and descriptors at the end of their scope. Cleanup keeps errno intact. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define must_check __attribute__((warn_unused_result))
#define printf_like(text, first) __attribute__((format(printf, text, first)))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define cleanup(function) __attribute__((cleanup(function)))
#define cleanup_free cleanup(free_pointer)
#define cleanup_fd cleanup(close_fd)
#define cleanup_dir cleanup(close_dir)

static inline void free_pointer(void *pointer)
{
    int saved = errno;
    free(*(void **)pointer);
    errno = saved;
}

/* Closes *fd if it is open, and marks it closed. */
static inline void close_fd(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

static inline void close_dir(DIR **dir)
{
    int saved = errno;
    if (*dir)
        closedir(*dir);
    errno = saved;
}

/* The take functions hand ownership out of a variable that has a cleanup. */
static inline int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

static inline void *take_ptr(void *pointer)
{
    void *taken = *(void **)pointer;
    *(void **)pointer = NULL;
    return taken;
}
