/* What a guest's first process does differently under gVisor. */
#pragma once

#include "base/cleanup.h"

#include <sys/types.h>

/* Gives loopback its second address. Both return -1 with errno set. */
must_check int gvisor_add_address(void);
/* The file server shows the user's files as root's. So the command stays root for the guest's
 * kernel, and a user namespace gives it and its files the user's numbers. */
must_check int gvisor_become_user(uid_t uid, gid_t gid);
