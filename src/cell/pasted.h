/* Recognises, in one read from the user's terminal, the user's wish to hand something over. */
#pragma once

#include "base/buf.h"

/* Whether it is Ctrl-V and nothing else, in any of the keyboard protocols. */
bool pasted_is_paste_key(struct cursor typed);

/* If it is one bracketed paste of one absolute path, spelled as terminals do for a dropped file
 * (plain, quoted, with backslashes, or as a file: URL), returns that path. Otherwise NULL. */
must_check char *pasted_path(struct cursor typed);

/* "png", "jpg", "gif" or "webp" by the first bytes of a file, or NULL. */
const char *pasted_image_kind(struct cursor start);
