/* Undoes and redoes the compression of a body. No I/O. */
#pragma once

#include "base/buf.h"

enum codec { CODEC_NONE, CODEC_GZIP, CODEC_DEFLATE, CODEC_ZSTD, CODEC_UNKNOWN };

/* From the value of Content-Encoding, which may be NULL. */
enum codec codec_named(const char *encoding);
/* From the first bytes of a body; CODEC_NONE if they are not those of gzip or zstd. */
enum codec codec_sniff(struct cursor body);

struct decoder;

/* For CODEC_GZIP, CODEC_DEFLATE or CODEC_ZSTD. */
must_check struct decoder *decoder_new(enum codec codec);
void decoder_free(struct decoder *decoder);
/* Appends what these bytes decode to. Fails on broken input, or with out->overflow set. */
must_check bool decoder_feed(struct decoder *decoder, struct cursor in, struct buf *out);
/* Whether the input so far ends where a stream may end. */
bool decoder_is_complete(const struct decoder *decoder);

/* The same for a whole body. */
must_check bool codec_decode(enum codec codec, struct cursor in, struct buf *out);
must_check bool codec_encode(enum codec codec, struct cursor in, struct buf *out);
