/* Looks into the thread whose call is waiting. Functions return -1 with errno set. */
#pragma once

#include "trap/trap.h"

#include <sys/stat.h>

must_check int caller_read(const struct trap *trap, uint64_t address, void *out, size_t length);
must_check int caller_write(const struct trap *trap, uint64_t address, const void *data,
                            size_t length);
/* ENAMETOOLONG if the string and its NUL do not fit. */
must_check int caller_read_string(const struct trap *trap, uint64_t address, char *out,
                                  size_t size);

/* Returns a duplicate of one of the caller's descriptors. */
must_check int caller_get_fd(const struct trap *trap, int fd);

/* Returns the caller's current folder, opened with O_PATH. */
must_check int caller_get_cwd(const struct trap *trap);

/* A hint only: stats a path from the caller's folder, following symlinks as this process would. */
must_check int caller_peek(const struct trap *trap, int dir_fd, const char *path, unsigned wanted,
                           struct statx *status);

/* A number from the caller's /proc status, such as "Tgid" in base 10 or "Umask" in base 8. */
must_check int caller_status(const struct trap *trap, const char *field, int base, uint64_t *value);

must_check int caller_umask(const struct trap *trap, uint64_t *mask);

/* Whether the kernel has chosen this thread to take a signal once its call returns. */
bool caller_has_signal(const struct trap *trap);
