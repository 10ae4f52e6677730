/* Hidden files and the sources of credentials may hold any text. */
#include "base/text.h"
#include "credential/aws.h"
#include "credential/disguise.h"
#include "credential/source.h"
#include "credential/values.h"

static void check_value(void *text, const char *path, const char *key, const char *value)
{
    (void)path, (void)key;
    if (!strstr(text, value))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    cleanup_free char *text = xstrndup((const char *)data, size);
    free(aws_setting(text, "profile a", "region"));
    cleanup_free char *value = source_value(cursor_of(data, size), &err);
    cleanup_free char *placeholder = value ? disguise("key", value) : NULL;
    if (value && (strlen(placeholder) != strlen(value) || streq(placeholder, value)))
        abort();
    values_in_text(&(struct value_search){ .found = check_value, .context = text }, "file", text);
    cleanup_aws struct aws_login login = { 0 };
    return aws_read_process(cursor_of(data, size), &login, &err) > 0;
}
