/* Brings hosts, request paths and URLs into one spelling. */
#include "policy/url.h"

#include "base/text.h"
#include "policy/address.h"

#include <ctype.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyz"

enum { LONGEST_HOST = 253, LONGEST_LABEL = 63, DECODING_ROUNDS = 4 };

static void lower(char *text)
{
    for (; *text; text++)
        *text = (char)tolower((unsigned char)*text);
}

/* A name that ends in a number is an address to inet_aton, as "0x7f.1" and "2130706433" are. */
static bool is_number(const char *label)
{
    if (starts_with(label, "0x"))
        return !label[2 + strspn(label + 2, DIGITS "abcdef")];
    return !label[strspn(label, DIGITS)];
}

static bool is_name(const char *host)
{
    for (const char *label = host;;) {
        size_t length = strspn(label, LETTERS DIGITS "-_");
        if (length == 0 || length > LONGEST_LABEL)
            return false;
        if (label[length] != '.')
            return !label[length] && !is_number(label) && strlen(host) <= LONGEST_HOST;
        label += length + 1;
    }
}

bool host_normalise(struct cursor text, char host[HOST_SIZE])
{
    struct cursor inner = text;
    bool bracketed = cursor_skip_text(&text, "[");
    if (bracketed && (!cursor_get_until(&text, ']', &inner) || text.left))
        return false;
    if (!cursor_to_text(inner, host, HOST_SIZE) || (bracketed && !strchr(host, ':')))
        return false;
    lower(host);
    if (ends_with(host, ".") && !strchr(host, ':'))
        host[strlen(host) - 1] = '\0';
    struct address address;
    if (is_name(host))
        return true;
    if (!address_parse(host, &address))
        return false;
    address_format(&address, host);
    return true;
}

static bool parse_port(struct cursor text, uint16_t *port)
{
    char digits[6];
    if (!cursor_to_text(text, digits, sizeof digits) || digits[strspn(digits, DIGITS)])
        return false;
    unsigned long number = strtoul(digits, NULL, 10);
    *port = (uint16_t)number;
    return number >= 1 && number <= UINT16_MAX;
}

/* Takes a port off the end, unless the colon belongs to an IPv6 address. */
static bool split_port(struct cursor *text, uint16_t *port)
{
    *port = 0;
    const uint8_t *last = text->left ? memrchr(text->at, ':', text->left) : NULL;
    if (!last)
        return true;
    size_t length = (size_t)(last - text->at);
    bool has_port = *text->at == '[' ? last[-1] == ']' : !memchr(text->at, ':', length);
    struct cursor rest = *text;
    return !has_port || (cursor_get_part(&rest, length, text) && cursor_skip_text(&rest, ":") &&
                         parse_port(rest, port));
}

bool host_parse_authority(struct cursor text, char host[HOST_SIZE], uint16_t *port)
{
    return split_port(&text, port) && host_normalise(text, host);
}

static int bad_host(const char *text, struct error *err)
{
    error_set(err, 0, "'%.200s' is not a host", text);
    for (const char *at = text; *at; at++)
        if (*at & 0x80)
            return error_hint(err, "write an international name in its xn-- form");
    if (strchr(text, '*'))
        return error_hint(err, "the only wildcards are '*.example.org' and '*'");
    if (*text == '.')
        return error_hint(err, "write '*%.200s' for the hosts below a domain", text);
    return error_hint(err, "write it as 'example.org', 'example.org:8443' or '[2001:db8::1]:8443'");
}

int host_parse_pattern(const char *text, char host[HOST_SIZE], uint16_t *port, struct error *err)
{
    struct cursor in = cursor_of(text, strlen(text));
    if (!split_port(&in, port)) {
        error_set(err, 0, "'%.200s' has no valid port", text);
        return error_hint(err, "a port is a number from 1 to 65535");
    }
    if (cursor_equals(in, "*"))
        return text_copy(host, HOST_SIZE, "*") ? 0 : -1;
    bool wild = cursor_skip_text(&in, "*.");
    char name[HOST_SIZE];
    if (!host_normalise(in, name) || (wild && !is_name(name)))
        return bad_host(text, err);
    text_copy(stpcpy(host, wild ? "*." : ""), HOST_SIZE - 2, name);
    return 0;
}

const char *host_canonical(const char *host)
{
    return streq(host, "127.0.0.1") || streq(host, "::1") ? "localhost" : host;
}

bool host_equal(const char *a, const char *b)
{
    return streq(host_canonical(a), host_canonical(b));
}

char *host_with_port(const char *host, uint16_t port)
{
    if (!port)
        return xstrdup(host);
    return strchr(host, ':') ? xasprintf("[%s]:%u", host, port) : xasprintf("%s:%u", host, port);
}

bool host_matches(const char *pattern, const char *host)
{
    if (starts_with(pattern, "*."))
        return ends_with(host, pattern + 1);
    if (!streq(pattern, "*"))
        return host_equal(pattern, host);
    struct address address;
    if (address_parse(host, &address))
        return address_classify(&address) == ADDRESS_PUBLIC;
    return !streq(host, "localhost");
}

/* The byte that "%XX" stands for, or 0. */
static unsigned char escaped_byte(const char *text)
{
    if (text[0] != '%' || !isxdigit((unsigned char)text[1]) || !isxdigit((unsigned char)text[2]))
        return 0;
    return (unsigned char)strtoul((const char[]){ text[1], text[2], '\0' }, NULL, 16);
}

/* Escapes keep their letter case: signatures cover the path as it was written. */
static bool decode_unreserved(char *path)
{
    char *out = path;
    for (const char *at = path; *at; at++) {
        unsigned char byte = escaped_byte(at);
        if ((unsigned char)*at <= ' ' || strchr("\x7f?#", *at) || (*at == '%' && !byte))
            return false;
        bool needless = byte && byte < 0x80 && (isalnum(byte) || strchr("-._~", byte));
        *out++ = (char)(needless ? byte : *at);
        at += needless ? 2 : 0;
    }
    *out = '\0';
    return true;
}

/* RFC 3986, section 5.2.4. */
static void remove_dots(char *path)
{
    char *out = path;
    for (const char *at = path; *at;) {
        size_t length = 1 + strcspn(at + 1, "/");
        bool up = length == 3 && starts_with(at, "/..");
        bool dots = up || (length == 2 && at[1] == '.');
        while (up && out > path && *--out != '/')
            continue;
        if (!dots)
            out = (char *)memmove(out, at, length) + length;
        at += length;
        if (dots && !*at)
            *out++ = '/';
    }
    *out = '\0';
}

bool url_normalise_path(struct cursor path, char *out)
{
    if (path.left >= URL_MAX_PATH || !cursor_to_text(path, out, path.left + 1) || *out != '/' ||
        !decode_unreserved(out))
        return false;
    remove_dots(out);
    return true;
}

static bool decode_in_place(char *text)
{
    char *out = text;
    const char *at = text;
    while (*at) {
        unsigned char byte = escaped_byte(at);
        *out++ = (char)(byte ? byte : *at);
        at += byte ? 3 : 1;
    }
    bool changed = out != at;
    *out = '\0';
    return changed;
}

char *url_decode(const char *text)
{
    char *copy = xstrdup(text);
    decode_in_place(copy);
    return copy;
}

char *url_loosen_path(const char *path)
{
    cleanup_free char *text = xstrdup(path);
    for (int round = 0; decode_in_place(text); round++)
        if (round == DECODING_ROUNDS)
            return NULL;
    char *out = text;
    for (const char *at = text + strspn(text, "/\\"); *at; at += strspn(at, "/\\")) {
        size_t whole = strcspn(at, "/\\");
        size_t length = strcspn(at, "/\\;?#");
        size_t dots = strspn(at, ".");
        bool goes_up = dots >= 2 && dots + strspn(at + dots, " \t") >= length;
        if (goes_up || (strcspn(at, "/\\?#") < whole && at[whole]))
            return NULL;
        if (length > dots && at > text) {
            memmove(out + 1, at, length);
            *out = '/';
            out += 1 + length;
        }
        at += whole;
    }
    *out = '\0';
    return take_ptr(&text);
}

static uint16_t port_of_scheme(const char *scheme)
{
    static const struct {
        const char *scheme;
        uint16_t port;
    } ports[] = { { "https", 443 }, { "http", 80 }, { "wss", 443 },
                  { "ws", 80 },     { "tls", 443 }, { "ssh", 22 } };
    for (size_t i = 0; i < ARRAY_SIZE(ports); i++)
        if (streq(scheme, ports[i].scheme))
            return ports[i].port;
    return 0;
}

static int parse_authority(struct url *url, const char *text, size_t length, struct error *err)
{
    cleanup_free char *authority = xstrndup(text, length);
    const char *at_sign = strrchr(authority, '@');
    if (at_sign)
        url->userinfo = xstrndup(authority, (size_t)(at_sign - authority));
    if (host_parse_pattern(at_sign ? at_sign + 1 : authority, url->host, &url->port, err) < 0)
        return -1;
    url->port_given = url->port != 0;
    url->port = url->port_given ? url->port : port_of_scheme(url->scheme);
    return 0;
}

int url_parse_pattern(struct url *url, const char *text, struct error *err)
{
    size_t length = strcspn(text, ":/");
    if (starts_with(text + length, "://") && length < sizeof url->scheme) {
        memcpy(url->scheme, text, length);
        lower(url->scheme);
        text += length + 3;
    }
    length = strcspn(text, "/?#");
    if (parse_authority(url, text, length, err) < 0)
        return -1;
    text += length;
    length = strcspn(text, "?#");
    url->path = xmalloc(length + 2);
    if (!url_normalise_path(length ? cursor_of(text, length) : cursor_of("/", 1), url->path)) {
        error_set(err, 0, "'%.*s' is not a valid path in a URL", length < 200 ? (int)length : 200,
                  text);
        return error_hint(err, "write a space as %%20 and a percent sign as %%25");
    }
    if (text[length] == '?')
        url->query = xstrndup(text + length + 1, strcspn(text + length + 1, "#"));
    return 0;
}

int url_parse(struct url *url, const char *text, struct error *err)
{
    if (url_parse_pattern(url, text, err) < 0)
        return -1;
    return *url->host == '*' ? error_set(err, 0, "'%s' is a pattern, not a host", url->host) : 0;
}

void url_free(struct url *url)
{
    free(url->userinfo);
    free(url->path);
    free(url->query);
    *url = (struct url){ 0 };
}
