/* Reads a member of "credentials". */
#include "base/text.h"
#include "policy/read.h"

#include <ctype.h>

void credential_rule_free(struct policy_credential *credential)
{
    if (!credential)
        return;
    free(credential->from);
    free(credential->header);
    strv_free(&credential->command);
    strv_free(&credential->hosts);
    strv_free(&credential->paths);
    free(credential);
}

static int read_source(struct reader *reader, struct policy_credential *credential, json_t *from)
{
    /* In the order of enum credential_source. */
    static const char *const names[] = { "env", "file", "command", "", "agent", "value", NULL };
    if (read_object(reader, from, names) < 0)
        return -1;
    if (json_object_size(from) != 1)
        return error_set(reader->err, 0, "\"from\" needs exactly one of env, file and command");
    while (!json_object_get(from, names[credential->source]))
        credential->source++;
    const json_t *value = read_member(reader, from, names[credential->source]);
    if (credential->source == CREDENTIAL_COMMAND)
        return read_argv(reader, value, &credential->command);
    if (credential->source == CREDENTIAL_FILE) {
        credential->from = read_plain_path(reader, value);
        return credential->from ? 0 : -1;
    }
    if (!json_is_string(value))
        return read_expected(reader, "text", value);
    credential->from = xstrdup(json_string_value(value));
    return credential->source == CREDENTIAL_ENV ? read_variable_name(reader, credential->from) : 0;
}

static int read_header(struct reader *reader, struct policy_credential *credential,
                       const json_t *value)
{
    static const char *const unfit[] = { "host", "content-length", "transfer-encoding", "upgrade",
                                         "connection" };
    const char *text = value ? read_text(reader, value, "the name of a header") : "authorization";
    if (!text)
        return -1;
    credential->header = xstrdup(text);
    for (char *at = credential->header; *at; at++) {
        if (!isalnum((unsigned char)*at) && !strchr("-_.", *at))
            return error_set(reader->err, 0, "'%.80s' is not the name of a header", text);
        *at = (char)tolower((unsigned char)*at);
    }
    for (size_t i = 0; i < ARRAY_SIZE(unfit); i++)
        if (streq(credential->header, unfit[i]))
            return error_set(reader->err, 0, "the header '%s' cannot carry a credential", text);
    return 0;
}

static int read_kind(struct reader *reader, struct policy_rule *rule)
{
    static const char *const types[] = { "aws", NULL };
    const json_t *type = read_member(reader, rule->json, "type");
    if (type && read_choice(reader, type, types) < 0)
        return -1;
    json_t *from = read_member(reader, rule->json, "from");
    if (type && (from || read_member(reader, rule->json, "header")))
        return error_set(reader->err, 0,
                         "an aws credential comes from the usual variables or "
                         "profile, and takes neither \"from\" nor \"header\"");
    if (type) {
        rule->credential->source = CREDENTIAL_AWS;
        return 0;
    }
    if (from)
        return read_source(reader, rule->credential, from);
    error_set(reader->err, 0, "'%.80s' does not say where its value comes from", rule->text);
    return error_hint(reader->err, "add \"from\": { \"env\": \"%.80s\" }", rule->text);
}

int read_credential(struct reader *reader, struct policy_rule *rule)
{
    static const char *const names[] = { "from", "type", "hosts", "paths", "header", NULL };
    struct policy_credential *credential = rule->credential = xcalloc(1, sizeof *credential);
    const struct jsonc_span *start = reader->at;
    const json_t *object = rule->json;
    if ((!reader->internal && read_variable_name(reader, rule->text) < 0) ||
        read_object(reader, rule->json, names) < 0 || read_kind(reader, rule) < 0 ||
        read_header(reader, credential, read_member(reader, object, "header")) < 0 ||
        read_texts(reader, object, "hosts", read_host_pattern, &credential->hosts) < 0 ||
        read_texts(reader, object, "paths", read_url_pattern, &credential->paths) < 0)
        return -1;
    if (read_member(reader, object, "paths") && !credential->paths.count)
        return error_set(reader->err, 0, "an empty \"paths\" can never match");
    reader->at = start;
    if (!credential->hosts.count || strv_contains(&credential->hosts, "*")) {
        error_set(reader->err, 0, "'%.80s' must name the hosts that may receive it", rule->text);
        return error_hint(reader->err, "add \"hosts\": [\"api.example.org\"]");
    }
    json_t *form = json_copy(rule->json);
    json_object_set_new(form, "hosts", json_of_strv(&credential->hosts));
    if (credential->source == CREDENTIAL_FILE)
        json_object_set_new(form, "from",
                            json_pack("{so}", "file", json_string_nocheck(credential->from)));
    json_decref(rule->json);
    rule->json = form;
    return 0;
}
