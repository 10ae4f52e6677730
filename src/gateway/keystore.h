/* Writes certificates as a Java key store. */
#pragma once

#include "base/buf.h"

/* Appends a JKS file, under Java's usual password, that trusts each certificate of the PEM text. */
void keystore_put(struct buf *out, struct cursor pem);
