/* Changes one entry in the text of a policy. */
#include "policy/edit.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/read.h"
#include "policy/store.h"

#define BLANKS " \t"
#define SPACE " \t\r\n"

struct editor {
    const struct policy *policy;
    const char *file;
    struct buf *text;
    struct jsonc document;
    bool changed;
};

static int drop_rule(void *context, struct policy_rule *rule, struct error *err)
{
    (void)context, (void)err;
    rule_free(&rule);
    return 0;
}

static int reload(struct editor *editor, struct error *err)
{
    jsonc_free(&editor->document);
    return jsonc_load(&editor->document, editor->file, buf_cursor(editor->text), err);
}

/* Offsets are those of the document, which is stale until the next reload. */
static void splice(struct editor *editor, size_t start, size_t end, const char *middle)
{
    cleanup_free char *rest = xstrdup(buf_text(editor->text) + end);
    buf_truncate(editor->text, start);
    buf_put_text(editor->text, middle);
    buf_put_text(editor->text, rest);
    editor->changed = true;
}

static size_t line_start(const char *text, size_t offset)
{
    const char *newline = memrchr(text, '\n', offset);
    return newline ? (size_t)(newline - text) + 1 : 0;
}

/* Where the comma after a value stands, or 0. A trailing one is blanked in the plain text. */
static size_t comma_after(const char *text, size_t at)
{
    for (at += strspn(text + at, SPACE); text[at] == '/'; at += strspn(text + at, SPACE))
        at = text[at + 1] == '/' ? at + strcspn(text + at, "\r\n")
                                 : (size_t)(strstr(text + at + 2, "*/") - text) + 2;
    return text[at] == ',' ? at : 0;
}

/* The end of the last value before an offset within a container; 0 if there is none. */
static size_t value_end_before(const struct jsonc *document, size_t at)
{
    const char *plain = buf_text(&document->plain);
    while (strchr(SPACE ",", plain[at - 1]))
        at--;
    return strchr("[{", plain[at - 1]) ? 0 : at;
}

static void append(struct editor *editor, const struct jsonc_span *container, const char *entry)
{
    const char *text = buf_text(&editor->document.text);
    const char *newline = strstr(text, "\r\n") ? "\r\n" : "\n";
    size_t close = container->end - 1;
    size_t last = value_end_before(&editor->document, close);
    bool has_comma = last && comma_after(text, last);
    size_t line = line_start(text, close);
    size_t indent = strspn(text + line, BLANKS);
    if (line + indent == close) {
        size_t model = last ? line_start(text, last) : line;
        bool deeper = model <= container->start || !last;
        cleanup_free char *added =
            xasprintf("%.*s%s%s%s%s", (int)strspn(text + model, BLANKS), text + model,
                      deeper ? "  " : "", entry, has_comma ? "," : "", newline);
        splice(editor, line, line, added);
    } else {
        size_t at = has_comma ? comma_after(text, last) + 1 : last ? last : close;
        cleanup_free char *added = xasprintf("%s%s", last ? " " : "", entry);
        splice(editor, at, at, added);
    }
    if (last && !has_comma)
        splice(editor, last, last, ",");
}

/* Takes the entry, its comma, and its line if nothing else is on it. */
static void cut(struct editor *editor, const struct jsonc_span *span)
{
    const char *original = buf_text(&editor->document.text);
    size_t comma = comma_after(original, span->end);
    size_t previous = comma ? 0 : value_end_before(&editor->document, span->key_start);
    if (comma)
        splice(editor, comma, comma + 1, "");
    const char *text = buf_text(editor->text);
    size_t start = span->key_start;
    size_t end = span->end + strspn(text + span->end, BLANKS);
    size_t line = line_start(text, start);
    size_t ending = strspn(text + end, "\r");
    bool first_on_line = line + strspn(text + line, BLANKS) == start;
    if (first_on_line && text[end + ending] == '\n') {
        start = line;
        end += ending + 1;
    } else if (previous && !first_on_line) {
        end = span->end;
        while (strchr(BLANKS, text[start - 1]))
            start--;
    }
    splice(editor, start, end, "");
    if (previous)
        splice(editor, comma_after(original, previous), comma_after(original, previous) + 1, "");
}

/* How far the names lead in the document. */
struct spot {
    json_t *value;
    const struct jsonc_span *span;
    size_t depth;
};

static struct spot follow(const struct jsonc *document, const struct strv *names)
{
    struct spot spot = { document->root, jsonc_root_span(document), 0 };
    for (; spot.depth < names->count; spot.depth++) {
        const char *name = names->items[spot.depth];
        if (!json_object_get(spot.value, name))
            break;
        spot.span = jsonc_member_span(document, spot.value, name);
        spot.value = json_object_get(spot.value, name);
    }
    return spot;
}

static bool says_the_same(const struct editor *editor, const struct policy_rule *rule,
                          const char *member, json_t *value, bool host_is_enough)
{
    struct error ignored;
    struct reader reader = { .policy = editor->policy, .err = &ignored };
    cleanup_rule struct policy_rule *other = read_rule(&reader, rule->key, member, value);
    if (other && (member || (host_is_enough && json_is_string(rule->json))))
        return streq(other->text, rule->text);
    return other && json_equal(other->json, rule->json);
}

/* The entry of a list, or member of a map, that the rule repeats. */
static const struct jsonc_span *find_entry(const struct editor *editor, json_t *container,
                                           const struct policy_rule *rule, bool host_is_enough)
{
    for (size_t i = 0; i < json_array_size(container); i++)
        if (says_the_same(editor, rule, NULL, json_array_get(container, i), host_is_enough))
            return jsonc_item_span(&editor->document, container, i);
    for (void *it = json_object_iter(container); it; it = json_object_iter_next(container, it))
        if (says_the_same(editor, rule, json_object_iter_key(it), json_object_iter_value(it),
                          false))
            return jsonc_member_span(&editor->document, container, json_object_iter_key(it));
    return NULL;
}

/* A path in the home is written from "~", so that the file serves on another machine. */
static char *written_form(const struct editor *editor, const struct policy_rule *rule)
{
    const char *below =
        rule->key->type == TYPE_PATH ? path_below(rule->text, editor->policy->home_dir) : NULL;
    cleanup_json json_t *value = below ? json_sprintf("~/%s", below) : json_incref(rule->json);
    return json_dumps(value, JSON_ENCODE_ANY);
}

static int add_rule(void *context, struct policy_rule *given, struct error *err)
{
    struct editor *editor = context;
    cleanup_rule struct policy_rule *rule = given;
    enum key_shape shape = rule->key->shape;
    cleanup_free char *value = written_form(editor, rule);
    if (!value)
        return error_set(err, 0, "a policy file can hold only valid UTF-8");
    cleanup_strv struct strv names = { 0 };
    strv_split(&names, rule->key->name, '.');
    struct spot spot = follow(&editor->document, &names);
    bool there = spot.depth == names.count;
    const struct jsonc_span *old = !there ? NULL
                                   : shape == KEY_SINGLE
                                       ? spot.span
                                       : find_entry(editor, spot.value, rule, false);
    if (old) {
        const char *text = buf_text(editor->text) + old->start;
        if (shape != KEY_LIST && !cursor_equals(cursor_of(text, old->end - old->start), value))
            splice(editor, old->start, old->end, value);
        return reload(editor, err);
    }
    if (!spot.span)
        abort(); /* every value of a loaded document has one */
    cleanup_buf struct buf entry = BUF_INIT(JSONC_MAX_BYTES);
    size_t opened = names.count - spot.depth;
    for (size_t i = spot.depth; i < names.count; i++)
        buf_printf(&entry, "\"%s\": %s", names.items[i],
                   i + 1 < names.count || shape == KEY_MAP ? "{ "
                   : shape == KEY_LIST                     ? "["
                                                           : "");
    if (shape == KEY_MAP)
        buf_printf(&entry, "\"%s\": ", rule->text);
    buf_put_text(&entry, value);
    for (size_t i = 0; i < opened; i++)
        buf_put_text(&entry, i > 0 || shape == KEY_MAP ? " }" : shape == KEY_LIST ? "]" : "");
    append(editor, spot.span, buf_text(&entry));
    return reload(editor, err);
}

/* A bare host takes every rule for that host, unless one is just that host. */
static int remove_rule(void *context, struct policy_rule *given, struct error *err)
{
    struct editor *editor = context;
    cleanup_rule struct policy_rule *rule = given;
    cleanup_strv struct strv names = { 0 };
    strv_split(&names, rule->key->name, '.');
    struct spot spot = follow(&editor->document, &names);
    if (spot.depth < names.count)
        return 0;
    if (rule->key->shape == KEY_SINGLE) {
        if (says_the_same(editor, rule, NULL, spot.value, false))
            cut(editor, spot.span);
        return reload(editor, err);
    }
    bool host_is_enough = !find_entry(editor, spot.value, rule, false);
    for (const struct jsonc_span *span;
         (span = find_entry(editor, spot.value, rule, host_is_enough));) {
        cut(editor, span);
        if (reload(editor, err) < 0)
            return -1;
        spot = follow(&editor->document, &names);
    }
    return 0;
}

/* Needs no valid value, so it can also take out a mistyped key. */
static int remove_by_name(struct editor *editor, const char *name, const char *member,
                          struct error *err)
{
    const struct policy_key *map = policy_keys;
    while (map->name && (map->shape != KEY_MAP || !policy_key_within(name, map->name)))
        map++;
    cleanup_strv struct strv names = { 0 };
    strv_split(&names, map->name ? map->name : name, '.');
    if (map->name && (member || !streq(name, map->name)))
        strv_add(&names, streq(name, map->name) ? member : name + strlen(map->name) + 1);
    struct spot spot = follow(&editor->document, &names);
    if (spot.depth == names.count)
        cut(editor, spot.span);
    else if (!map->name && !policy_key_find(name) && !policy_key_is_section(name))
        return policy_key_unknown(name, err);
    return 0;
}

static int apply(struct editor *editor, enum policy_edit edit, const char *name, const char *value,
                 const char *base_dir, struct error *err)
{
    const struct policy_key *key = policy_key_find(name);
    if (edit == EDIT_REMOVE && (!value || (key && key->shape == KEY_MAP && !strpbrk(value, "={"))))
        return remove_by_name(editor, name, value, err);
    cleanup_json json_t *root = policy_assignment(name, value, err);
    const struct policy_source source = { LAYER_USER, .root = root, .base_dir = base_dir };
    if (!root)
        return -1;
    return policy_read_source(editor->policy, &source, edit == EDIT_ADD ? add_rule : remove_rule,
                              editor, err);
}

static int validate(const struct editor *editor, struct error *err)
{
    const struct policy_source source = { LAYER_USER, editor->file, .document = &editor->document,
                                          .root = editor->document.root };
    return policy_read_source(editor->policy, &source, drop_rule, NULL, err);
}

/* Offsets count UTF-8, and there must be an object, with a line of its own to add to. */
static int prepare(struct editor *editor, struct error *err)
{
    if (reload(editor, err) < 0)
        return -1;
    const char *plain = buf_text(&editor->document.plain);
    const char *text = buf_text(&editor->document.text);
    buf_reset(editor->text);
    if (!plain[strspn(plain, SPACE)])
        buf_printf(editor->text, "%s%s{\n}\n", text, !*text || ends_with(text, "\n") ? "" : "\n");
    else
        buf_put_text(editor->text, streq(text, "{}\n") || streq(text, "{}") ? "{\n}\n" : text);
    return reload(editor, err);
}

int policy_edit(const struct policy *policy, const char *file, struct buf *text,
                enum policy_edit edit, const char *key, const char *value, const char *base_dir,
                struct error *err)
{
    struct editor editor = { .policy = policy, .file = file, .text = text };
    bool failed = prepare(&editor, err) < 0 || (edit == EDIT_ADD && validate(&editor, err) < 0) ||
                  apply(&editor, edit, key, value, base_dir, err) < 0 || reload(&editor, err) < 0;
    jsonc_free(&editor.document);
    if (!failed && text->overflow)
        return error_set(err, 0, "%s would pass the limit of 4 MiB", file);
    return failed ? -1 : editor.changed;
}
