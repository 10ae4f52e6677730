/* An entry can be added to every valid policy and taken out again, and it stays valid. */
#include "policy/edit.h"
#include "policy/parse.h"

static size_t denied_hosts(const struct buf *text)
{
    struct error err;
    cleanup_policy struct policy *policy = policy_parse(buf_text(text), &err);
    if (!policy)
        abort();
    return policy->network.deny.count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    cleanup_free char *original = xstrndup((const char *)data, size);
    cleanup_policy struct policy *policy = policy_parse(original, &err);
    if (!policy)
        return 0;
    cleanup_buf struct buf text = BUF_INIT(JSONC_MAX_BYTES);
    buf_put_text(&text, original);
    int added = policy_edit(policy, "fuzz", &text, EDIT_ADD, "network.deny", "b.test", NULL, &err);
    if (added < 0 || denied_hosts(&text) != policy->network.deny.count + added)
        abort();
    if (policy_edit(policy, "fuzz", &text, EDIT_REMOVE, "network.deny", "b.test", NULL, &err) !=
            1 ||
        denied_hosts(&text) != policy->network.deny.count + added - 1)
        abort();
    return 0;
}
