/* Explains what a cell can do to one of the host's paths. */
#include "base/path.h"
#include "base/text.h"
#include "cell/view.h"
#include "cli/explain.h"
#include "policy/glob.h"
#include "policy/paths.h"
#include "workspace/hidden.h"
#include "workspace/survey.h"

#include <limits.h>
#include <sys/stat.h>

enum { MAX_LINKS = 40 };

struct question {
    const struct places *places;
    const struct policy *policy;
    const char *path; /* absolute, without symlinks */
    bool writing, exists, in_workspace;
};

/* Takes the hint. */
static json_t *answer(const struct question *question, struct explanation explanation, char *hint)
{
    cleanup_free char *owned = hint;
    explanation.target = question->path;
    explanation.hint = owned;
    return explanation_to_json(&explanation);
}

static char *how_to_exempt(const struct question *question, const char *key, const char *flag)
{
    const char *below = path_below(question->path, question->places->workspace);
    cleanup_free char *path = below ? path_join(".", below) : xstrdup(question->path);
    cleanup_free char *pattern = glob_quote(path);
    return explain_how_to_add(question->policy, key, flag, pattern);
}

static json_t *hidden(const struct question *question, const struct policy_rule *rule,
                      const char *name)
{
    const char *reason = question->writing ? "a hidden file cannot be written"
                         : rule            ? "the cell does not see its content"
                                           : "the cell sees no secret values of it";
    return answer(question,
                  (struct explanation){ question->writing ? "deny" : "hide", .rule = rule,
                                        .built_in = name, .reason = reason },
                  rule ? explain_how_to_lift(rule)
                       : how_to_exempt(question, "files.unhide", "unhide"));
}

/* Of /etc, a cell sees only what everyone may read. */
static bool is_private_setting(const char *path)
{
    cleanup_free char *part = xstrdup(path);
    for (; path_within(part, "/etc"); *strrchr(part, '/') = '\0') {
        struct stat status;
        if (stat(part, &status) == 0 && !(status.st_mode & S_IROTH))
            return true;
    }
    return false;
}

static bool can_be_granted(const struct question *question)
{
    const char *path = question->path;
    bool is_setting = path_within(path, "/etc") || path_within(path, question->places->config_dir);
    return !path_within(path, question->places->state_dir) && !(question->writing && is_setting);
}

static json_t *outside(const struct question *question, struct error *err)
{
    const struct policy *policy = question->policy;
    struct view_verdict view;
    if (view_explain(question->places, policy, question->path, &view, err) < 0)
        return NULL;
    if (view.access == VIEW_READ && is_private_setting(question->path))
        view = (struct view_verdict){ VIEW_HIDDEN, "not readable by everyone" };
    const struct policy_rule *grant = policy_find_grant(&policy->files.write, question->path);
    grant = grant ? grant : policy_find_grant(&policy->files.read, question->path);
    struct explanation explanation = {
        "allow", .rule = view.reason && starts_with(view.reason, "files.") ? grant : NULL,
        .built_in = view.reason ? view.reason : "outside the grants"
    };
    static const char *const reasons[] = {
        [VIEW_ABSENT] = "it is not in the cell",
        [VIEW_PRIVATE] = "the cell has a folder of its own there, and the host's is out of reach",
        [VIEW_HIDDEN] = "it is covered in the cell",
        [VIEW_READ] = "the cell can read it, but not change it",
        [VIEW_WRITE] = "the cell can read and change it, and that cannot be undone",
    };
    explanation.reason = reasons[view.access];
    if (view.access >= (question->writing ? VIEW_WRITE : VIEW_READ))
        return answer(question, explanation, NULL);
    explanation.decision = view.access == VIEW_HIDDEN && !question->writing ? "hide" : "deny";
    if (!can_be_granted(question) || view.access == VIEW_HIDDEN)
        return answer(question, explanation, NULL);
    return answer(question, explanation,
                  explain_how_to_add(policy, question->writing ? "files.write" : "files.read",
                                     question->writing ? "write" : "read", question->path));
}

static json_t *protected_name(const struct question *question, const struct name_verdict *name)
{
    struct explanation explanation = { "deny", .rule = name->origin, .built_in = name->rule,
                                       .reason = "it is protected: readable, never writable" };
    if (question->policy->workspace.mode == MODE_DIRECT && !question->exists) {
        explanation.decision = "allow";
        explanation.reason = "in direct mode, only names that exist at launch are protected";
        return answer(question, explanation, xstrdup("use --mode live"));
    }
    if (name->class == NAME_GATED) {
        explanation.decision = question->policy->workspace.mode == MODE_DIRECT ? "deny" : "allow";
        explanation.reason =
            "git obeys this file, so only harmless settings reach the host; others are held";
        return answer(question, explanation, NULL);
    }
    if (name->class == NAME_HELD && question->policy->workspace.mode != MODE_DIRECT) {
        explanation.decision = "hold";
        explanation.reason = "something on the host may run it unasked, so the change stays in the "
                             "cell until 'riegel apply'";
    }
    return answer(question, explanation,
                  name->origin ? explain_how_to_lift(name->origin)
                               : how_to_exempt(question, "workspace.unprotect", NULL));
}

static json_t *inside(const struct question *question, const struct name_verdict *name)
{
    static const char *const writes[] = {
        [MODE_DIRECT] = "it is in the workspace; direct mode has no undo",
        [MODE_LIVE] = "it is in the workspace, and 'riegel undo' can put it back",
        [MODE_STAGED] = "it is in the workspace; the change reaches the host with 'riegel apply'",
        [MODE_READ_ONLY] = "the workspace is read-only",
    };
    if (!question->writing)
        return answer(question,
                      (struct explanation){ "allow", .built_in = "workspace",
                                            .reason = "it is in the workspace" },
                      NULL);
    enum policy_mode mode = question->policy->workspace.mode;
    if (mode != MODE_READ_ONLY && name->class != NAME_ORDINARY)
        return protected_name(question, name);
    const struct policy_rule *rule = policy_setting(question->policy, "workspace.mode");
    return answer(question,
                  (struct explanation){ mode == MODE_READ_ONLY ? "deny" : "allow", .rule = rule,
                                        .reason = writes[mode] },
                  mode == MODE_READ_ONLY ? explain_how_to_lift(rule) : NULL);
}

static json_t *judge(const struct question *question, enum name_kind kind, struct error *err)
{
    const struct policy *policy = question->policy;
    cleanup_names struct names *names = survey_names(question->places, policy, err);
    cleanup_hidden struct hidden_list found = { 0 };
    if (!names || hidden_find(question->places, policy, false, &found, err) < 0)
        return NULL;
    struct name_verdict name = names_classify(names, question->path, kind);
    if (name.class == NAME_HIDDEN)
        return hidden(question, name.origin, name.rule);
    for (size_t i = 0; i < found.count; i++)
        if (path_within(question->path, found.items[i].path))
            return hidden(question, NULL, found.items[i].rule);
    /* One that the cell makes is ordinary for that run, so this is about one that the user makes.
     */
    if (!question->exists && !question->writing && question->in_workspace &&
        names_is_dotenv(policy, question->path))
        return hidden(question, NULL, "hidden dotenv");
    return question->in_workspace ? inside(question, &name) : outside(question, err);
}

/* Writing through a link that leads nowhere makes its target. */
static char *resolve(const char *path)
{
    char *real = places_resolve(path);
    char target[PATH_MAX];
    for (int hops = 0; hops < MAX_LINKS; hops++) {
        ssize_t length = readlink(real, target, sizeof target - 1);
        if (length < 0)
            break;
        target[length] = '\0';
        cleanup_free char *folder = path_parent(real);
        cleanup_free char *next = path_join(*target == '/' ? "" : folder, target);
        free(real);
        real = places_resolve(next);
    }
    return real;
}

json_t *explain_path(const struct places *places, const struct policy *policy, const char *path,
                     bool writing, struct error *err)
{
    if (places_check_workspace(places, err) < 0)
        return NULL;
    /* With --workspace from elsewhere, a command would start in the workspace. */
    bool at_home = streq(path, "~") || starts_with(path, "~/");
    cleanup_free char *whole = at_home ? xasprintf("%s%s", places->home, path + 1)
                                       : path_join(*path == '/' ? "" : places->cwd, path);
    cleanup_free char *real = resolve(whole);
    struct stat status;
    const struct question question = {
        places,
        policy,
        real,
        writing,
        .exists = stat(real, &status) == 0,
        .in_workspace = path_within(real, places->workspace) ||
                        (places->git_common_dir && path_within(real, places->git_common_dir)),
    };
    bool folder = question.exists ? S_ISDIR(status.st_mode) : ends_with(path, "/");
    return judge(&question, folder ? NAME_FOLDER : NAME_FILE, err);
}
