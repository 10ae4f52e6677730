/* Decides what a name in the workspace is, by weighing all rules that speak of it. */
#include "base/path.h"
#include "base/text.h"
#include "policy/paths.h"
#include "workspace/names_internal.h"

struct added_rule {
    enum name_class class;
    char *rule;
};

void name_fold(char *text)
{
    /* The characters beyond ASCII that Unicode folds to ASCII letters. */
    static const char *const folds[][2] = {
        { "\u017f", "s" },   { "\u212a", "k" },  { "\u00df", "ss" }, { "\u1e9e", "ss" },
        { "\ufb00", "ff" },  { "\ufb01", "fi" }, { "\ufb02", "fl" }, { "\ufb03", "ffi" },
        { "\ufb04", "ffl" }, { "\ufb05", "st" }, { "\ufb06", "st" },
    };
    char *out = text;
    while (*text) {
        size_t i = *text & 0x80 ? 0 : ARRAY_SIZE(folds);
        while (i < ARRAY_SIZE(folds) && !starts_with(text, folds[i][0]))
            i++;
        if (i < ARRAY_SIZE(folds)) {
            text += strlen(folds[i][0]);
            out = mempcpy(out, folds[i][1], strlen(folds[i][1]));
        } else {
            *out++ = (char)(*text >= 'A' && *text <= 'Z' ? *text + ('a' - 'A') : *text);
            text++;
        }
    }
    *out = '\0';
}

static returns_memory char *folded_copy(const char *path)
{
    char *copy = xstrdup(path);
    name_fold(copy);
    return copy;
}

struct names *names_new(const struct policy *policy, const char *git_common_dir)
{
    struct names *names = xcalloc(1, sizeof *names);
    names->policy = policy;
    names->git_dir = git_common_dir ? xstrdup(git_common_dir) : NULL;
    names->list = name_list_load();
    return names;
}

static void free_added(void *value)
{
    struct added_rule *added = value;
    if (added)
        free(added->rule);
    free(added);
}

void names_free(struct names *names)
{
    if (!names)
        return;
    name_list_free(names->list);
    map_free_with(&names->added, free_added);
    map_free_with(&names->leads, free_added);
    map_free(&names->sources);
    free(names->git_dir);
    free(names);
}

void names_free_pointer(struct names **names)
{
    names_free(*names);
}

void names_set_probe(struct names *names, name_probe *probe, void *context)
{
    names->probe = probe;
    names->probe_context = context;
}

const char *names_class_name(enum name_class class)
{
    static const char *const words[] = { "ordinary", "gated", "held", "refused", "hidden" };
    return words[class];
}

static void keep_stricter(struct map_entry *entry, enum name_class class, const char *rule)
{
    const struct added_rule *old = entry->value;
    if (class == NAME_ORDINARY || (old && old->class >= class))
        return;
    struct added_rule *added = xmalloc(sizeof *added);
    *added = (struct added_rule){ class, xstrdup(rule) };
    free_added(entry->value);
    entry->value = added;
}

static void add_leads(struct names *names, const char *key, enum name_class class, const char *rule)
{
    for (const char *slash = key; *slash && (slash = strchr(slash + 1, '/'));)
        keep_stricter(map_insert(&names->leads, key, (size_t)(slash - key)), class, rule);
}

void names_add(struct names *names, const char *path, enum name_class class, const char *rule)
{
    /* A hidden file is covered by a mount, which tells its spellings apart as the disk does. */
    cleanup_free char *key = class == NAME_HIDDEN ? xstrdup(path) : folded_copy(path);
    if (class == NAME_ORDINARY)
        return;
    keep_stricter(map_insert(&names->added, key, strlen(key)), class, rule);
    if (class != NAME_HIDDEN)
        add_leads(names, key, class == NAME_GATED ? NAME_HELD : class, rule);
}

void names_remove(struct names *names, const char *path)
{
    free_added(map_remove(&names->added, path));
}

void names_add_source(struct names *names, const char *path)
{
    cleanup_free char *key = folded_copy(path);
    map_put(&names->sources, key, NULL);
    add_leads(names, key, NAME_ORDINARY, NULL);
}

bool names_pinned_below(const struct names *names, const char *folder)
{
    cleanup_free char *key = folded_copy(folder);
    return map_has(&names->leads, key);
}

void names_pack(const struct names *names, struct buf *out)
{
    MAP_FOREACH (entry, &names->added) {
        const struct added_rule *added = entry->value;
        buf_put_u8(out, (uint8_t)added->class);
        buf_put_string(out, entry->key);
        buf_put_string(out, added->rule);
    }
    MAP_FOREACH (entry, &names->sources) {
        buf_put_u8(out, NAME_ORDINARY);
        buf_put_string(out, entry->key);
        buf_put_string(out, "");
    }
}

bool names_unpack(struct names *names, struct cursor *in)
{
    while (in->left) {
        uint8_t class;
        cleanup_free char *path = NULL;
        cleanup_free char *rule = NULL;
        if (!cursor_get_u8(in, &class) || class > NAME_HIDDEN || !cursor_dup_string(in, &path) ||
            !cursor_dup_string(in, &rule))
            return false;
        if (class == NAME_ORDINARY)
            names_add_source(names, path);
        else
            names_add(names, path, class, rule);
    }
    return true;
}

static void split(struct name_path *path, const char *below)
{
    text_copy(path->folded, sizeof path->folded, below);
    path->count = 0;
    for (char *rest = *below ? path->folded : NULL; rest;) {
        char *name = strsep(&rest, "/");
        path->starts[path->count] = (uint16_t)(below - path->whole + (name - path->folded) - 1);
        name_fold(name);
        path->names[path->count++] = name;
    }
}

/* The stricter of the two, with what either knows of the surroundings. */
static struct name_verdict weigh(struct name_verdict a, struct name_verdict b)
{
    struct name_verdict verdict = b.class > a.class ? b : a;
    verdict.guarded = a.guarded || b.guarded;
    verdict.in_git = a.in_git || b.in_git;
    verdict.in_dependencies = a.in_dependencies || b.in_dependencies;
    return verdict;
}

/* Undo and apply write a file under such a name, and then rename it to one that may be protected.
 */
static bool is_temporary(const char *name)
{
    return strlen(name) == strlen(".riegel-0123456789abcdef") &&
           strncasecmp(name, ".riegel-", strlen(".riegel-")) == 0;
}

static struct name_verdict by_built_in(const struct names *names, const char *whole,
                                       enum name_kind kind)
{
    const char *below = path_below(whole, names->policy->workspace_dir);
    if (!below && names->git_dir)
        below = path_below(whole, names->git_dir);
    if (!below)
        return (struct name_verdict){ 0 };
    if (strlen(whole) >= PATH_MAX || strstr(whole, "//"))
        return (struct name_verdict){ .class = NAME_REFUSED, .rule = "refused long path" };
    if (is_temporary(path_base(whole)))
        return (struct name_verdict){ .class = NAME_REFUSED, .rule = "refused .riegel" };
    struct name_path path;
    path.whole = whole;
    path.kind = kind;
    split(&path, below);
    struct name_verdict git = name_git_classify(names, &path);
    /* In a git folder, Jenkinsfile is the name of a branch. */
    bool is_ref = git.in_git && strstr(whole, "/refs/");
    struct name_verdict listed = name_list_classify(names->list, &path);
    return is_ref && listed.depth == 1 && *path_base(whole) != '.' ? git : weigh(git, listed);
}

static struct name_verdict of_added(const struct added_rule *added, unsigned depth)
{
    if (!added)
        return (struct name_verdict){ 0 };
    return (struct name_verdict){
        .class = added->class,
        .rule = added->rule,
        .git_file = added->class == NAME_GATED ? GIT_FILE_CONFIG : GIT_FILE_NONE,
        .guarded = true,
        .surveyed = true,
        .depth = depth,
    };
}

static struct name_verdict by_added(const struct names *names, const char *key)
{
    struct name_verdict verdict = { 0 };
    unsigned depth = 0;
    for (size_t length = strlen(key); length > 0;) {
        const struct map_entry *entry = map_find(&names->added, key, length);
        verdict = weigh(verdict, of_added(entry ? entry->value : NULL, ++depth));
        while (length > 0 && key[--length] != '/')
            continue;
    }
    return verdict;
}

static struct name_verdict by_survey(const struct names *names, const char *whole,
                                     enum name_kind kind)
{
    if (names->added.count + names->leads.count == 0)
        return (struct name_verdict){ 0 };
    cleanup_free char *key = folded_copy(whole);
    struct name_verdict verdict = weigh(by_added(names, whole), by_added(names, key));
    if (verdict.class == NAME_GATED && kind == NAME_SYMLINK)
        verdict.class = NAME_HELD;
    const struct map_entry *lead = map_find(&names->leads, key, strlen(key));
    verdict.guarded |= lead != NULL;
    return lead && kind == NAME_SYMLINK ? weigh(verdict, of_added(lead->value, 1)) : verdict;
}

static struct name_verdict of_policy(enum name_class class, const struct policy_rule *rule)
{
    if (!rule)
        return (struct name_verdict){ 0 };
    return (struct name_verdict){ .class = class, .rule = rule->name, .origin = rule };
}

static struct name_verdict by_policy(const struct policy *policy, const char *whole,
                                     enum name_kind kind)
{
    const struct policy_list *protect = &policy->workspace.protect;
    unsigned flags = PATH_IGNORE_CASE | (kind == NAME_FILE ? PATH_NOT_FOLDER : 0);
    struct name_verdict verdict =
        weigh(of_policy(NAME_HIDDEN, policy_match_path(&policy->files.hide, whole, flags)),
              of_policy(NAME_REFUSED, policy_match_path(protect, whole, flags)));
    if (verdict.class == NAME_ORDINARY && kind != NAME_FILE &&
        policy_leads_to_match(protect, whole)) {
        verdict.guarded = true;
        verdict.class = kind == NAME_SYMLINK ? NAME_REFUSED : NAME_ORDINARY;
        verdict.rule = kind == NAME_SYMLINK ? "workspace.protect" : NULL;
    }
    return verdict;
}

struct name_verdict names_classify(const struct names *names, const char *path, enum name_kind kind)
{
    const struct policy *policy = names->policy;
    cleanup_free char *joined = *path == '/' ? NULL : path_join(policy->workspace_dir, path);
    const char *whole = joined ? joined : path;

    struct name_verdict verdict =
        weigh(by_built_in(names, whole, kind), by_survey(names, whole, kind));
    if (verdict.class != NAME_ORDINARY && verdict.class != NAME_HIDDEN &&
        policy_match_path(&policy->workspace.unprotect, whole,
                          kind == NAME_FOLDER ? 0 : PATH_NOT_FOLDER))
        verdict = (struct name_verdict){ .in_git = verdict.in_git };
    return weigh(by_policy(policy, whole, kind), verdict);
}

bool names_is_dotenv(const struct policy *policy, const char *path)
{
    static const char *const examples[] = {
        "example", "sample", "template", "dist", "tmpl", "tpl"
    };
    const char *below = *path == '/' ? path_below(path, policy->workspace_dir) : path;
    if (!below)
        return false;
    size_t depth = 0;
    for (const char *slash = below; (slash = strchr(slash, '/')); slash++)
        depth++;
    cleanup_free char *name = folded_copy(path_base(below));
    if (depth > NAME_DOTENV_DEPTH || (!streq(name, ".env") && !starts_with(name, ".env.")))
        return false;
    cleanup_strv struct strv words = { 0 };
    strv_split(&words, name, '.');
    for (size_t i = 0; i < ARRAY_SIZE(examples); i++)
        if (strv_contains(&words, examples[i]))
            return false;
    return !policy_match_path(&policy->files.unhide, path, PATH_NOT_FOLDER);
}
