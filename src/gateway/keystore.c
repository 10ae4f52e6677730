/* Writes certificates as a Java key store, in the JKS format that every Java reads. */
#include "gateway/keystore.h"

#include "gateway/pem.h"

#include <sha1.h>
#include <stdio.h>
#include <string.h>

#define MAGIC 0xfeedfeedU
#define PASSWORD "changeit"
#define DIGEST_SALT "Mighty Aphrodite"

enum { VERSION = 2, TRUSTED_CERTIFICATE = 2 };

static void put_short_text(struct buf *out, const char *text)
{
    buf_put_u16(out, (uint16_t)strlen(text));
    buf_put_text(out, text);
}

void keystore_put(struct buf *out, struct cursor pem)
{
    cleanup_buf struct buf der = BUF_INIT(PEM_MAX_CERTIFICATE);
    cleanup_buf struct buf entries = BUF_INIT(out->max);
    uint32_t count = 0;
    while (pem_next_certificate(&pem, &der)) {
        char alias[32];
        snprintf(alias, sizeof alias, "riegel-%u", count++);
        buf_put_u32(&entries, TRUSTED_CERTIFICATE);
        put_short_text(&entries, alias);
        buf_put_u64(&entries, 0); /* when it was added */
        put_short_text(&entries, "X.509");
        buf_put_blob(&entries, der.data, der.length);
    }
    size_t start = out->length;
    buf_put_u32(out, MAGIC);
    buf_put_u32(out, VERSION);
    buf_put_u32(out, count);
    buf_put(out, entries.data, entries.length);

    SHA1_CTX sum;
    uint8_t digest[SHA1_DIGEST_LENGTH];
    SHA1Init(&sum);
    for (const char *at = PASSWORD; *at; at++)
        SHA1Update(&sum, (const uint8_t[]){ 0, (uint8_t)*at }, 2);
    SHA1Update(&sum, (const uint8_t *)DIGEST_SALT, strlen(DIGEST_SALT));
    SHA1Update(&sum, (const uint8_t *)buf_text(out) + start, out->length - start);
    SHA1Final(digest, &sum);
    buf_put(out, digest, sizeof digest);
}
