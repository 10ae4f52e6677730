/* riegel checkup: risky agent settings and exposed secrets on this machine. */
#include "agent/secrets.h"
#include "base/door.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/checkup.h"
#include "cli/command.h"
#include "cli/policy_print.h"

#include <stdio.h>

static void scan(void *context, const struct checkup_file *file, struct cursor text)
{
    struct gitleaks *gitleaks = context;
    checkup_scan(gitleaks->checkup, file, text);
    gitleaks_add(gitleaks, file, text);
}

/* Returns whether gitleaks took part. */
static bool find_secrets(struct checkup *checkup)
{
    struct error err;
    if (places_check_workspace(checkup->places, &err) < 0) {
        checkup_skip(checkup, "secrets in files, since this folder is no project");
        return false;
    }
    cleanup_gitleaks struct gitleaks gitleaks = { 0 };
    gitleaks_open(&gitleaks, checkup);
    checkup_walk(checkup, scan, &gitleaks);
    if (checkup->places->git_common_dir && checkup_history(checkup, scan, &gitleaks, &err) < 0)
        checkup_skip(checkup, "the git history: %s", err.message);
    if (gitleaks_run(&gitleaks, &err) == 0)
        return gitleaks.program != NULL;
    checkup_skip(checkup, "with gitleaks, anything: %s", err.message);
    return false;
}

/* Results hold no values, but even the name of a file or a server can be a token. */
static char *safe(const char *text)
{
    cleanup_free char *blanked = secret_blank(text);
    return text_escape(blanked ? blanked : text);
}

static json_t *safe_json(const char *text)
{
    cleanup_free char *shown = safe(text);
    return json_string(shown);
}

static void print_json(const struct checkup *checkup, bool used_gitleaks)
{
    json_t *findings = json_array();
    json_t *unchecked = json_array();
    for (size_t i = 0; i < checkup->count; i++) {
        const struct finding *finding = &checkup->findings[i];
        json_t *line = finding->line ? json_integer(finding->line) : json_null();
        json_array_append_new(findings, json_pack("{ss so so so so}", "kind", finding->kind, "file",
                                                  safe_json(finding->path), "line", line, "problem",
                                                  safe_json(finding->problem), "fix",
                                                  safe_json(finding->fix)));
    }
    for (size_t i = 0; i < checkup->unchecked.count; i++)
        json_array_append_new(unchecked, safe_json(checkup->unchecked.items[i]));
    print_json_new(json_pack("{si so so sb}", "version", 1, "findings", findings, "unchecked",
                             unchecked, "gitleaks", used_gitleaks));
}

static void print_finding(const struct finding *finding, const char *home)
{
    const char *at_home = path_below(finding->path, home);
    cleanup_free char *path = safe(at_home ? at_home : finding->path);
    cleanup_free char *problem = safe(finding->problem);
    cleanup_free char *fix = safe(finding->fix);
    printf("%s%s", at_home ? "~/" : "", path);
    if (finding->line)
        printf(":%u", finding->line);
    printf(": %s [%s]\n    fix: %s\n", problem, finding->kind, fix);
}

static void print_text(const struct checkup *checkup, bool used_gitleaks)
{
    for (size_t i = 0; i < checkup->count; i++)
        print_finding(&checkup->findings[i], checkup->places->home);
    if (checkup->count)
        putchar('\n');
    for (size_t i = 0; i < checkup->unchecked.count; i++) {
        cleanup_free char *gap = safe(checkup->unchecked.items[i]);
        printf("not checked: %s\n", gap);
    }
    printf("%zu finding%s.%s\n", checkup->count, checkup->count == 1 ? "" : "s",
           used_gitleaks ? "" : " Without gitleaks, only a few kinds of secret are recognised.");
}

static int run(const struct args *args, struct error *err)
{
    if (door_exists()) {
        error_set(err, 0, "the machine's settings are out of reach in a cell");
        return error_hint(err, "run 'riegel checkup' on the host");
    }
    cleanup_places struct places places = { 0 };
    if (places_find(&places, args_value(args, "workspace"), err) < 0)
        return -1;
    cleanup_checkup struct checkup checkup = { .places = &places };
    checkup_shims(&checkup);
    checkup_settings(&checkup);
    checkup_credentials(&checkup);
    bool used_gitleaks = find_secrets(&checkup);
    (args_has(args, "json") ? print_json : print_text)(&checkup, used_gitleaks);
    return checkup.count ? EXIT_FINDING : 0;
}

const struct command cmd_checkup = {
    .name = "checkup",
    .synopsis = "[--json]",
    .summary = "risky agent settings and exposed secrets on this machine",
    .about =
        "Reads the settings of srt, Claude Code, Codex, Copilot CLI and VS Code, and looks for\n"
        "secrets in the workspace and its git history. It changes none of them, and never\n"
        "prints a secret. Exits with 1 if it finds anything.",
    .flags = (const struct flag[]){ { "json", 0, NULL, "print JSON" },
                                    { "workspace", 'C', "DIR", "another workspace" },
                                    { 0 } },
    .run = run,
};
