/* A compressed body decodes alike whole or in two parts, within its limit. */
#include "gateway/inspect/codec.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum codec codec = codec_sniff(cursor_of(data, size));
    cleanup_buf struct buf whole = BUF_INIT(1 << 18);
    cleanup_buf struct buf parts = BUF_INIT(1 << 18);
    if (codec == CODEC_NONE)
        codec = CODEC_DEFLATE;
    if (!codec_decode(codec, cursor_of(data, size), &whole))
        return 0;
    struct decoder *decoder = decoder_new(codec);
    if (decoder_feed(decoder, cursor_of(data, size / 2), &parts) &&
        decoder_feed(decoder, cursor_of(data + size / 2, size - size / 2), &parts) &&
        (!decoder_is_complete(decoder) || parts.length != whole.length))
        abort();
    decoder_free(decoder);
    return 0;
}
