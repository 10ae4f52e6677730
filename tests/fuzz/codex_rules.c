/* Codex's .rules files, from their bytes to a policy. An untrusted project's may allow nothing. */
#include "vendor/vendor.h"

static bool allows(const json_t *policy, const char *section)
{
    return json_array_size(json_object_get(json_object_get(policy, section), "allow")) > 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct places places = { .home = "/home/me",
                                   .workspace = "/home/me/app",
                                   .cwd = "/home/me/app" };
    struct error err = { 0 };
    cleanup_vendor_import struct vendor_import result = { VENDOR_CODEX_RULES, VENDOR_PROJECT,
                                                          .trust_project = false };
    if (vendor_import_text(&places, "/home/me/app/.codex/rules/a.rules", cursor_of(data, size),
                           &result, &err) == 0 &&
        (allows(result.policy, "commands") || allows(result.policy, "network")))
        abort();
    return 0;
}
