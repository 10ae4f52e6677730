/* Matches paths against the built-in list of protected names. */
#include "base/embedded.h"
#include "base/text.h"
#include "policy/glob.h"
#include "workspace/names_internal.h"

enum effect { EFFECT_REFUSED, EFFECT_HELD, EFFECT_QUIET, EFFECT_CHECKOUT, EFFECT_DEPENDENCIES };

static const char *const sections[] = { "refused", "held", "quiet", "checkouts", "dependencies" };

/* Some names in a row, at any depth. It also covers all that lies below them. */
struct pattern {
    struct pattern *next;
    enum effect effect;
    struct strv names;
    size_t head, tail; /* bytes of the first name before its first wildcard, and after its last */
    char *rule;
};

struct name_list {
    struct map by_first_name;
    struct pattern *wild; /* those whose first name holds a wildcard */
};

static void add_pattern(struct name_list *list, enum effect effect, const char *text)
{
    struct pattern *pattern = xcalloc(1, sizeof *pattern);
    pattern->effect = effect;
    pattern->rule = xasprintf("%s %s", sections[effect], text);
    strv_split(&pattern->names, text, '/');
    const char *first = pattern->names.items[0];
    if (strchr(first, '*')) {
        bool only_stars = !strpbrk(first, "?[\\");
        pattern->head = only_stars ? strcspn(first, "*") : 0;
        pattern->tail = only_stars ? strlen(strrchr(first, '*') + 1) : 0;
        pattern->next = list->wild;
        list->wild = pattern;
    } else {
        pattern->next = map_get(&list->by_first_name, first);
        map_put(&list->by_first_name, first, pattern);
    }
}

struct name_list *name_list_load(void)
{
    const struct embedded_file *file = embedded_find("names/protected.json");
    json_t *root = file ? json_loadb(file->text, file->length, 0, NULL) : NULL;
    if (!root)
        abort();
    struct name_list *list = xcalloc(1, sizeof *list);
    for (size_t effect = 0; effect < ARRAY_SIZE(sections); effect++) {
        const json_t *texts = json_object_get(root, sections[effect]);
        for (size_t i = 0; i < json_array_size(texts); i++)
            add_pattern(list, (enum effect)effect, json_string_value(json_array_get(texts, i)));
    }
    json_decref(root);
    return list;
}

static void free_patterns(void *first)
{
    for (struct pattern *pattern = first, *next; pattern; pattern = next) {
        next = pattern->next;
        strv_free(&pattern->names);
        free(pattern->rule);
        free(pattern);
    }
}

void name_list_free(struct name_list *list)
{
    map_free_with(&list->by_first_name, free_patterns);
    free_patterns(list->wild);
    free(list);
}

/* What the patterns that start at one name of the path say. */
struct findings {
    const struct pattern *matched[ARRAY_SIZE(sections)];
    const struct pattern *lead; /* the path ends part of the way through it */
};

/* Every name is tried against each pattern with a wildcard, and nearly all fail here. */
static bool may_match(const struct pattern *pattern, const char *name, size_t length)
{
    const char *first = pattern->names.items[0];
    if (pattern->head)
        return name[0] == first[0];
    return !pattern->tail || (length >= pattern->tail &&
                              streq(name + length - pattern->tail, strrchr(first, '*') + 1));
}

static void match_at(const struct pattern *pattern, const struct name_path *path, size_t at,
                     struct findings *found)
{
    size_t left = path->count - at;
    size_t length = strlen(path->names[at]);
    for (; pattern; pattern = pattern->next) {
        if (!may_match(pattern, path->names[at], length))
            continue;
        size_t same = 0;
        while (same < left && same < pattern->names.count &&
               glob_match(pattern->names.items[same], path->names[at + same], 0))
            same++;
        bool needs_folder = pattern->effect >= EFFECT_CHECKOUT && same == left;
        if (same == pattern->names.count && (!needs_folder || path->kind == NAME_FOLDER))
            found->matched[pattern->effect] = pattern;
        else if (same == left && pattern->effect == EFFECT_HELD)
            found->lead = pattern;
    }
}

struct name_verdict name_list_classify(const struct name_list *list, const struct name_path *path)
{
    struct name_verdict verdict = { 0 };
    for (size_t at = 0; at < path->count; at++) {
        struct findings found = { 0 };
        match_at(map_get(&list->by_first_name, path->names[at]), path, at, &found);
        match_at(list->wild, path, at, &found);
        const struct pattern *refused = found.matched[EFFECT_REFUSED];
        if (refused && !verdict.in_dependencies)
            return (struct name_verdict){ .class = NAME_REFUSED, .rule = refused->rule };
        if (verdict.class == NAME_HELD || verdict.in_dependencies || found.matched[EFFECT_CHECKOUT])
            continue;
        /* A symlink on the way to a held name would decide what that name holds. */
        const struct pattern *held = found.matched[EFFECT_HELD];
        held = !held && path->kind == NAME_SYMLINK ? found.lead : held;
        verdict.guarded |= held || found.lead;
        verdict.in_dependencies = !held && found.matched[EFFECT_DEPENDENCIES];
        if (held) {
            verdict.class = NAME_HELD;
            verdict.rule = held->rule;
            verdict.depth = (unsigned)(path->count - at);
            verdict.quiet = found.matched[EFFECT_QUIET] && path->kind == NAME_FILE;
        }
    }
    return verdict;
}
