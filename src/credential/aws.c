/* Finds the user's AWS keys where the AWS tools look for them. */
#include "credential/aws.h"

#include "base/jsonc.h"
#include "base/path.h"
#include "base/text.h"
#include "credential/source.h"

#include <stdio.h>
#include <strings.h>
#include <time.h>

/* A profile with one of these needs the AWS CLI to get its keys. */
static const char *const indirect_keys[] = {
    "role_arn",
    "sso_session",
    "sso_start_url",
    "login_session",
};

struct profile {
    const char *name;
    struct buf credentials, config;
};

void aws_free(struct aws_login *login)
{
    free(login->key_id);
    free(login->secret_key);
    free(login->token);
    free(login->region);
    strv_free(&login->command);
    strv_free(&login->files);
    *login = (struct aws_login){ 0 };
}

static char *trim(char *text)
{
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length && strchr(" \t\r", text[length - 1]))
        text[--length] = '\0';
    return text;
}

/* The inside of the brackets, with single spaces and without quotes. */
static bool names_section(const char *line, const char *section)
{
    cleanup_free char *name = xstrndup(line + 1, strcspn(line + 1, "]"));
    char *out = name;
    for (const char *at = trim(name); *at; at++)
        if (*at != '"' && *at != '\'' && (at[0] != ' ' || at[1] != ' '))
            *out++ = *at;
    *out = '\0';
    return streq(name, section);
}

char *aws_setting(const char *text, const char *section, const char *key)
{
    cleanup_free char *copy = xstrdup(starts_with(text, "\xef\xbb\xbf") ? text + 3 : text);
    const char *found = NULL;
    bool inside = false;
    size_t outer_indent = SIZE_MAX;
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        size_t indent = strspn(line, " \t");
        line = trim(line);
        if (*line == '[') {
            inside = names_section(line, section);
            outer_indent = SIZE_MAX;
        }
        /* A line that is indented further belongs to the setting above it. */
        if (!inside || strchr("#;[", *line) || indent > outer_indent)
            continue;
        outer_indent = indent;
        const char *name = trim(strsep(&line, "=:"));
        if (line && strcasecmp(name, key) == 0)
            found = trim(line);
    }
    return found && *found ? xstrdup(found) : NULL;
}

static const char *variable(const char *name, const char *second_name)
{
    const char *value = getenv(name);
    if ((!value || !*value) && second_name)
        value = getenv(second_name);
    return value && *value ? value : NULL;
}

static char *copy_of(const char *text)
{
    return text ? xstrdup(text) : NULL;
}

static int read_file(const struct places *places, const char *override, const char *usual,
                     struct aws_login *login, struct buf *out, struct error *err)
{
    const char *given = variable(override, NULL);
    cleanup_free char *path = !given                     ? path_join(places->home, usual)
                              : starts_with(given, "~/") ? path_join(places->home, given + 2)
                                                         : path_clean(places->cwd, given);
    if (streq(path, "/dev/null") || access(path, F_OK) < 0)
        return 0;
    strv_add(&login->files, path);
    return source_read_file(places, path, false, out, err);
}

static char *profile_setting(const struct profile *profile, const char *key)
{
    cleanup_free char *section = xasprintf("profile %s", profile->name);
    char *value = aws_setting(buf_text(&profile->credentials), profile->name, key);
    if (!value)
        value = aws_setting(buf_text(&profile->config), section, key);
    if (!value && streq(profile->name, "default"))
        value = aws_setting(buf_text(&profile->config), "default", key);
    return value;
}

static void add_words(struct strv *list, const char *const *words)
{
    for (; *words; words++)
        strv_add(list, *words);
}

/* Splits at spaces outside quotes, as the AWS tools do: no shell reads it. */
static void split_command(const char *text, struct strv *words)
{
    while (*(text += strspn(text, " \t"))) {
        cleanup_buf struct buf word = BUF_INIT(SOURCE_MAX_OUTPUT);
        for (char quote = 0; *text && (quote || !strchr(" \t", *text)); text++) {
            if (*text == '\\' && quote != '\'' && text[1])
                buf_put(&word, ++text, 1);
            else if (quote ? *text == quote : strchr("\"'", *text) != NULL)
                quote = (char)(quote ? 0 : *text);
            else
                buf_put(&word, text, 1);
        }
        strv_add(words, buf_text(&word));
    }
}

static void find_in_profile(const struct profile *profile, struct aws_login *login)
{
    for (size_t i = 0; i < ARRAY_SIZE(indirect_keys); i++) {
        cleanup_free char *value = profile_setting(profile, indirect_keys[i]);
        if (!value)
            continue;
        add_words(&login->command,
                  (const char *[]){ "aws", "configure", "export-credentials", "--format", "process",
                                    "--profile", profile->name, NULL });
        return;
    }
    login->key_id = profile_setting(profile, "aws_access_key_id");
    login->secret_key = profile_setting(profile, "aws_secret_access_key");
    login->token = profile_setting(profile, "aws_session_token");
    cleanup_free char *process = profile_setting(profile, "credential_process");
    if (!login->key_id && process)
        split_command(process, &login->command);
}

static int check_keys(struct aws_login *login, struct error *err)
{
    char **values[] = { &login->key_id, &login->secret_key, &login->token };
    if (!login->key_id || !login->secret_key)
        return error_set(err, 0, "the AWS key id or its secret key is missing");
    for (size_t i = 0; i < ARRAY_SIZE(values) && *values[i]; i++) {
        cleanup_free char *given = take_ptr(values[i]);
        if (!(*values[i] = source_value(cursor_of(given, strlen(given)), err)))
            return error_wrap(err, "an AWS key is unusable");
    }
    return 0;
}

int aws_find(const struct places *places, struct aws_login *login, struct error *err)
{
    const char *name = variable("AWS_PROFILE", "AWS_DEFAULT_PROFILE");
    cleanup_buf struct buf credentials = BUF_INIT(SOURCE_MAX_OUTPUT);
    cleanup_buf struct buf config = BUF_INIT(SOURCE_MAX_OUTPUT);
    if (read_file(places, "AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials", login, &credentials,
                  err) < 0 ||
        read_file(places, "AWS_CONFIG_FILE", ".aws/config", login, &config, err) < 0)
        return -1;
    struct profile profile = { name ? name : "default", credentials, config };
    if (!(login->region = copy_of(variable("AWS_REGION", "AWS_DEFAULT_REGION"))))
        login->region = profile_setting(&profile, "region");

    login->key_id = copy_of(variable("AWS_ACCESS_KEY_ID", NULL));
    if ((login->from_environment = login->key_id != NULL)) {
        login->secret_key = copy_of(variable("AWS_SECRET_ACCESS_KEY", NULL));
        login->token = copy_of(variable("AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN"));
    } else {
        find_in_profile(&profile, login);
    }
    if (login->key_id)
        return check_keys(login, err);
    if (login->command.count)
        return 0;
    error_format(err, 0, "there are no AWS keys in the environment or in the profile '%s'",
                 profile.name);
    err->code = ENOENT;
    return error_hint(err, "run 'aws configure', or set AWS_PROFILE or AWS_ACCESS_KEY_ID");
}

/* RFC 3339. A time that cannot be read counts as none: a refusal still leads to a new read. */
static int64_t read_time(const char *text)
{
    struct tm parts = { 0 };
    const char *rest = text ? strptime(text, "%Y-%m-%dT%H:%M:%S", &parts) : NULL;
    if (!rest)
        return 0;
    if (*rest == '.')
        rest += strspn(rest, ".0123456789");
    if (*rest && !strptime(rest, "%z", &parts))
        return 0;
    long offset = parts.tm_gmtoff;
    return timegm(&parts) - offset;
}

int aws_read_process(struct cursor output, struct aws_login *login, struct error *err)
{
    cleanup_json json_t *root = json_loadb((const char *)output.at, output.left, 0, NULL);
    const char *token = json_string_value(json_object_get(root, "SessionToken"));
    if (json_integer_value(json_object_get(root, "Version")) != 1)
        return error_set(err, 0,
                         "the command for the AWS keys printed no JSON with \"Version\": 1");
    login->key_id = copy_of(json_string_value(json_object_get(root, "AccessKeyId")));
    login->secret_key = copy_of(json_string_value(json_object_get(root, "SecretAccessKey")));
    login->token = token && *token ? xstrdup(token) : NULL;
    login->expires = read_time(json_string_value(json_object_get(root, "Expiration")));
    return check_keys(login, err);
}
