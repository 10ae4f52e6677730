/* Settings that a cell wrote, and replies of a token endpoint. */
#include "agent/document.h"
#include "agent/login.h"
#include "agent/secrets.h"
#include "agent/setup.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cleanup_free char *text = xstrndup((const char *)data, size);
    free(secret_blank(text));
    json_decref(login_jwt_claims(text));

    struct error err;
    cleanup_json json_t *document = document_parse("a.json", cursor_of(data, size), &err);
    if (!document)
        return 0;
    cleanup_json json_t *changed = json_deep_copy(document);
    struct secret_scrub scrub = { 0 };
    secret_scrub(&scrub, changed);
    strv_free(&scrub.removed);
    mcp_wrap(changed);
    const struct login_format *const formats[] = { &login_format_claude, &login_format_codex };
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
        formats[i]->update(changed, document, 1000);
        formats[i]->tokens(changed);
    }

    /* Where nothing was changed inside, the result is the host's new version. */
    cleanup_json json_t *inside = json_deep_copy(document);
    document_apply_changes(inside, document, changed);
    if (!json_equal(inside, changed))
        abort();
    free(document_format("a.toml", inside));
    return 0;
}
