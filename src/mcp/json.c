/* Reads JSON as agents and their tools write it. */
#include "mcp/json.h"

#include "base/buf.h"

#include <string.h>

static json_t *load(const char *text, size_t length, json_error_t *problem)
{
    const size_t flags = JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL;
    json_t *root = json_loadb(text, length, flags, problem);
    /* Schemas name bounds such as 2^64 - 1. */
    if (!root && json_error_code(problem) == json_error_numeric_overflow)
        root = json_loadb(text, length, flags | JSON_DECODE_INT_AS_REAL, problem);
    return root;
}

/* 0xd800 or 0xdc00 if an escaped surrogate of that half starts here, else 0. */
static unsigned surrogate_at(const char *text)
{
    if (strncasecmp(text, "\\ud", 3) != 0 || text[1] != 'u' || !text[3] || !text[4] || !text[5])
        return 0;
    return strchr("89abAB", text[3]) ? 0xd800 : strchr("cdefCDEF", text[3]) ? 0xdc00 : 0;
}

/* JavaScript writes half a surrogate pair when it cuts a long text, and jansson refuses that. */
static void replace_lone_surrogates(char *text)
{
    while ((text = strchr(text, '\\')) && text[1]) {
        if (surrogate_at(text) == 0xd800 && surrogate_at(text + 6) == 0xdc00) {
            text += 12;
            continue;
        }
        if (surrogate_at(text))
            for (size_t i = 0; i < 4; i++)
                text[2 + i] = "fffd"[i];
        text += 2;
    }
}

json_t *mcp_load_json(const void *data, size_t length, json_error_t *problem)
{
    cleanup_free char *text = xcalloc(length + 1, 1);
    if (length > 0)
        memcpy(text, data, length);
    replace_lone_surrogates(text);
    return load(text, length, problem);
}
