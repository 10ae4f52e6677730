/* Walks a policy document by the table of keys. */
#include "base/text.h"
#include "policy/merge.h"
#include "policy/read.h"

struct walk {
    struct reader reader;
    const struct policy_source *source;
    rule_taker *take;
    void *context;
};

static int take_value(struct walk *walk, const struct policy_key *key, const char *member,
                      json_t *value)
{
    const struct policy_source *source = walk->source;
    unsigned line = walk->reader.at ? walk->reader.at->line : source->line;
    struct policy_rule *rule = read_rule(&walk->reader, key, member, value);
    if (!rule)
        return error_wrap(walk->reader.err, "%s", key->name);
    rule->origin = (struct policy_origin){ source->layer, source->file, line, source->preset };
    return walk->take(walk->context, rule, walk->reader.err);
}

static int wrong_shape(struct reader *reader, const char *name, const char *what, json_t *value)
{
    read_expected(reader, what, value);
    return *name ? error_wrap(reader->err, "%s", name) : -1;
}

static int walk_key(struct walk *walk, const struct policy_key *key, json_t *value)
{
    struct reader *reader = &walk->reader;
    if (key->source == KEY_MANAGED_ONLY && walk->source->layer != LAYER_MANAGED) {
        error_set(reader->err, 0, "only the managed policy may set '%s'", key->name);
        return error_hint(reader->err, "remove it, or move it to /etc/riegel/policy.json");
    }
    if (key->shape == KEY_SINGLE)
        return take_value(walk, key, NULL, value);
    if (key->shape == KEY_LIST ? !json_is_array(value) : !json_is_object(value))
        return wrong_shape(reader, key->name,
                           key->shape == KEY_LIST ? "a list in [ ]" : "an object in { }", value);
    if (key->source == KEY_MANAGED_ONLY && key->effect == KEY_WIDENS && !json_array_size(value))
        return error_set(reader->err, 0, "an empty '%s' permits nothing", key->name);
    for (size_t i = 0; i < json_array_size(value); i++)
        if (take_value(walk, key, NULL, read_item(reader, value, i)) < 0)
            return -1;
    for (void *it = json_object_iter(value); it; it = json_object_iter_next(value, it)) {
        const char *member = json_object_iter_key(it);
        if (take_value(walk, key, member, read_member(reader, value, member)) < 0)
            return -1;
    }
    return 0;
}

static int refuse_dotted(struct reader *reader, const char *member)
{
    int length = (int)strcspn(member, ".");
    error_set(reader->err, 0, "unknown key '%s'", member);
    return error_hint(reader->err, "in a file, sections nest: \"%.*s\": { \"%s\": ... }", length,
                      member, member + length + 1);
}

static int walk_section(struct walk *walk, const char *section, json_t *object)
{
    struct reader *reader = &walk->reader;
    if (!json_is_object(object))
        return wrong_shape(reader, section, "an object in { }", object);
    for (void *it = json_object_iter(object); it; it = json_object_iter_next(object, it)) {
        const char *member = json_object_iter_key(it);
        json_t *value = read_member(reader, object, member);
        cleanup_free char *name = xasprintf("%s%s%s", section, *section ? "." : "", member);
        const struct policy_key *key = policy_key_find(name);
        bool known =
            key ? key->source != KEY_PRESET_ONLY || reader->internal : policy_key_is_section(name);
        if (streq(name, "$schema") && json_is_string(value))
            continue;
        if (!known)
            return policy_key_unknown(name, reader->err);
        if (strchr(member, '.'))
            return refuse_dotted(reader, member);
        if ((key ? walk_key(walk, key, value) : walk_section(walk, name, value)) < 0)
            return -1;
    }
    return 0;
}

int policy_read_source(const struct policy *policy, const struct policy_source *source,
                       rule_taker *take, void *context, struct error *err)
{
    struct walk walk = {
        .reader = { .policy = policy,
                    .document = source->document,
                    .at = source->document ? jsonc_root_span(source->document) : NULL,
                    .base_dir = source->base_dir,
                    .internal = source->preset != NULL,
                    .err = err },
        .source = source,
        .take = take,
        .context = context,
    };
    /* A newer format is named as such, before any of its keys can look like a typing error. */
    json_t *version = read_member(&walk.reader, source->root, "version");
    if ((!version || walk_key(&walk, policy_key_find("version"), version) == 0) &&
        walk_section(&walk, "", source->root) == 0)
        return 0;
    const struct jsonc_span *at = walk.reader.at;
    if (!*err->hint && source->file && !source->preset)
        error_hint(err, "correct the file; 'riegel policy check' tests it without starting a run");
    if (at)
        return error_wrap(err, "%s:%u:%u", source->file, at->line, at->column);
    return source->label ? error_wrap(err, "%s", source->label) : -1;
}
