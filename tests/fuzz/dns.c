/* DNS queries from the cell. */
#include "gateway/dns.h"
#include "gateway/names.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct dns_query query;
    if (!dns_parse_query(cursor_of(data, size), &query))
        return 0;
    cleanup_buf struct buf answer = BUF_INIT(DNS_MAX_MESSAGE);
    dns_put_answer(&answer, &query, *query.host ? names_address(query.host, size & 1) : 0);
    /* An answer always fits, and is never taken for a query. */
    if (answer.overflow || dns_parse_query(buf_cursor(&answer), &query))
        abort();
    return 0;
}
