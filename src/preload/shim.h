/* What the files of the preloaded library share. */
#pragma once

/* Takes the place of the C library's function of this name. The definition goes by another name,
 * so that it need not agree with how any one C library spells the declaration. */
#define REPLACE(type, name, ...) \
    __attribute__((visibility("default"))) type shim_##name(__VA_ARGS__) __asm__(#name); \
    type shim_##name(__VA_ARGS__)

#define ALSO(name, original) \
    __attribute__(( \
        visibility("default"), \
        alias(#original))) extern __typeof__(shim_##original) shim_##name __asm__(#name)

/* Both set errno. */
int shim_open_at(int dir_fd, const char *path, int flags, unsigned mode);
int shim_call(long number, long a, long b, long c, long d, long e);
/* Whether an open of this path can wait for long, so that a signal rightly ends it. */
int shim_open_may_wait(int dir_fd, const char *path);
