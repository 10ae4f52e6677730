/* Gives a new user namespace its one user and group. */
#pragma once

#include "base/cleanup.h"

#include <sys/types.h>

/* For the process that has just made it, and was `uid` and `gid` before. Returns -1 with errno. */
must_check int idmap_write(uid_t inner_uid, gid_t inner_gid, uid_t uid, gid_t gid);
