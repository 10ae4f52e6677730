/* Keeps the gateway's certificate authority in the state folder, since making one is slow.
 *
 * The file is one line, "riegel-authority FORMAT EXPIRY SUBJECT-HASH", then the certificate and the
 * key as PEM. A run reads it once, so launches that race to make it each use their own, and the
 * last one stays. */
#include "run/network_parts.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/text.h"

#include <time.h>

#define FILE_NAME "authority"
#define MAGIC "riegel-authority "
#define CERTIFICATE_END "-----END CERTIFICATE-----\n"
#define KEY_END "-----END PRIVATE KEY-----\n"

enum {
    FORMAT = 1,
    MAX_BYTES = 8192,
    MAKE_TIMEOUT_MS = 60000,
    RENEW_SECONDS = 400 * 24 * 3600, /* before the expiry: no host's certificate outlasts it */
};

void network_authority_free(struct authority *authority)
{
    if (authority->text.data)
        explicit_bzero(authority->text.data, authority->text.length);
    buf_free(&authority->text);
}

static bool get_number(struct cursor *line, long long *number)
{
    struct cursor word;
    char text[24];
    char *end;
    if (!cursor_get_until(line, ' ', &word) || !cursor_to_text(word, text, sizeof text))
        return false;
    *number = strtoll(text, &end, 10);
    return end != text && !*end;
}

/* Returns 1 if it is fit for use, 0 if it is damaged or old, or -1. */
static int parse(struct authority *authority, const char *path, struct error *err)
{
    struct cursor rest = buf_cursor(&authority->text);
    struct cursor line;
    long long format;
    long long expiry;
    if (!cursor_get_until(&rest, '\n', &line) || !cursor_skip_text(&line, MAGIC) ||
        !get_number(&line, &format))
        return 0;
    if (format > FORMAT) {
        error_set(err, 0, "'%s' has format %lld, and this riegel knows %d", path, format, FORMAT);
        return error_hint(err, "upgrade riegel, or remove that file");
    }
    const char *end = strstr((const char *)rest.at, CERTIFICATE_END);
    char *hash = authority->subject_hash;
    if (!get_number(&line, &expiry) || expiry < time(NULL) + RENEW_SECONDS ||
        !cursor_to_text(line, hash, sizeof authority->subject_hash) ||
        strspn(hash, "0123456789abcdef") != 8 || !end || !ends_with(end, KEY_END))
        return 0;
    authority->pem = rest;
    return cursor_get_part(&rest, rest.left - strlen(end) + strlen(CERTIFICATE_END),
                           &authority->certificate);
}

int network_make_authority(struct authority *authority, struct error *err)
{
    cleanup_free char *program = places_own_file("riegel-gateway", err);
    struct spawn spawn = {
        .path = program,
        .argv = (const char *const[]){ "riegel-gateway", GATEWAY_MAKE_AUTHORITY, NULL },
        .own_session = true,
    };
    network_authority_free(authority);
    authority->text = BUF_INIT(MAX_BYTES);
    buf_printf(&authority->text, MAGIC "%d ", FORMAT);
    int status = program ? spawn_capture(&spawn, NULL, &authority->text, MAKE_TIMEOUT_MS, err) : -1;
    if (status < 0)
        return error_wrap(err, "cannot make the gateway's certificate authority");
    if (status != 0 || parse(authority, FILE_NAME, err) != 1) {
        error_set(err, 0, "the gateway could not make its certificate authority");
        return error_hint(err, "'%s " GATEWAY_MAKE_AUTHORITY "' shows why", program);
    }
    return 0;
}

static int make(const struct places *places, struct authority *authority, const char *path,
                struct error *err)
{
    cleanup_fd int state_fd =
        network_make_authority(authority, err) < 0 ? -1 : places_make_state(places->state_dir, err);
    if (state_fd < 0)
        return -1;
    if (fs_replace(state_fd, FILE_NAME, authority->text.data, authority->text.length, 0600) < 0)
        return error_set(err, errno, "cannot write '%s'", path);
    return 0;
}

int network_load_authority(const struct places *places, struct authority *authority,
                           struct error *err)
{
    cleanup_free char *path = path_join(places->state_dir, FILE_NAME);
    authority->text = BUF_INIT(MAX_BYTES);
    int usable = fs_read(AT_FDCWD, path, &authority->text) == 0 ? parse(authority, path, err) : 0;
    return usable == 0 ? make(places, authority, path, err) : usable < 0 ? -1 : 0;
}
