/* The agents' hook events, and the tool output in them. */
#include "base/channel.h"
#include "steer/hook/failures.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    cleanup_hook_event struct hook_event event = { 0 };
    if (hook_event_parse(&event, size % HOOK_DIALECTS, cursor_of(data, size), &err) < 0)
        return 0;
    cleanup_buf struct buf paths = BUF_INIT(CHANNEL_MAX_BODY);
    hook_find_failures(&event, "/home/user", &paths);
    if (paths.overflow)
        abort();
    cleanup_strv struct strv lines = { 0 };
    hook_event_tool_names(&event, &lines);
    free(hook_event_answer(&event, &lines));
    return 0;
}
