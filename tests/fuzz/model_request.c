/* What the model filter leaves is JSON, and holds nothing more to remove. */
#include "gateway/inspect/model.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const unsigned all = MODEL_WEB_SEARCH | MODEL_WEB_FETCH | MODEL_REMOTE_MCP;
    cleanup_buf struct buf once = BUF_INIT(size);
    cleanup_buf struct buf twice = BUF_INIT(size);
    struct model_findings findings;
    if (!model_filter(cursor_of(data, size), all, &once, &findings) || !findings.removed ||
        findings.refused)
        return 0;
    if (once.overflow || !model_filter(buf_cursor(&once), all, &twice, &findings) ||
        findings.removed)
        abort();
    return 0;
}
