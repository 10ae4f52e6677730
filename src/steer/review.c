/* Judges shell text before it runs. */
#include "steer/review.h"

#include "base/path.h"
#include "base/text.h"
#include "steer/evidence.h"
#include "steer/shell/launchers.h"
#include "steer/shell/shell.h"

enum { MAX_LAUNCHES = 16, MAX_COMMANDS = 10000, MAX_FOLDER = 4096 };

static const char builtins[] =
    ". : [ alias bg break builtin cd command continue declare dirs disown echo eval exec exit "
    "export false fg getopts hash help jobs kill let local mapfile popd printf pushd pwd read "
    "readarray readonly return set shift shopt source test times trap true type typeset ulimit "
    "umask unalias unset wait";

struct walk {
    struct review *review;
    const struct command_rules *rules;
    char *cwd;  /* where commands run if every `cd` so far has worked, or NULL */
    bool moves; /* so `cwd` is a guess */
    const struct shell_script *script;
    bool exempt;     /* an allowed command is starting this one */
    bool other_home; /* the text sets HOME, also for the shells that it starts */
    size_t launches;
};

static void add_doubt(void *context, const char *why)
{
    struct review *review = ((struct walk *)context)->review;
    review->doubt = review->doubt ? review->doubt : why;
}

static void lose_folder(void *context)
{
    struct walk *walk = context;
    free(take_ptr(&walk->cwd));
    walk->moves = true;
}

static bool is_name_in(const char *name, const char *path)
{
    cleanup_free char *wanted = xasprintf("/%s/", name);
    cleanup_free char *names = xasprintf("%s/", path);
    return strstr(names, wanted) != NULL;
}

/* From any folder, a path leads to a root only if it ends in one of that root's names. */
static bool may_lead_to_root(const struct command_rules *rules, const char *path)
{
    cleanup_free char *clean = path_clean("/", path);
    const char *name = path_base(clean);
    return streq(clean, "/") || strpbrk(name, "*?[") || is_name_in(name, rules->home) ||
           is_name_in(name, rules->workspace);
}

static char *locate(const void *context, const char *path, bool *unsure)
{
    const struct walk *walk = context;
    if (path[0] == '/')
        return path_clean("/", path);
    *unsure = walk->moves && may_lead_to_root(walk->rules, path);
    return walk->cwd ? path_clean(walk->cwd, path) : NULL;
}

static void walk_command(void *context, struct words words, bool may_be_builtin);
static void walk_text(void *context, const char *text);

static bool is_installed(const char *program)
{
    if (!strchr(program, '/'))
        return true;
    cleanup_free char *path = program[0] == '/' ? path_clean("/", program) : NULL;
    return path && (path_within(path, "/usr") || path_within(path, "/bin"));
}

static const struct review_item *add_item(struct walk *walk, const struct command_line *line)
{
    struct review *review = walk->review;
    struct command_verdict verdict = command_judge(walk->rules, line);
    if (verdict.decision == POLICY_DENY && review->evidence.length == 0)
        evidence_pack(line, walk->cwd, &review->evidence);
    struct review_item *item = ARRAY_PUSH(review->items, review->count);
    *item =
        (struct review_item){ command_describe(line, COMMAND_BRIEF, false), verdict.decision,
                              verdict.rule,
                              verdict.doubt ? "its arguments are known only when it runs" : NULL };
    return item;
}

static void follow(struct walk *walk, const struct command_line *line, bool vouched_for)
{
    if (walk->launches == MAX_LAUNCHES) {
        add_doubt(walk, "it is nested too deeply");
        return;
    }
    const struct launch_sink sink = { walk_command, walk_text, add_doubt, lose_folder, walk };
    bool was_exempt = walk->exempt;
    walk->exempt |= vouched_for;
    walk->launches++;
    launcher_follow(line->names[0], line->args, &sink);
    walk->launches--;
    walk->exempt = was_exempt;
}

static void walk_command(void *context, struct words words, bool may_be_builtin)
{
    struct walk *walk = context;
    const char *program = words_text(words, 0);
    if (!program || walk->review->count == MAX_COMMANDS) {
        add_doubt(walk, program ? "it holds too many commands"
                                : "a program's name is known only when it runs");
        return;
    }
    const char *slash = strrchr(program, '/');
    bool in_shell = may_be_builtin && (names_have(builtins, program) ||
                                       strv_contains(&walk->script->functions, program));
    const struct command_line line = {
        .names = { slash ? slash + 1 : program },
        .args = words_after(words, 1),
        .installed = is_installed(program),
        .exempt = walk->exempt || in_shell,
        .locate = locate,
        .context = walk,
    };
    const struct review_item *item = add_item(walk, &line);
    if (walk->launches > 0 && names_have("cd pushd popd", program))
        lose_folder(walk);
    follow(walk, &line, !in_shell && (item->decision == POLICY_ASK || rule_is_listed(item->rule)));
}

static bool changes_folder(const struct shell_command *command)
{
    return names_have("cd pushd popd", command->words[0].text);
}

static void change_folder(struct walk *walk, const struct shell_command *command)
{
    struct words words = { command->words, command->count };
    const char *target = words.count == 2 ? words_text(words, 1) : NULL;
    bool is_plain = target && target[0] != '-' && !command->nested && streq(words.at->text, "cd");
    cleanup_free char *old = take_ptr(&walk->cwd);
    if (is_plain && (target[0] == '/' || (old && strlen(old) < MAX_FOLDER)))
        walk->cwd = path_clean(old ? old : "/", target);
}

static void walk_text(void *context, const char *text)
{
    struct walk *walk = context;
    cleanup_script struct shell_script script = { 0 };
    shell_parse(&script, text, walk->other_home ? NULL : walk->rules->home);
    add_doubt(walk, script.doubt);
    walk->other_home |= strstr(text, "HOME=") != NULL;
    for (size_t i = 0; i < script.count; i++)
        walk->moves |= changes_folder(&script.commands[i]);
    /* A function's body runs wherever it is called. */
    if (walk->moves && script.functions.count > 0)
        lose_folder(walk);

    const struct shell_script *outer = walk->script;
    walk->script = &script;
    for (size_t i = 0; i < script.count; i++) {
        const struct shell_command *command = &script.commands[i];
        walk_command(walk, (struct words){ command->words, command->count }, true);
        if (changes_folder(command) && walk->launches == 0)
            change_folder(walk, command);
    }
    walk->script = outer;
}

void review_text(struct review *review, const struct command_rules *rules, const char *cwd,
                 const char *text)
{
    *review = (struct review){ .evidence = BUF_INIT(EVIDENCE_MAX_BYTES) };
    struct walk walk = {
        .review = review, .rules = rules, .cwd = cwd ? xstrdup(cwd) : NULL, .moves = !cwd
    };
    walk_text(&walk, text);
    free(walk.cwd);
}

void review_free(struct review *review)
{
    for (size_t i = 0; i < review->count; i++)
        free(review->items[i].target);
    free(review->items);
    buf_free(&review->evidence);
}

static int severity(const struct review_item *item)
{
    return 4 * (int)item->decision + 2 * (item->doubt != NULL) + rule_is_listed(item->rule);
}

const struct review_item *review_worst(const struct review *review)
{
    const struct review_item *worst = NULL;
    for (size_t i = 0; i < review->count; i++) {
        const struct review_item *item = &review->items[i];
        if (item->decision == POLICY_DENY)
            return item;
        if (!worst || severity(item) > severity(worst))
            worst = item;
    }
    return worst;
}
