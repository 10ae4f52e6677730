/* Hands a policy to another process. It is read back by the readers that read a file. */
#include "base/fs.h"
#include "policy/read.h"
#include "policy/show.h"
#include "policy/store.h"

enum value_tag { TAG_STRING, TAG_OBJECT, TAG_ARRAY, TAG_OTHER };

/* Not as JSON text, because a path need not be valid UTF-8. */
static void pack_value(json_t *value, struct buf *out)
{
    if (json_is_string(value)) {
        buf_put_u8(out, TAG_STRING);
        buf_put_string(out, json_string_value(value));
    } else if (json_is_object(value) || json_is_array(value)) {
        buf_put_u8(out, json_is_object(value) ? TAG_OBJECT : TAG_ARRAY);
        buf_put_u32(out, (uint32_t)(json_object_size(value) + json_array_size(value)));
    } else {
        cleanup_free char *text = json_dumps(value, JSON_ENCODE_ANY);
        buf_put_u8(out, TAG_OTHER);
        buf_put_string(out, text);
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        pack_value(json_array_get(value, i), out);
    for (void *it = json_object_iter(value); it; it = json_object_iter_next(value, it)) {
        buf_put_string(out, json_object_iter_key(it));
        pack_value(json_object_iter_value(it), out);
    }
}

static json_t *unpack_value(struct cursor *in, unsigned depth)
{
    uint8_t tag = 0;
    cleanup_free char *text = NULL;
    uint32_t count = 0;
    if (depth > JSONC_MAX_DEPTH || !cursor_get_u8(in, &tag))
        return NULL;
    if (tag == TAG_STRING || tag == TAG_OTHER) {
        if (!cursor_dup_string(in, &text))
            return NULL;
        return tag == TAG_STRING ? json_string_nocheck(text)
                                 : json_loads(text, JSON_DECODE_ANY, NULL);
    }
    if (!cursor_get_u32(in, &count))
        return NULL;
    cleanup_json json_t *value = tag == TAG_OBJECT ? json_object() : json_array();
    for (uint32_t i = 0; i < count; i++) {
        cleanup_free char *name = NULL;
        if (tag == TAG_OBJECT && !cursor_dup_string(in, &name))
            return NULL;
        json_t *item = unpack_value(in, depth + 1);
        if ((name ? json_object_set_new_nocheck(value, name, item)
                  : json_array_append_new(value, item)) < 0)
            return NULL;
    }
    return take_ptr(&value);
}

static void pack_rule(const struct policy_rule *rule, struct buf *out)
{
    buf_put_string(out, rule->key->name);
    buf_put_string(out, rule->key->shape == KEY_MAP ? rule->text : NULL);
    buf_put_string(out, rule->key->type == TYPE_PATH ? rule->value : NULL);
    buf_put_string(out, rule->origin.file);
    buf_put_string(out, rule->origin.preset);
    buf_put_u32(out, rule->origin.line);
    buf_put_u8(out, (uint8_t)rule->origin.layer);
    buf_put_u8(out, rule->only_tightens);
    buf_put_u64(out, rule->grant);
    pack_value(rule->json, out);
}

static int malformed(struct error *err)
{
    return error_set(err, 0, "malformed policy from another part of riegel");
}

static int unpack_rule(struct policy *policy, struct cursor *in, struct error *err)
{
    cleanup_free char *name = NULL;
    cleanup_free char *member = NULL;
    cleanup_free char *real_path = NULL;
    cleanup_free char *file = NULL;
    cleanup_free char *preset = NULL;
    uint32_t line = 0;
    uint8_t layer = 0;
    uint8_t only_tightens = 0;
    uint64_t grant = 0;
    if (!cursor_dup_string(in, &name) || !cursor_dup_string(in, &member) ||
        !cursor_dup_string(in, &real_path) || !cursor_dup_string(in, &file) ||
        !cursor_dup_string(in, &preset) || !cursor_get_u32(in, &line) ||
        !cursor_get_u8(in, &layer) || !cursor_get_u8(in, &only_tightens) ||
        !cursor_get_u64(in, &grant) || layer >= POLICY_LAYERS)
        return malformed(err);
    const struct policy_key *key = policy_key_find(name);
    cleanup_json json_t *value = unpack_value(in, 0);
    if (!key || !value)
        return malformed(err);
    struct reader reader = { .policy = policy, .internal = true, .err = err };
    struct policy_rule *rule =
        read_rule(&reader, key, key->shape == KEY_MAP ? member : NULL, value);
    if (!rule)
        return -1;
    rule->origin =
        (struct policy_origin){ layer, *file ? file : NULL, line, *preset ? preset : NULL };
    rule->only_tightens = only_tightens != 0;
    rule->grant = grant;
    if (key->type == TYPE_PATH && *real_path)
        rule->value = take_ptr(&real_path);
    policy_store(policy, rule);
    return 0;
}

void policy_pack(const struct policy *policy, unsigned sections, struct buf *out)
{
    buf_put_u8(out, POLICY_VERSION);
    buf_put_u8(out, policy->has_managed);
    buf_put_string(out, policy->workspace_dir);
    buf_put_string(out, policy->home_dir);
    cleanup_free const struct policy_rule **rules = policy_all_rules(policy);
    for (const struct policy_rule **at = rules; *at; at++) {
        const struct policy_rule *rule = *at;
        bool is_default = rule->origin.layer == LAYER_DEFAULT && rule->key->shape == KEY_SINGLE;
        if (rule->key->section & sections && !is_default) {
            buf_put_u8(out, true);
            pack_rule(rule, out);
        }
    }
    buf_put_u8(out, false);
}

struct policy *policy_unpack(struct cursor *in, struct error *err)
{
    uint8_t version = 0;
    uint8_t has_managed = 0;
    cleanup_free char *workspace_dir = NULL;
    cleanup_free char *home_dir = NULL;
    if (!cursor_get_u8(in, &version) || version != POLICY_VERSION ||
        !cursor_get_u8(in, &has_managed) || !cursor_dup_string(in, &workspace_dir) ||
        !cursor_dup_string(in, &home_dir)) {
        malformed(err);
        return NULL;
    }
    cleanup_policy struct policy *policy = policy_new(workspace_dir, home_dir);
    policy->has_managed = has_managed != 0;
    for (uint8_t more; cursor_get_u8(in, &more);) {
        if (!more)
            return take_ptr(&policy);
        if (unpack_rule(policy, in, err) < 0)
            return NULL;
    }
    malformed(err);
    return NULL;
}

int policy_pack_file(const struct policy *policy, unsigned sections, struct error *err)
{
    cleanup_buf struct buf packed = BUF_INIT(POLICY_MAX_PACKED);
    policy_pack(policy, sections, &packed);
    int fd = packed.overflow ? -1 : fs_memory_file("policy", packed.data, packed.length);
    return fd < 0 ? error_set(err, packed.overflow ? EFBIG : errno, "cannot hand the policy on")
                  : fd;
}

struct policy *policy_unpack_file(int fd, struct error *err)
{
    cleanup_buf struct buf packed = BUF_INIT(POLICY_MAX_PACKED);
    uint8_t part[8192];
    ssize_t length = 0;
    while (!packed.overflow &&
           (length = TEMP_FAILURE_RETRY(pread(fd, part, sizeof part, (off_t)packed.length))) > 0)
        buf_put(&packed, part, (size_t)length);
    if (length != 0) {
        error_set(err, packed.overflow ? EFBIG : errno, "cannot read the policy");
        return NULL;
    }
    struct cursor in = buf_cursor(&packed);
    return policy_unpack(&in, err);
}
