/* The agents' settings as JSON values. */
#include "agent/document.h"

#include "base/text.h"
#include "base/toml.h"
#include "policy/glob.h"

json_t *document_parse(const char *name, struct cursor text, struct error *err)
{
    if (ends_with(name, ".toml"))
        return toml_parse(name, text, err);
    /* Claude Code's state is plain JSON, and can be larger than a file that people edit. */
    cleanup_json json_t *root = json_loadb((const char *)text.at, text.left, JSON_ALLOW_NUL, NULL);
    if (!root && !(root = jsonc_parse(name, text, JSONC_ALLOW_REPEATS, err)))
        return NULL;
    if (json_is_object(root))
        return take_ptr(&root);
    error_format(err, 0, "%s: expected an object", name);
    return NULL;
}

char *document_format(const char *name, json_t *document)
{
    cleanup_buf struct buf text = BUF_INIT(SIZE_MAX / 4);
    if (ends_with(name, ".toml")) {
        toml_write(document, &text);
    } else {
        cleanup_free char *json = json_dumps(document, JSON_INDENT(2));
        buf_printf(&text, "%s\n", json ? json : "{}");
    }
    return buf_take_text(&text);
}

json_t *document_follow(json_t *root, bool make, const char *const *keys)
{
    for (; *keys; keys++) {
        if (make && !json_is_object(json_object_get(root, *keys)))
            json_object_set_new(root, *keys, json_object());
        root = json_object_get(root, *keys);
    }
    return root;
}

const char *document_text(const json_t *value)
{
    const char *text = json_string_value(value);
    return text && *text ? text : NULL;
}

bool document_lists(const json_t *array, const char *text)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *item = json_string_value(json_array_get(array, i));
        if (item && streq(item, text))
            return true;
    }
    return false;
}

void document_append(json_t *object, const char *key, json_t *value)
{
    if (!json_is_array(json_object_get(object, key)))
        json_object_set_new(object, key, json_array());
    json_t *array = json_object_get(object, key);
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (json_equal(json_array_get(array, i), value)) {
            json_decref(value);
            return;
        }
    }
    json_array_append_new(array, value);
}

void document_remove(json_t *object, const json_t *patterns)
{
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe (object, next, key, value) {
        for (size_t i = 0; i < json_array_size(patterns); i++) {
            if (glob_match(json_string_value(json_array_get(patterns, i)), key, GLOB_FOLD)) {
                json_object_del(object, key);
                break;
            }
        }
    }
}

void document_overlay(json_t *base, json_t *layer, bool join_arrays)
{
    const char *key;
    json_t *value;
    json_object_foreach (layer, key, value) {
        json_t *old = json_object_get(base, key);
        if (json_is_object(old) && json_is_object(value)) {
            document_overlay(old, value, join_arrays);
        } else if (join_arrays && json_is_array(old) && json_is_array(value)) {
            for (size_t i = 0; i < json_array_size(value); i++)
                document_append(base, key, json_deep_copy(json_array_get(value, i)));
        } else {
            json_object_set_new(base, key, json_deep_copy(value));
        }
    }
}

void document_apply_changes(json_t *target, json_t *before, json_t *after)
{
    const char *key;
    json_t *value;
    json_object_foreach (before, key, value) {
        if (json_object_get(after, key))
            continue;
        /* What was added beside it in the target stays. */
        json_t *inner = json_object_get(target, key);
        if (json_is_object(value))
            document_apply_changes(inner, value, NULL);
        if (json_object_size(inner) == 0)
            json_object_del(target, key);
    }
    json_object_foreach (after, key, value) {
        json_t *old = json_object_get(before, key);
        if (json_equal(old, value))
            continue;
        if (json_is_object(value) && json_is_object(json_object_get(target, key)))
            document_apply_changes(json_object_get(target, key), old, value);
        else
            json_object_set_new(target, key, json_deep_copy(value));
    }
}
