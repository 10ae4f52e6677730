/* Tells tokens from plain settings. */
#include "agent/secrets.h"

#include "base/text.h"
#include "policy/glob.h"

#define DIGITS "0123456789"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define ALPHANUMERIC DIGITS CAPITALS "abcdefghijklmnopqrstuvwxyz"
#define WORD ALPHANUMERIC "_-"
#define WITHHELD "withheld"

static bool only(const char *text, const char *set)
{
    return text[strspn(text, set)] == '\0';
}

static bool has_digit(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (text[i] >= '0' && text[i] <= '9')
            return true;
    return false;
}

static bool matches_any(const char *const *patterns, const char *text)
{
    for (; *patterns; patterns++)
        if (glob_match(*patterns, text, GLOB_FOLD))
            return true;
    return false;
}

static bool is_secret_name(const char *name)
{
    static const char *const choices[] = { "*[_-]type", "*[_-]mode", "*[_-]method", NULL };
    static const char *const patterns[] = {
        "*key",         "*key[s_-]*", "*token*",         "*secret*",     "*passw*",
        "*passphrase*", "*[_-]pass",  "*[_-]pwd",        "*credential*", "*cookie*",
        "*[_-]pat",     "*auth",      "*authorization*", "*auth[_-]*",   NULL,
    };
    return matches_any(patterns, name) && !matches_any(choices, name);
}

static bool is_reference(const char *value)
{
    const char *space = strchr(value, ' ');
    const char *word = space ? space + 1 : value;
    /* "${NAME:-default}" may carry a token as its default. */
    return *word == '$' && only(word + 1, WORD "{}");
}

static bool has_random_run(const char *text)
{
    while (*text) {
        size_t length = strspn(text, ALPHANUMERIC);
        if (length >= 20 && has_digit(text, length))
            return true;
        text += length ? length : 1;
    }
    return false;
}

static bool is_plain(const char *value)
{
    static const char *const patterns[] = {
        "true", "false", "yes", "no", "on", "off", "~/*", "./*", "http://*", "https://*", NULL,
    };
    /* Base64 may start with a slash too. */
    bool is_path = *value == '/' && (strlen(value) < 24 || !only(value, ALPHANUMERIC "/+=") ||
                                     !has_digit(value, strlen(value)));
    return (only(value, DIGITS) && strlen(value) < 9) || is_path || is_reference(value) ||
           matches_any(patterns, value);
}

/* In a command, "--sort-key name" is no token. */
static bool is_secret_argument(const char *name, const char *value)
{
    return is_secret_name(name) && !is_plain(value) &&
           (strlen(value) >= 8 || strcasestr(name, "pass"));
}

/* Each finder looks at the word that starts `text`, which is `length` long. It returns the length
 * of a token there or further on, with *skip set to what lies before it, or 0. */

static size_t find_vendor_token(const char *text, size_t length, size_t *skip)
{
    static const char *const prefixes[] = {
        "sk-",   "sk_",   "rk_",  "ghp_", "gho_", "ghu_", "ghs_", "ghr_",  "github_pat_", "glpat-",
        "xoxb-", "xoxp-", "npm_", "hf_",  "AKIA", "ASIA", "AIza", "pypi-", "eyJ",
    };
    *skip = 0;
    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
        if (starts_with(text, prefixes[i]) && length >= 20 && has_digit(text, length))
            return strspn(text, WORD ".");
    return 0;
}

static size_t find_url_password(const char *text, size_t length, size_t *skip)
{
    if (!starts_with(text + length, "://"))
        return 0;
    const char *authority = text + length + 3;
    size_t size = strcspn(authority, "/ \t\n\"'");
    const char *at = memrchr(authority, '@', size);
    const char *colon = at ? memchr(authority, ':', (size_t)(at - authority)) : NULL;
    if (!colon || colon[1] == '$')
        return 0;
    *skip = (size_t)(colon + 1 - text);
    return (size_t)(at - colon - 1);
}

static size_t find_named_value(const char *text, size_t length, size_t *skip)
{
    bool scheme = starts_with(text, "Bearer ") || starts_with(text, "Basic ");
    if ((!scheme && text[length] != '=') || length > 200)
        return 0;
    *skip = length + 1;
    *skip += text[*skip] == '"' || text[*skip] == '\'';
    size_t size = strspn(text + *skip, WORD ".+/=%~");
    cleanup_free char *name = xstrndup(text, length);
    cleanup_free char *value = xstrndup(text + *skip, size < 200 ? size : 200);
    bool is_token =
        scheme ? size >= 8 && has_digit(value, strlen(value)) : is_secret_argument(name, value);
    return is_token ? size : 0;
}

char *secret_blank(const char *text)
{
    static size_t (*const finders[])(const char *, size_t, size_t *) = {
        find_vendor_token,
        find_url_password,
        find_named_value,
    };
    cleanup_buf struct buf out = BUF_INIT(SIZE_MAX / 4);
    for (const char *at = text; *at;) {
        size_t length = strspn(at, WORD);
        size_t skip = 0;
        size_t found = 0;
        for (size_t i = 0; length && !found && i < ARRAY_SIZE(finders); i++)
            found = finders[i](at, length, &skip);
        if (!found)
            skip = length ? length : 1;
        buf_put(&out, at, skip);
        buf_put_text(&out, found ? WITHHELD : "");
        at += skip + found;
    }
    return streq(buf_text(&out), text) ? NULL : buf_take_text(&out);
}

bool secret_is_likely(const char *name, const char *value)
{
    cleanup_free char *blanked = secret_blank(value);
    if (blanked)
        return true;
    if (starts_with(value, "https://"))
        return has_random_run(value); /* a webhook's address is its token */
    return !is_plain(value) && (is_secret_name(name) || (*value != '/' && has_random_run(value)));
}

/* Elsewhere in a document such a name is often a choice, or names a variable. */
static bool is_secret_setting(const char *name, const char *value)
{
    return is_secret_name(name) && !is_plain(value) && strlen(value) >= 12 && !strchr(value, ' ') &&
           has_digit(value, strlen(value)) && !only(value, CAPITALS DIGITS "_");
}

static bool spares(struct secret_scrub *scrub, const char *name, const char *value)
{
    return scrub->spares && scrub->spares(scrub->context, name, value);
}

static void scrub_text(struct secret_scrub *scrub, json_t *string)
{
    cleanup_free char *blanked = secret_blank(json_string_value(string));
    if (blanked && !spares(scrub, NULL, json_string_value(string))) {
        json_string_set(string, blanked);
        scrub->blanked++;
    }
}

static void scrub_value(struct secret_scrub *scrub, json_t *value, const char *name);

static void scrub_array(struct secret_scrub *scrub, json_t *array)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        json_t *item = json_array_get(array, i);
        const char *text = json_string_value(item);
        const char *flag = i ? json_string_value(json_array_get(array, i - 1)) : NULL;
        if (text && flag && *flag == '-' && only(flag, WORD) && *text != '-' &&
            is_secret_argument(flag, text)) {
            json_string_set(item, WITHHELD);
            scrub->blanked++;
        } else {
            scrub_value(scrub, item, "");
        }
    }
}

static void scrub_object(struct secret_scrub *scrub, json_t *object, const char *name)
{
    static const char *const tables[] = { "env",          "set",          "headers",
                                          "http_headers", "query_params", NULL };
    bool is_table = matches_any(tables, name);
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe (object, next, key, value) {
        const char *text = json_string_value(value);
        if (!text || !(is_table ? secret_is_likely(key, text) : is_secret_setting(key, text))) {
            scrub_value(scrub, value, key);
        } else if (!spares(scrub, is_table ? key : NULL, text)) {
            strv_add(&scrub->removed, key);
            json_object_del(object, key);
        }
    }
}

static void scrub_value(struct secret_scrub *scrub, json_t *value, const char *name)
{
    if (json_is_string(value))
        scrub_text(scrub, value);
    else if (json_is_array(value))
        scrub_array(scrub, value);
    else
        scrub_object(scrub, value, name);
}

void secret_scrub(struct secret_scrub *scrub, json_t *document)
{
    scrub_value(scrub, document, "");
}
