/* The kernel's descriptor-based mount calls. All return -1 with errno set. */
#pragma once

#include "base/cleanup.h"

#include <linux/mount.h>
#include <stdbool.h>

#define MOUNT_PLAIN (MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV)
#define MOUNT_READ_ONLY (MOUNT_PLAIN | MOUNT_ATTR_RDONLY)

/* Both return a mount that is attached nowhere yet. `options` lists keys and values in turn, a
 * NULL value for a flag, and ends with a NULL key. A copy takes the mounts below with it. */
must_check int mount_new(const char *type, const char *const *options, unsigned attributes);
must_check int mount_copy(int fd, unsigned attributes);
/* A copy whose top mount, and only that, is writable. */
must_check int mount_copy_writable(int fd);
/* A copy that gets later mounts wherever the original does. */
must_check int mount_copy_following(int fd);

/* MS_SHARED or MS_SLAVE, for the mounts below too. */
must_check int mount_propagate(int mount_fd, unsigned kind);
must_check int mount_restrict(int mount_fd, unsigned attributes, bool recursive);
must_check int mount_attach(int mount_fd, int target_fd);
/* Puts a copy of what is at source_fd on target_fd. */
must_check int mount_bind(int source_fd, int target_fd, unsigned attributes);
must_check int mount_detach(const char *path);

/* The id of the mount that fd is on, or -1. */
long long mount_id(int fd);
