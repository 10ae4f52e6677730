/* Whatever passes for a policy must survive packing. */
#include "base/jsonc.h"
#include "base/text.h"
#include "policy/net.h"
#include "policy/parse.h"
#include "policy/paths.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    cleanup_jsonc struct jsonc document = { 0 };
    if (jsonc_load(&document, "fuzz", cursor_of(data, size), &err) < 0)
        return 0;
    cleanup_policy struct policy *policy = policy_parse(buf_text(&document.text), &err);
    if (!policy)
        return 0;
    cleanup_buf struct buf packed = BUF_INIT(POLICY_MAX_PACKED);
    policy_pack(policy, POLICY_WHOLE, &packed);
    struct cursor in = buf_cursor(&packed);
    cleanup_policy struct policy *copy = policy_unpack(&in, &err);
    if (!copy || !streq(policy_hash(copy).hex, policy_hash(policy).hex))
        abort();
    json_decref(policy_to_json(policy));
    policy_match_path(&policy->files.hide, "a/b/c.pem", PATH_NOT_FOLDER);
    policy_check_request(policy, &(struct net_request){ "a.test", 443, "GET", .path = "/v1/x" });
    return 0;
}
