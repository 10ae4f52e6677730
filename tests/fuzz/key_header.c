/* The headers that carry keys, and the signer, take any text. */
#include "gateway/inspect/auth.h"
#include "gateway/inspect/sigv4.h"

/* The input is three lines: a header's value, a path and a query. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor rest = cursor_of(data, size);
    char lines[3][1024] = { "" };
    struct cursor line;
    for (size_t i = 0; i < ARRAY_SIZE(lines) && cursor_get_until(&rest, '\n', &line); i++)
        if (!cursor_to_text(line, lines[i], sizeof lines[i]))
            return 0;
    cleanup_free char *swapped = auth_swap(lines[0], "FAKE", "real");
    if (swapped && !(auth_mentions(lines[0], "FAKE") && auth_mentions(swapped, "real")))
        abort();

    struct request_head head = { "PUT", "host", lines[1], lines[2], .length = 1 };
    struct sigv4 claim;
    headers_add(&head.headers, "x-amz-date", lines[1]);
    if (sigv4_parse(lines[0], &claim))
        sigv4_sign(&head, &claim, &(struct sigv4_key){ "id", "secret", "token" }, rest);
    headers_free(&head.headers);
    return 0;
}
