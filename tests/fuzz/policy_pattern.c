/* "PATTERN\nPATH": the sieve must offer every pattern that matches. */
#include "base/alloc.h"
#include "policy/glob.h"
#include "policy/sieve.h"

static bool found(void *context, const void *value)
{
    (void)context, (void)value;
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cleanup_free char *text = xstrndup((const char *)data, size < 600 ? size : 600);
    char *path = text;
    const char *pattern = strsep(&path, "\n");
    if (!path)
        return 0;
    glob_problem(pattern);
    cleanup(sieve_free) struct sieve sieve = { 0 };
    sieve_add(&sieve, pattern, pattern);
    if (glob_match_path(pattern, path, GLOB_FOLD | GLOB_PREFIX) &&
        !sieve_visit(&sieve, path, found, NULL))
        abort();
    cleanup_free char *quoted = glob_quote(path);
    if (!glob_match_path(quoted, path, 0))
        abort();
    return 0;
}
