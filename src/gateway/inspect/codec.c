/* Undoes and redoes the compression of a body. */
#include "gateway/inspect/codec.h"

#define ZLIB_CONST
#include <limits.h>
#include <strings.h>
#include <zlib.h>
#include <zstd.h>

enum {
    STEP_BYTES = 32 * 1024,
    ZSTD_MAX_WINDOW_LOG = 23, /* RFC 9659: 8 MiB is the most that HTTP may ask for */
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
};

static const struct {
    const char *name;
    enum codec codec;
} names[] = {
    { "", CODEC_NONE },     { "identity", CODEC_NONE }, { "gzip", CODEC_GZIP },
    { "zstd", CODEC_ZSTD }, { "x-gzip", CODEC_GZIP },   { "deflate", CODEC_DEFLATE },
};

struct decoder {
    z_stream zlib;
    ZSTD_DCtx *zstd; /* NULL for zlib */
    bool complete;
};

enum codec codec_named(const char *encoding)
{
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (strcasecmp(encoding ? encoding : "", names[i].name) == 0)
            return names[i].codec;
    return CODEC_UNKNOWN;
}

enum codec codec_sniff(struct cursor body)
{
    if (cursor_skip_text(&body, "\x1f\x8b\x08"))
        return CODEC_GZIP;
    return cursor_skip_text(&body, "\x28\xb5\x2f\xfd") ? CODEC_ZSTD : CODEC_NONE;
}

static int window_bits(enum codec codec)
{
    return codec == CODEC_GZIP ? GZIP_WINDOW_BITS : MAX_WBITS;
}

struct decoder *decoder_new(enum codec codec)
{
    struct decoder *decoder = xcalloc(1, sizeof *decoder);
    if (codec == CODEC_ZSTD ? !(decoder->zstd = ZSTD_createDCtx())
                            : inflateInit2(&decoder->zlib, window_bits(codec)) != Z_OK)
        abort(); /* out of memory */
    if (decoder->zstd)
        ZSTD_DCtx_setParameter(decoder->zstd, ZSTD_d_windowLogMax, ZSTD_MAX_WINDOW_LOG);
    return decoder;
}

void decoder_free(struct decoder *decoder)
{
    if (decoder && decoder->zstd)
        ZSTD_freeDCtx(decoder->zstd);
    else if (decoder)
        inflateEnd(&decoder->zlib);
    free(decoder);
}

static bool feed_zlib(struct decoder *decoder, struct cursor in, struct buf *out)
{
    z_stream *zlib = &decoder->zlib;
    zlib->next_in = in.at;
    zlib->avail_in = (uInt)in.left;
    do {
        /* gzip may have several members, and a reader takes them all. */
        if (decoder->complete && inflateReset(zlib) != Z_OK)
            return false;
        uint8_t step[STEP_BYTES];
        zlib->next_out = step;
        zlib->avail_out = sizeof step;
        int result = inflate(zlib, Z_NO_FLUSH);
        if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
            return false;
        decoder->complete = result == Z_STREAM_END;
        buf_put(out, step, sizeof step - zlib->avail_out);
    } while (!out->overflow && (zlib->avail_in || (!zlib->avail_out && !decoder->complete)));
    return !out->overflow;
}

static bool feed_zstd(struct decoder *decoder, struct cursor in, struct buf *out)
{
    ZSTD_inBuffer input = { .src = in.at, .size = in.left };
    for (bool more = true; more && !out->overflow;) {
        uint8_t step[STEP_BYTES];
        ZSTD_outBuffer output = { .dst = step, .size = sizeof step };
        size_t result = ZSTD_decompressStream(decoder->zstd, &output, &input);
        if (ZSTD_isError(result))
            return false;
        decoder->complete = result == 0;
        buf_put(out, step, output.pos);
        more = input.pos < input.size || (output.pos == output.size && !decoder->complete);
    }
    return !out->overflow;
}

bool decoder_feed(struct decoder *decoder, struct cursor in, struct buf *out)
{
    if (in.left == 0 || in.left > UINT_MAX)
        return in.left == 0;
    return decoder->zstd ? feed_zstd(decoder, in, out) : feed_zlib(decoder, in, out);
}

bool decoder_is_complete(const struct decoder *decoder)
{
    return decoder->complete;
}

bool codec_decode(enum codec codec, struct cursor in, struct buf *out)
{
    struct decoder *decoder = decoder_new(codec);
    bool decoded = decoder_feed(decoder, in, out) && decoder->complete;
    decoder_free(decoder);
    return decoded;
}

static bool encode_zstd(struct cursor in, struct buf *out)
{
    size_t start = out->length;
    size_t room = ZSTD_compressBound(in.left);
    uint8_t *space = buf_extend(out, room);
    size_t length = space ? ZSTD_compress(space, room, in.at, in.left, 1) : 0;
    buf_truncate(out, start + length);
    return space && !ZSTD_isError(length);
}

static bool encode_zlib(enum codec codec, struct cursor in, struct buf *out)
{
    z_stream zlib = { .next_in = in.at, .avail_in = (uInt)in.left };
    if (in.left > UINT_MAX || deflateInit2(&zlib, Z_BEST_SPEED, Z_DEFLATED, window_bits(codec), 8,
                                           Z_DEFAULT_STRATEGY) != Z_OK)
        return false;
    int result = Z_OK;
    while (result == Z_OK) {
        uint8_t step[STEP_BYTES];
        zlib.next_out = step;
        zlib.avail_out = sizeof step;
        result = deflate(&zlib, Z_FINISH);
        buf_put(out, step, sizeof step - zlib.avail_out);
    }
    deflateEnd(&zlib);
    return result == Z_STREAM_END && !out->overflow;
}

bool codec_encode(enum codec codec, struct cursor in, struct buf *out)
{
    return codec == CODEC_ZSTD ? encode_zstd(in, out) : encode_zlib(codec, in, out);
}
