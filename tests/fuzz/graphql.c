/* A GraphQL document names a mutation only if it holds that keyword. */
#include "base/text.h"
#include "gateway/inspect/graphql.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cleanup_strv struct strv mutations = { 0 };
    struct error err;
    if (graphql_read_document(cursor_of(data, size), &mutations, &err) == 0 && mutations.count &&
        !memmem(data, size, "mutation", strlen("mutation")))
        abort();
    return graphql_read_json(cursor_of(data, size), &mutations, &err) > 0;
}
