/* Reads the simple kinds of value, and picks the reader for the others. */
#include "policy/read.h"

#include "base/suggest.h"
#include "base/text.h"
#include "policy/store.h"

#include <ctype.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

enum { LONGEST_NAME = 512, LONGEST_RULE_NAME = 240 };

json_t *read_member(struct reader *reader, const json_t *object, const char *name)
{
    const struct jsonc_span *span =
        reader->document ? jsonc_member_span(reader->document, object, name) : NULL;
    reader->at = span ? span : reader->at;
    return json_object_get(object, name);
}

json_t *read_item(struct reader *reader, const json_t *array, size_t index)
{
    const struct jsonc_span *span =
        reader->document ? jsonc_item_span(reader->document, array, index) : NULL;
    reader->at = span ? span : reader->at;
    return json_array_get(array, index);
}

int read_expected(struct reader *reader, const char *what, const json_t *value)
{
    static const char *const kinds[] = {
        [JSON_OBJECT] = "an object", [JSON_ARRAY] = "a list",  [JSON_STRING] = "text",
        [JSON_INTEGER] = "a number", [JSON_REAL] = "a number", [JSON_TRUE] = "true",
        [JSON_FALSE] = "false",      [JSON_NULL] = "null",
    };
    return error_set(reader->err, 0, "expected %s, not %s", what, kinds[json_typeof(value)]);
}

static const char *text_problem(const char *text)
{
    size_t length = strlen(text);
    if (length == 0)
        return "is empty";
    if (length > POLICY_MAX_TEXT)
        return "is longer than 4096 bytes";
    for (size_t i = 0; i < length; i++)
        if (iscntrl((unsigned char)text[i]))
            return "holds a control character; in JSON a backslash is written twice";
    if (starts_with(text, "\u201c") || starts_with(text, "\u2018"))
        return "is in curly quotes; remove them";
    return NULL;
}

const char *read_text(struct reader *reader, const json_t *value, const char *what)
{
    const char *text = json_string_value(value);
    const char *problem = text ? text_problem(text) : NULL;
    if (!text)
        read_expected(reader, what, value);
    else if (problem)
        error_set(reader->err, 0, "'%.80s' %s", text, problem);
    return problem ? NULL : text;
}

static char *listed(const char *const *names, bool skip_blanks)
{
    cleanup_strv struct strv shown = { 0 };
    for (; *names && (**names || skip_blanks); names++)
        if (**names)
            strv_add(&shown, *names);
    return strv_join(&shown, ", ");
}

static int unknown_word(struct reader *reader, const char *what, const char *word,
                        const char *const *names, bool skip_blanks)
{
    struct suggestion nearest = { .typed = word };
    for (const char *const *name = names; *name && (**name || skip_blanks); name++)
        if (**name)
            suggest_offer(&nearest, *name);
    if (nearest.best)
        error_set(reader->err, 0, "unknown %s '%.80s'; did you mean '%s'?", what, word,
                  nearest.best);
    else
        error_set(reader->err, 0, "unknown %s '%.80s'", what, word);
    cleanup_free char *all = listed(names, skip_blanks);
    return error_hint(reader->err, "use one of: %s", all);
}

int read_choice(struct reader *reader, const json_t *value, const char *const *choices)
{
    const char *text = json_string_value(value);
    for (int i = 0; text && choices[i]; i++)
        if (*text && streq(choices[i], text))
            return i;
    if (text)
        return unknown_word(reader, "value", text, choices, true);
    cleanup_free char *all = listed(choices, true);
    cleanup_free char *what = xasprintf("one of %s", all);
    return read_expected(reader, what, value);
}

int read_object(struct reader *reader, json_t *value, const char *const *names)
{
    if (!json_is_object(value))
        return read_expected(reader, "an object", value);
    for (void *it = json_object_iter(value); it; it = json_object_iter_next(value, it)) {
        const char *member = json_object_iter_key(it);
        const char *const *name = names;
        while (*name && (**name || reader->internal) && !streq(*name, member))
            name++;
        if (!*name || !**name) {
            read_member(reader, value, member);
            return unknown_word(reader, "key", member, names, false);
        }
    }
    return 0;
}

int read_flag(struct reader *reader, const json_t *object, const char *name, bool *flag)
{
    const json_t *value = read_member(reader, object, name);
    *flag = json_is_true(value);
    return !value || json_is_boolean(value) ? 0 : read_expected(reader, "true or false", value);
}

int read_texts(struct reader *reader, const json_t *object, const char *name, text_reader *read,
               struct strv *list)
{
    const json_t *array = read_member(reader, object, name);
    if (array && !json_is_array(array))
        return read_expected(reader, "a list in [ ]", array);
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = read_text(reader, read_item(reader, array, i), "text");
        char *normal = text ? read(reader, text) : NULL;
        if (!normal)
            return -1;
        strv_push(list, normal);
    }
    return 0;
}

int read_argv(struct reader *reader, const json_t *value, struct strv *words)
{
    if (!json_is_array(value))
        return read_expected(reader, "a list of words such as [\"program\", \"argument\"]", value);
    for (size_t i = 0; i < json_array_size(value); i++) {
        const json_t *word = read_item(reader, value, i);
        if (!json_is_string(word))
            return read_expected(reader, "text", word);
        strv_add(words, json_string_value(word));
    }
    return words->count && *words->items[0] ? 0 : error_set(reader->err, 0, "names no program");
}

int read_variable_name(struct reader *reader, const char *name)
{
    if (*name && !isdigit((unsigned char)*name) && !name[strspn(name, NAME_CHARACTERS)])
        return 0;
    error_set(reader->err, 0, "'%.80s' is not the name of a variable", name);
    return error_hint(reader->err, "use letters, digits and '_' only");
}

void rule_set_text(struct policy_rule *rule, char *text)
{
    free(rule->text);
    json_decref(rule->json);
    rule->text = text;
    rule->json = json_string_nocheck(text);
}

static int read_version(struct reader *reader, struct policy_rule *rule)
{
    if (!json_is_integer(rule->json))
        return read_expected(reader, "the number 1", rule->json);
    json_int_t version = json_integer_value(rule->json);
    if (version == POLICY_VERSION)
        return 0;
    error_set(reader->err, 0, "this riegel reads version %d, not %lld", POLICY_VERSION, version);
    return error_hint(reader->err, version > POLICY_VERSION ? "update riegel" : "write 1");
}

static int read_one_of(struct reader *reader, struct policy_rule *rule)
{
    int index = read_choice(reader, rule->json, rule->key->choices);
    rule->number = (uint64_t)index;
    return index < 0 ? -1 : 0;
}

static int read_bool(struct reader *reader, struct policy_rule *rule)
{
    rule->number = json_is_true(rule->json);
    return json_is_boolean(rule->json) ? 0 : read_expected(reader, "true or false", rule->json);
}

static int read_prose(struct reader *reader, struct policy_rule *rule)
{
    if (!json_is_string(rule->json))
        return read_expected(reader, "text in quotes", rule->json);
    bool fits = json_string_length(rule->json) <= POLICY_MAX_PROSE;
    return fits ? 0 : error_set(reader->err, 0, "the text is longer than 64 KiB");
}

static int read_program(struct reader *reader, struct policy_rule *rule)
{
    return read_argv(reader, rule->json, &rule->words);
}

static int read_variables(struct reader *reader, struct policy_rule *rule)
{
    const char *text = read_text(reader, rule->json, "the name of a variable");
    if (!text || !text[strspn(text, NAME_CHARACTERS "*?")])
        return text ? 0 : -1;
    return read_variable_name(reader, text);
}

static int read_supply(struct reader *reader, struct policy_rule *rule)
{
    if (read_prose(reader, rule) < 0)
        return -1;
    rule->value = xstrdup(json_string_value(rule->json));
    return 0;
}

static int read_setting(struct reader *reader, struct policy_rule *rule)
{
    return read_variable_name(reader, rule->text) < 0 ? -1 : read_supply(reader, rule);
}

static int read_reason(struct reader *reader, struct policy_rule *rule)
{
    return read_text(reader, rule->json, "a reason in quotes") ? read_supply(reader, rule) : -1;
}

static int read_name(struct reader *reader, struct policy_rule *rule)
{
    const char *name = read_text(reader, rule->json, "a name in quotes");
    if (!name)
        return -1;
    size_t length = 0;
    while (name[length] > ' ' && name[length] <= '~')
        length++;
    if (!name[length] && length <= LONGEST_NAME && isalnum((unsigned char)*name))
        return 0;
    error_set(reader->err, 0, "'%.200s' is not a name", name);
    return error_hint(
        reader->err,
        "write up to %d ASCII characters without spaces, starting with a letter or a digit",
        LONGEST_NAME);
}

static int read_preset(struct reader *reader, struct policy_rule *rule)
{
    return read_text(reader, rule->json, "the name of a preset") ? 0 : -1;
}

static int read_key(struct reader *reader, struct policy_rule *rule)
{
    const char *name = read_text(reader, rule->json, "a key or a section");
    if (!name || policy_key_find(name) || policy_key_is_section(name))
        return name ? 0 : -1;
    return policy_key_unknown(name, reader->err);
}

static rule_reader *const readers[KEY_TYPES] = {
    [TYPE_VERSION] = read_version,
    [TYPE_CHOICE] = read_one_of,
    [TYPE_BOOL] = read_bool,
    [TYPE_DURATION] = read_duration,
    [TYPE_SIZE] = read_size,
    [TYPE_COUNT] = read_count,
    [TYPE_CPUS] = read_cpus,
    [TYPE_TEXT] = read_prose,
    [TYPE_NAME] = read_name,
    [TYPE_ARGV] = read_program,
    [TYPE_PROXY] = read_proxy,
    [TYPE_PATTERN] = read_pattern,
    [TYPE_PATH] = read_path,
    [TYPE_VARIABLES] = read_variables,
    [TYPE_SETTING] = read_setting,
    [TYPE_NET_RULE] = read_net_rule,
    [TYPE_HOST] = read_host,
    [TYPE_PIN] = read_pin,
    [TYPE_PORT] = read_port,
    [TYPE_PUBLISH] = read_publish,
    [TYPE_CREDENTIAL] = read_credential,
    [TYPE_COMMAND] = read_command,
    [TYPE_TOOL] = read_tool,
    [TYPE_PRESET] = read_preset,
    [TYPE_KEY] = read_key,
    [TYPE_SUPPLY] = read_supply,
    [TYPE_REASON] = read_reason,
};

/* A name goes into HTTP headers and logs, so it is short and plain. */
static char *name_of(const struct policy_rule *rule)
{
    if (rule->key->shape == KEY_SINGLE)
        return xstrdup(rule->key->name);
    struct buf name = BUF_INIT(2 * (size_t)LONGEST_RULE_NAME);
    buf_put_text(&name, rule->key->name);
    buf_put_u8(&name, ' ');
    const char *at = rule->text;
    for (; *at && name.length < LONGEST_RULE_NAME; at++) {
        if (*at >= ' ' && *at <= '~')
            buf_put_u8(&name, (uint8_t)*at);
        else
            buf_printf(&name, "\\x%02x", (unsigned char)*at);
    }
    buf_put_text(&name, *at ? "..." : "");
    return buf_take_text(&name);
}

static char *text_of(const json_t *value)
{
    char *text = json_is_string(value) ? xstrdup(json_string_value(value))
                                       : json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
    return text ? text : xstrdup("");
}

struct policy_rule *read_rule(struct reader *reader, const struct policy_key *key,
                              const char *member, json_t *value)
{
    cleanup_rule struct policy_rule *rule = xcalloc(1, sizeof *rule);
    rule->key = key;
    rule->json = json_incref(value);
    rule->text = member ? xstrdup(member) : NULL;
    if (readers[key->type] && readers[key->type](reader, rule) < 0)
        return NULL;
    if (!rule->text)
        rule->text = text_of(rule->json);
    rule->name = name_of(rule);
    return take_ptr(&rule);
}
