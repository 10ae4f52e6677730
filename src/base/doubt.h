/* Remembers that a file could not be examined, as ferror does for a stream.
 *
 * Most lookups of a launch ask whether there is something to hide or protect, and take a failure
 * for "no". That is sound for a file that is missing or forbidden, but not when the machine is out
 * of memory or descriptors, or the disk fails. So such failures are noted where they occur, and a
 * launch that has met one is refused. The note is the calling thread's own. */
#pragma once

#include "base/error.h"

/* Returns `result`, and keeps errno. Notes the failure if the result is negative. `path` may be
 * NULL. The functions of fs.h that read, and places_resolve, do this by themselves. */
int doubt_note(int result, const char *path);
/* realpath(path, NULL), with its failure noted. */
must_check char *doubt_realpath(const char *path);
must_check int doubt_check(struct error *err);
