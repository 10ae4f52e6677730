/* Where riegel's own files are inside a cell. The folder is read-only there. */
#pragma once

#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>

#define INSIDE_DIR "/run/riegel"
#define INSIDE_PROGRAM INSIDE_DIR "/bin/riegel"
#define INSIDE_DOOR INSIDE_DIR "/door"
#define INSIDE_GUEST INSIDE_DIR "/riegel-guest" /* only on the tiers that have a guest */

/* A socket file does not lead out of a guest, so there the door has an abstract name. */
static inline socklen_t inside_guest_door(struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){ .sun_family = AF_UNIX, .sun_path = "\0" INSIDE_DOOR };
    return offsetof(struct sockaddr_un, sun_path) + sizeof INSIDE_DOOR;
}
