/* Carries the umask and the resource limits into a container. */
#include "cell/entry.h"

#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { LIMITS = RLIMIT_RTTIME + 1 };

void entry_put_limits(struct buf *out)
{
    mode_t mask = umask(S_IRWXG | S_IRWXO);
    umask(mask);
    buf_put_u32(out, mask);
    for (unsigned resource = 0; resource < LIMITS; resource++) {
        struct rlimit limit = { 0 };
        out->overflow |= getrlimit(resource, &limit) < 0;
        buf_put_u64(out, limit.rlim_cur);
        buf_put_u64(out, limit.rlim_max);
    }
}

bool entry_take_limits(struct cursor *in)
{
    uint32_t mask;
    if (!cursor_get_u32(in, &mask))
        return false;
    umask(mask);
    for (unsigned resource = 0; resource < LIMITS; resource++) {
        uint64_t soft;
        uint64_t hard;
        struct rlimit limit;
        if (!cursor_get_u64(in, &soft) || !cursor_get_u64(in, &hard) ||
            getrlimit(resource, &limit) < 0)
            return false;
        limit.rlim_max = MIN(hard, limit.rlim_max);
        limit.rlim_cur = MIN(soft, limit.rlim_max);
        if (setrlimit(resource, &limit) < 0)
            return false;
    }
    return true;
}
