/* Base64. */
#pragma once

#include "base/buf.h"

/* Standard alphabet, with padding. */
void base64_encode(struct cursor in, struct buf *out);
/* Padding is optional. Fails on any other character. */
must_check bool base64_decode(struct cursor in, struct buf *out);
