/* Files of trusted certificates. */
#include "gateway/keystore.h"
#include "gateway/pem.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cleanup_buf struct buf out = BUF_INIT(1 << 20);
    cleanup_buf struct buf der = BUF_INIT(PEM_MAX_CERTIFICATE);
    struct cursor text = cursor_of(data, size);
    struct cursor subject;
    pem_copy_certificates(text, &out);
    keystore_put(&out, text);
    if (der_find_subject(text, &subject) && subject.left > size)
        abort();
    while (pem_next_certificate(&text, &der))
        if (der_find_subject(buf_cursor(&der), &subject) && subject.left > der.length)
            abort();
    return 0;
}
