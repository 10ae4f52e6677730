/* Pastes and objects to sign: a path that comes out is absolute and on one line. */
#include "cell/pasted.h"
#include "cell/signable.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_of(data, size);
    cleanup_free char *path = pasted_path(in);
    if (path && (*path != '/' || strchr(path, '\n')))
        abort();
    if (signable_kind(in) && (pasted_image_kind(in) || path))
        abort();
    return 0;
}
