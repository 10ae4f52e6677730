/* The dotenv parser. A mask may never show more than a short value. */
#include "workspace/dotenv.h"

#include <string.h>

static void check(void *context, const char *key, const char *value, bool harmless)
{
    (void)context;
    if (!*key || (harmless && strlen(value) > strlen("development")))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    dotenv_each(cursor_of(data, size), check, NULL);
    return 0;
}
