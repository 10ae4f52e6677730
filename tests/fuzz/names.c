/* The classifier. A hook is refused below any folder whatever. */
#include "base/path.h"
#include "policy/parse.h"
#include "workspace/names.h"

#include <string.h>

static bool is_there(void *context, const char *path)
{
    (void)context;
    return strlen(path) % 3;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct names *names;
    if (!names) {
        struct error err;
        names = names_new(policy_parse("{}", &err), NULL);
        names_set_probe(names, is_there, NULL);
    }
    cleanup_free char *text = xstrndup(size ? (const char *)data : "", size);
    cleanup_free char *clean = path_clean("/", text);
    cleanup_free char *hook = path_join(clean + 1, ".git/hooks/pre-commit");
    for (enum name_kind kind = NAME_FILE; kind <= NAME_SYMLINK; kind++) {
        names_classify(names, clean + 1, kind);
        if (names_classify(names, hook, kind).class != NAME_REFUSED)
            abort();
    }
    return 0;
}
