/* riegel policy: shows, checks, trusts and edits policies. */
#include "base/door.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/suggest.h"
#include "base/taint.h"
#include "base/text.h"
#include "cli/options.h"
#include "cli/policy_print.h"
#include "cli/policy_vendor.h"
#include "cli/schema.h"
#include "policy/edit.h"
#include "policy/load/lint.h"
#include "preset/remote.h"
#include "policy/show.h"

#include <sys/file.h>

static void free_report(struct load_report *report)
{
    strv_free(&report->warnings);
}

static json_t *texts_to_json(const struct strv *texts)
{
    json_t *list = json_array();
    for (size_t i = 0; i < texts->count; i++)
        json_array_append_new(list, json_of_text(texts->items[i]));
    return list;
}

static int show(const struct args *args, struct places *places, struct error *err)
{
    cleanup_policy struct policy *policy = options_load_policy(args, places, NULL, err);
    if (!policy)
        return -1;
    if (args_has(args, "json"))
        print_json_new(policy_to_json(policy));
    else
        policy_print_rules(policy, POLICY_LAYERS);
    return 0;
}

static int check(const struct args *args, struct places *places, struct error *err)
{
    cleanup(free_report) struct load_report report = { 0 };
    cleanup_policy struct policy *policy = options_merge_policy(args, places, NULL, &report, err);
    if (policy)
        policy_lint(policy, &report.warnings);
    size_t count = report.warnings.count;
    if (args_has(args, "json")) {
        print_json_new(json_pack("{sb so so so}", "valid", policy != NULL, "error",
                                 json_of_text(policy ? NULL : err->message), "hint",
                                 json_of_text(policy || !*err->hint ? NULL : err->hint), "warnings",
                                 texts_to_json(&report.warnings)));
    } else if (policy) {
        for (size_t i = 0; i < count; i++)
            say_as("riegel: warning", "%s", report.warnings.items[i]);
        puts(count ? "the policy is valid, with warnings" : "the policy is valid");
    } else {
        error_print(err);
    }
    return policy ? 0 : EXIT_FINDING;
}

static void print_escaped(const char *label, const char *text)
{
    cleanup_free char *escaped = text_escape(text);
    printf("%s %s\n", label, escaped);
}

static int trust_path(const struct args *args, const struct places *places, const char *path,
                      struct error *err)
{
    cleanup_strv struct strv lifted = { 0 };
    cleanup_strv struct strv kept = { 0 };
    if (taint_lift(places, path, &lifted, &kept, err) < 0)
        return -1;
    strv_sort(&kept);
    if (args_has(args, "json")) {
        print_json_new(json_pack("{so so}", "trusted", texts_to_json(&lifted), "still_untrusted",
                                 texts_to_json(&kept)));
        return 0;
    }
    for (size_t i = 0; i < lifted.count; i++)
        print_escaped("trusted, until a cell can write it again:", lifted.items[i]);
    if (!lifted.count)
        print_escaped("trusted already:", path);
    for (size_t i = 0; i < kept.count; i++)
        print_escaped("still not trusted, as a workspace or grant of its own:", kept.items[i]);
    return 0;
}

/* What is recorded is the hash of the very bytes that were checked and are shown. */
static int trust_project(const struct args *args, const struct places *places, struct error *err)
{
    cleanup_policy struct policy *policy = policy_new(places->workspace, places->home);
    cleanup_merger struct merger merger = { .policy = policy };
    struct project_file project = { .assume_trusted = true };
    cleanup_free char *path = path_join(places->workspace, POLICY_PROJECT_FILE);
    cleanup_remote struct remote origin = { 0 };
    if (policy_load_project(&merger, places, &project, err) < 0)
        return -1;
    POLICY_FOREACH (preset, &policy->presets)
        if (options_check_preset(preset->text, err) < 0)
            return error_wrap(err, "%s:%u", path, preset->origin.line);
    bool present = project.state != PROJECT_ABSENT;
    int new_origin = remote_accept(places, &origin, err);
    if (new_origin < 0 || (present && policy_trust(places, &project.digest, err) < 0))
        return -1;
    if (!present && !new_origin) {
        error_set(err, 0, "there is nothing to trust: '%s' does not exist", path);
        return error_hint(err, "your own policy and --policy files are trusted already");
    }
    if (args_has(args, "json")) {
        print_json_new(json_pack("{so ss? so}", "file", json_of_text(present ? path : NULL),
                                 "sha256", present ? project.digest.hex : NULL, "origin",
                                 json_of_text(origin.name)));
        return 0;
    }
    if (present) {
        print_escaped("trusted, until it changes:", path);
        policy_print_rules(policy, LAYER_PROJECT);
    }
    if (new_origin)
        print_escaped("this repository, for the github-pr preset:", origin.name);
    return 0;
}

static int trust(const struct args *args, struct places *places, struct error *err)
{
    const char *word = args->words.items[1];
    if (!word)
        return trust_project(args, places, err);
    cleanup_free char *cwd = getcwd(NULL, 0);
    if (!*word || (!cwd && *word != '/'))
        return error_set(err, ENOENT, "cannot tell where '%s' is", word);
    cleanup_free char *path = path_clean(cwd ? cwd : "/", word);
    cleanup_free char *real = places_resolve(path);
    cleanup_free char *project = path_join(places->workspace, POLICY_PROJECT_FILE);
    return streq(real, project) ? trust_project(args, places, err)
                                : trust_path(args, places, path, err);
}

/* The file may be a link into a folder of dotfiles, which must stay one. Returns the locked folder.
 */
static int open_user_file(const char *real, struct buf *text, mode_t *mode, struct error *err)
{
    cleanup_free char *folder = path_parent(real);
    cleanup_fd int made = fs_make_dirs(AT_FDCWD, folder, 0700);
    cleanup_fd int fd = made < 0 ? -1 : fs_open(made, "", O_RDONLY | O_DIRECTORY, 0);
    struct stat status = { .st_mode = 0600 };
    if (fd < 0 || flock(fd, LOCK_EX) < 0 ||
        ((fs_read(fd, path_base(real), text) < 0 || fstatat(fd, path_base(real), &status, 0) < 0) &&
         errno != ENOENT))
        return error_set(err, errno, "cannot read '%s'", real);
    *mode = status.st_mode & 0777;
    return take_fd(&fd);
}

static int check_presets(const char *path, const struct buf *text, struct error *err)
{
    cleanup_json json_t *root = jsonc_parse(path, buf_cursor(text), 0, err);
    const json_t *presets = json_object_get(root, "presets");
    for (size_t i = 0; i < json_array_size(presets); i++)
        if (options_check_preset(json_string_value(json_array_get(presets, i)), err) < 0)
            return -1;
    return root ? 0 : -1;
}

static void report_edit(const struct args *args, enum policy_edit edit, const char *path,
                        bool changed)
{
    static const char *const outcomes[2][2] = {
        [EDIT_ADD] = { "already in", "added to" },
        [EDIT_REMOVE] = { "not in", "removed from" },
    };
    if (args_has(args, "json"))
        print_json_new(json_pack("{so sb}", "file", json_of_text(path), "changed", changed));
    else
        print_escaped(outcomes[edit][changed], path);
}

static int change(const struct args *args, struct places *places, enum policy_edit edit,
                  struct error *err)
{
    cleanup_policy struct policy *policy = policy_new(places->workspace, places->home);
    cleanup_free char *path = policy_user_file(places);
    cleanup_free char *real = places_resolve(path);
    cleanup_free char *cwd = getcwd(NULL, 0);
    cleanup_buf struct buf text = BUF_INIT(JSONC_MAX_BYTES);
    mode_t mode = 0;
    cleanup_fd int folder_fd = open_user_file(real, &text, &mode, err);
    if (folder_fd < 0)
        return -1;
    char *const *words = args->words.items;
    int changed = policy_edit(policy, path, &text, edit, words[1], words[2], cwd, err);
    if (changed < 0 || (edit == EDIT_ADD && check_presets(path, &text, err) < 0))
        return -1;
    if (changed && fs_replace(folder_fd, path_base(real), text.data, text.length, mode) < 0)
        return error_set(err, errno, "cannot write '%s'", real);
    report_edit(args, edit, path, changed != 0);
    if (edit == EDIT_REMOVE)
        return changed ? 0 : EXIT_FINDING;
    /* Says at once if a lock will drop what was added. */
    struct error ignored;
    policy_free(options_load_policy(args, places, NULL, &ignored));
    return 0;
}

static int add(const struct args *args, struct places *places, struct error *err)
{
    return change(args, places, EDIT_ADD, err);
}

static int remove_entry(const struct args *args, struct places *places, struct error *err)
{
    return change(args, places, EDIT_REMOVE, err);
}

static int keys(const struct args *args, struct places *places, struct error *err)
{
    (void)places, (void)err;
    if (args_has(args, "json"))
        print_json_new(policy_keys_to_json());
    else
        policy_print_keys();
    return 0;
}

static const struct action {
    const char *name;
    int (*run)(const struct args *args, struct places *places, struct error *err);
    size_t fewest_words, most_words; /* after its name */
    bool in_cell;                    /* makes sense there too */
    const char *needs, *example;     /* if words are missing */
} actions[] = {
    { "show", show, 0, 0, false, NULL, NULL },
    { "check", check, 0, 0, true, NULL, NULL },
    { "trust", trust, 0, 1, false, NULL, NULL },
    { "add", add, 2, 2, false, "a key and a value", "network.allow example.org" },
    { "remove", remove_entry, 1, 2, false, "a key and a value", "network.allow example.org" },
    { "keys", keys, 0, 0, true, NULL, NULL },
    { "schema", schema_print, 0, 0, true, NULL, NULL },
    { "import", policy_import_command, 1, 1, true, "a file", "~/.claude/settings.json" },
    { "export", policy_export_command, 0, 0, false, NULL, NULL },
};

static int check_own_flags(const struct args *args, const struct action *action, struct error *err)
{
    static const char *const owners[][2] = {
        { "from", "import" }, { "layer", "import" },          { "trust", "import" },
        { "to", "export" },   { "require-riegel", "export" },
    };
    for (size_t i = 0; i < ARRAY_SIZE(owners); i++)
        if (args_has(args, owners[i][0]) && !streq(action->name, owners[i][1]))
            return error_set(err, 0, "--%s belongs to 'policy %s'", owners[i][0], owners[i][1]);
    return 0;
}

static const struct action *find_action(const struct strv *words, struct error *err)
{
    struct suggestion nearest = { .typed = words->count ? words->items[0] : "" };
    for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
        if (streq(nearest.typed, actions[i].name))
            return &actions[i];
        suggest_offer(&nearest, actions[i].name);
    }
    if (nearest.best)
        error_set(err, 0, "unknown action '%s'; did you mean '%s'?", nearest.typed, nearest.best);
    else
        error_set(err, 0,
                  "expected show, check, trust, add, remove, keys, schema, import or export");
    error_hint(err, "see 'riegel policy --help'");
    return NULL;
}

static int run(const struct args *args, struct error *err)
{
    const struct action *action = find_action(&args->words, err);
    if (!action || check_own_flags(args, action, err) < 0)
        return -1;
    size_t given = args->words.count - 1;
    if (given > action->most_words) {
        error_set(err, 0, "unexpected '%s'", args->words.items[action->most_words + 1]);
        return error_hint(err, action->most_words ? "put a value with spaces in quotes"
                                                  : "name a further file with --policy FILE");
    }
    if (given < action->fewest_words) {
        error_set(err, 0, "'policy %s' needs %s", action->name, action->needs);
        return error_hint(err, "for example: riegel policy %s %s", action->name, action->example);
    }
    if (!action->in_cell && door_exists()) {
        error_set(err, 0, "the policy is out of reach in a cell");
        return error_hint(err, "'riegel why' names the rules that refused something, and 'riegel "
                               "ask' asks for more");
    }
    cleanup_places struct places places = { 0 };
    if (places_find(&places, args_value(args, "workspace"), err) < 0)
        return -1;
    return action->run(args, &places, err);
}

const struct command cmd_policy = {
    .name = "policy",
    .synopsis =
        "show|check [OPTIONS]\ntrust [PATH]\nadd KEY VALUE\nremove KEY [VALUE]\nkeys|schema\n"
        "import [--from FORMAT] [--layer LAYER] [--trust] FILE\n"
        "export --to FORMAT [--require-riegel] [OPTIONS]",
    .summary = "show, check, trust, edit, import or export the policy",
    .about = "show    print the merged policy, and where each rule comes from\n"
             "check   validate every layer; exit 1 if one is unusable\n"
             "trust   let this project's .riegel/policy.json take full effect, until it changes;\n"
             "        with PATH, use that file or folder again, which an earlier cell could write\n"
             "add     add an entry to your own policy, or set a value; comments are kept\n"
             "remove  take an entry, or a whole key, out of it\n"
             "keys    list the keys\n"
             "schema  print a JSON Schema for editors\n"
             "import  print another tool's settings as a policy; exit 1 if a deny or ask is lost\n"
             "export  print the policy as another tool's settings; the same exit status\n\n"
             "FORMAT is srt, claude, claude-managed, codex, codex-rules, codex-requirements,\n"
             "copilot, copilot-managed or vscode.",
    .flags =
        (const struct flag[]){
            { "json", 0, NULL, "print JSON" },
            { "from", 0, "FORMAT", "import: the file's format, if it is not detected" },
            { "layer", 0, "LAYER", "import: user, project or managed" },
            { "trust", 0, NULL, "import: take a project's grants too" },
            { "to", 0, "FORMAT", "export: the format to write" },
            { "require-riegel", 0, NULL,
              "export: managed settings that refuse tools outside a cell" },
            { 0 },
        },
    .shared_flags = option_flags,
    .max_words = 8,
    .run = run,
};
