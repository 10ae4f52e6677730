/* riegel init: five questions, then a commented policy. */
#include "base/door.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/ecosystems.h"
#include "cli/init.h"
#include "policy/keys.h"
#include "policy/load/load.h"
#include "policy/parse.h"
#include "run/tier.h"
#include "vendor/vendor.h"

#include <stdio.h>

#define EXAMPLE "credentials=no,team=no,regulated=no,unattended=no,network=yes"

static const struct {
    const char *name, *text;
} questions[INIT_QUESTIONS] = {
    { "credentials", "Are real credentials or personal data within reach of this project?" },
    { "team", "Does a team share the rules?" },
    { "regulated", "Is this a regulated setting?" },
    { "unattended", "Will agents run unattended?" },
    { "network", "Do they need the network beyond their model?" },
};

static void facts_free(struct init_facts *facts)
{
    strv_free(&facts->registries);
    strv_free(&facts->ports);
    json_decref(facts->imported);
}

/* Returns 1, 0, or -1 for neither. */
static int yes_or_no(const char *word)
{
    if (!strcasecmp(word, "y") || !strcasecmp(word, "yes"))
        return 1;
    return !strcasecmp(word, "n") || !strcasecmp(word, "no") ? 0 : -1;
}

static int ask(const char *question, struct error *err)
{
    int answer = -1;
    while (answer < 0) {
        cleanup_free char *line = NULL;
        size_t size = 0;
        fprintf(stderr, "%s [y/n] ", question);
        if (getline(&line, &size, stdin) < 0) {
            fputc('\n', stderr);
            return error_set(err, 0, "no answer, so nothing was written");
        }
        char *word = line + strspn(line, " \t");
        word[strcspn(word, " \t\r\n")] = '\0';
        answer = yes_or_no(word);
    }
    return answer;
}

static int ask_all(struct init_facts *facts, struct error *err)
{
    for (size_t i = 0; i < INIT_QUESTIONS; i++) {
        int answer = ask(questions[i].text, err);
        if (answer < 0)
            return -1;
        facts->yes[i] = answer;
    }
    return 0;
}

static int parse_answers(const char *text, struct init_facts *facts, struct error *err)
{
    cleanup_strv struct strv parts = { 0 };
    bool given[INIT_QUESTIONS] = { 0 };
    strv_split(&parts, text, ',');
    for (size_t i = 0; i < parts.count; i++) {
        const char *part = parts.items[i] + strspn(parts.items[i], " ");
        const char *equals = strchr(part, '=');
        cleanup_free char *name = xstrndup(part, strcspn(part, "="));
        size_t which = 0;
        while (which < INIT_QUESTIONS && !streq(name, questions[which].name))
            which++;
        int answer = equals ? yes_or_no(equals + 1) : -1;
        if (which == INIT_QUESTIONS || answer < 0)
            return error_set(err, 0, "'%.80s' is not a question's name with yes or no", part);
        if (given[which])
            return error_set(err, 0, "'%s' is answered twice", name);
        given[which] = true;
        facts->yes[which] = answer;
    }
    for (size_t i = 0; i < INIT_QUESTIONS; i++)
        if (!given[i])
            return error_set(err, 0, "--answers lacks '%s'", questions[i].name);
    return 0;
}

/* The flag says yes. Without it a script says no, and a person is asked. */
static int consent(const struct args *args, const char *flag, const char *question,
                   struct error *err)
{
    if (args_has(args, flag))
        return 1;
    return args_has(args, "answers") ? 0 : ask(question, err);
}

static void add_missing(json_t *list, const json_t *entries)
{
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i);
        size_t at = 0;
        while (at < json_array_size(list) && !json_equal(json_array_get(list, at), entry))
            at++;
        if (at == json_array_size(list))
            json_array_append(list, entry);
    }
}

/* Grants stay behind: what one agent may do is no reason to let all of them do it. */
static void take_restrictions(json_t *imported, json_t *policy)
{
    for (const struct policy_key *key = policy_keys; key->name; key++) {
        if (key->shape != KEY_LIST || key->source != KEY_ANYWHERE || key->effect == KEY_WIDENS)
            continue;
        const char *last = NULL;
        const json_t *parent = policy_key_parent(policy, key->name, &last);
        const json_t *entries = json_object_get(parent, last);
        if (json_array_size(entries) && !json_object_get(imported, key->name))
            json_object_set_new(imported, key->name, json_array());
        add_missing(json_object_get(imported, key->name), entries);
    }
}

/* Returns whether a rule was lost. */
static int import_file(const struct places *places, const struct vendor_file *file,
                       struct init_facts *facts, struct error *err)
{
    cleanup_vendor_import struct vendor_import import = { .format = file->format,
                                                          .layer = file->layer };
    if (vendor_import_file(places, file->path, &import, err) < 0)
        return -1;
    take_restrictions(facts->imported, import.policy);
    for (size_t i = 0; i < import.notes.count; i++)
        if (import.notes.items[i].kind == NOTE_LOST)
            say("lost from %s: %s: %s", file->path, import.notes.items[i].subject,
                import.notes.items[i].reason);
    return vendor_notes_have(&import.notes, NOTE_LOST);
}

static bool is_offered(const struct args *args, const struct vendor_file *file)
{
    return file->layer == VENDOR_USER || (file->layer == VENDOR_PROJECT && !args_has(args, "user"));
}

/* Returns whether a rule was lost. */
static int offer_import(const struct args *args, const struct places *places,
                        struct init_facts *facts, struct error *err)
{
    cleanup_vendor_files struct vendor_files files = { 0 };
    vendor_find_files(places, &files);
    bool any = false;
    for (size_t i = 0; i < files.count; i++) {
        if (is_offered(args, &files.items[i])) {
            say("found settings in %s", files.items[i].path);
            any = true;
        }
    }
    int wanted = any ? consent(args, "import", "Take over their deny and ask rules?", err) : 0;
    if (wanted <= 0)
        return wanted;
    facts->imported = json_object();
    int lost = 0;
    for (size_t i = 0; i < files.count; i++) {
        const struct vendor_file *file = &files.items[i];
        int result = is_offered(args, file) ? import_file(places, file, facts, err) : 0;
        if (result < 0)
            return -1;
        lost |= result;
    }
    say("grants were left out; 'riegel policy import FILE' translates a whole file");
    return lost;
}

/* Returns whether a file is there and may be replaced. */
static int settle_replacing(const struct args *args, const char *path, struct error *err)
{
    struct stat status;
    if (lstat(path, &status) < 0)
        return 0;
    cleanup_free char *shown = text_escape(path);
    cleanup_free char *question = xasprintf("%s exists. Replace it?", shown);
    int answer = consent(args, "force", question, err);
    if (answer != 0)
        return answer;
    error_set(err, 0, "'%s' exists, and was left as it is", path);
    return error_hint(err, "--force replaces it");
}

static int write_policy(const char *path, const char *text, bool replace, struct error *err)
{
    cleanup_policy struct policy *valid = policy_parse(text, err);
    if (!valid)
        return error_wrap(err, "the new policy would not load, so nothing was written");
    cleanup_free char *folder = path_parent(path);
    cleanup_fd int folder_fd = fs_make_dirs(AT_FDCWD, folder, 0755);
    if (folder_fd < 0)
        return error_set(err, errno, "cannot write to '%s'", folder);
    const char *name = path_base(path);
    /* Claims the name first: a file may have appeared while the questions waited. */
    cleanup_fd int claim_fd =
        replace ? -1 : fs_open(folder_fd, name, O_WRONLY | O_CREAT | O_EXCL, 0644);
    if ((!replace && claim_fd < 0) || fs_replace(folder_fd, name, text, strlen(text), 0644) < 0) {
        error_set(err, errno, "cannot write '%s'", path);
        if (claim_fd >= 0)
            unlinkat(folder_fd, name, 0);
        return -1;
    }
    return 0;
}

/* Only advice: a policy that named a missing tier would let nothing run. */
static void recommend_tier(const struct places *places, const struct init_facts *facts)
{
    const bool *yes = facts->yes;
    if (!yes[INIT_REGULATED] && !(yes[INIT_CREDENTIALS] && yes[INIT_UNATTENDED])) {
        say("tier: native suits these answers");
        return;
    }
    enum policy_tier choice = yes[INIT_REGULATED] ? TIER_VM : TIER_GVISOR;
    const struct tier *tier = tier_of(choice);
    const char *name = policy_tier_name(choice);
    say("tier: %s would suit, as it keeps the cell from the host's kernel. It is slower%s%s", name,
        tier->has_gate ? "" : "; it refuses a policy with command rules",
        tier->stages ? "; changes wait for 'riegel apply'" : "");
    struct error err;
    cleanup_free char *engine = tier->check(places, &err);
    if (engine)
        say("it is installed here (%s): add --tier %s", engine, name);
    else
        say("it cannot run here yet (%s); 'riegel doctor' says what to install", err.message);
}

static void advise(const struct args *args, const struct places *places,
                   const struct init_facts *facts)
{
    /* Codex does this by default, so few who import it will expect it. */
    const json_t *protect = json_object_get(facts->imported, "workspace.protect");
    for (size_t i = 0; i < json_array_size(protect); i++)
        if (streq(json_string_value(json_array_get(protect, i)), "./.git"))
            say("the imported rule \"./.git\" keeps the cell from committing; remove it to allow "
                "that");
    recommend_tier(places, facts);
    if (facts->ports.count && !facts->yes[INIT_NETWORK]) {
        cleanup_free char *ports = strv_join(&facts->ports, ", ");
        say("compose publishes %s; --forward PORT lets the cell reach one", ports);
    }
    /* The workspace's files chose the ports and registries, so a person has to look first. */
    if (!args_has(args, "user"))
        say("read it, then run 'riegel policy trust' to let it take full effect");
    if (init_is_team(facts)) {
        cleanup_free char *managed = init_managed_text(facts);
        say("a managed file to go with it:");
        fputs(managed, stdout);
    }
}

static char *find_target(const struct args *args, const struct places *places, struct error *err)
{
    if (args_has(args, "user")) {
        cleanup_free char *path = policy_user_file(places);
        return places_resolve(path);
    }
    if (places_check_workspace(places, err) == 0)
        return path_join(places->workspace, POLICY_PROJECT_FILE);
    error_hint(err, "run this in a project, or write your own policy with --user");
    return NULL;
}

static int run(const struct args *args, struct error *err)
{
    cleanup(facts_free) struct init_facts facts = { 0 };
    cleanup_places struct places places = { 0 };
    const char *answers = args_value(args, "answers");
    if (door_exists())
        return error_set(err, 0, "the policy is out of reach in a cell");
    if (!answers && !isatty(STDIN_FILENO)) {
        error_set(err, 0, "there is no terminal to ask on");
        return error_hint(err, "for example: riegel init --answers " EXAMPLE);
    }
    if (answers && parse_answers(answers, &facts, err) < 0)
        return error_hint(err, "for example: --answers " EXAMPLE);
    if (places_find(&places, args_value(args, "workspace"), err) < 0)
        return -1;
    cleanup_free char *path = find_target(args, &places, err);
    int replace = path ? settle_replacing(args, path, err) : -1;
    if (replace < 0 || (!answers && ask_all(&facts, err) < 0))
        return -1;
    if (!args_has(args, "user")) {
        ecosystems_detect(places.workspace, &facts.registries);
        init_compose_ports(places.workspace, &facts.ports);
    }
    int lost = offer_import(args, &places, &facts, err);
    cleanup_free char *text = init_policy_text(&facts);
    if (lost < 0 || write_policy(path, text, replace, err) < 0)
        return -1;
    say("wrote %s", path);
    advise(args, &places, &facts);
    return lost ? EXIT_FINDING : 0;
}

const struct command cmd_init = {
    .name = "init",
    .synopsis = "[--answers LIST] [--import] [--user] [--force]",
    .summary = "five questions, then a commented policy",
    .about = "Writes this project's .riegel/policy.json. For a team it also prints a managed file\n"
             "to stdout. Exits with 1 if an imported deny or ask rule was lost. In a script:\n"
             "  riegel init --answers " EXAMPLE,
    .flags =
        (const struct flag[]){
            { "answers", 0, "LIST", "answer all five questions, and ask nothing" },
            { "import", 0, NULL, "take over deny and ask rules from the agents' settings" },
            { "user", 0, NULL, "write your own policy, for all projects, instead" },
            { "force", 0, NULL, "replace the file if it exists" },
            { "workspace", 'C', "DIR", "another workspace" },
            { 0 },
        },
    .run = run,
};
