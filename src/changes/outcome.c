/* Tells what undo, apply and discard did. */
#include "changes/outcome.h"

#include "base/text.h"
#include "record/store.h"

void outcome_free(struct outcome *outcome)
{
    json_decref(take_ptr(&outcome->lists));
}

char *outcome_path(const struct tree *tree, enum journal_root root, const char *path)
{
    return root == JOURNAL_WORKSPACE ? xstrdup(*path ? path : ".")
                                     : tree_absolute(tree, root, path);
}

static json_t *lists_of(struct outcome *outcome)
{
    if (!outcome->lists)
        outcome->lists = json_pack("{s[] s[] s[]}", "changes", "conflicts", "notes");
    return outcome->lists;
}

static void add(struct outcome *outcome, const char *list, const char *action, const char *path,
                const char *detail)
{
    if (outcome->as_json) {
        json_array_append_new(json_object_get(lists_of(outcome), list),
                              json_pack("{so ss so}", "path", store_text(path), "action", action,
                                        "detail", store_text(detail)));
        return;
    }
    cleanup_free char *line =
        xasprintf("%-9s %s%s%s", action, path, detail ? ": " : "", detail ? detail : "");
    cleanup_free char *escaped = text_escape(line);
    fprintf(outcome->out, "%s\n", escaped);
}

void outcome_change(struct outcome *outcome, const char *action, const char *path,
                    const char *detail)
{
    outcome->changes++;
    if (outcome->as_json || detail || !outcome->line_limit ||
        outcome->changes <= outcome->line_limit)
        add(outcome, "changes", action, path, detail);
}

void outcome_conflict(struct outcome *outcome, const char *path, const char *why)
{
    outcome->conflicts++;
    add(outcome, "conflicts", "conflict", path, why);
}

void outcome_note(struct outcome *outcome, const char *path, const char *why)
{
    add(outcome, "notes", "keep", path, why);
}

static void print_json(struct outcome *outcome, const struct request *request, const char *run_id)
{
    json_t *whole = lists_of(outcome);
    json_object_set_new(whole, "run", store_text(run_id));
    json_object_set_new(whole, "id", store_text(*outcome->record_id ? outcome->record_id : NULL));
    json_object_set_new(whole, "dry_run", json_boolean(request->dry_run));
    json_dumpf(whole, outcome->out, JSON_COMPACT);
    fputc('\n', outcome->out);
}

static void print_text(const struct outcome *outcome, const struct request *request,
                       const char *verb)
{
    FILE *out = outcome->out;
    const char *plural = outcome->changes == 1 ? "" : "s";
    if (outcome->line_limit && outcome->changes > outcome->line_limit)
        fprintf(out, "...\n");
    if (!outcome->changes && !outcome->conflicts)
        fprintf(out, "Nothing to %s.\n", verb);
    else if (request->dry_run)
        fprintf(out, "Would %s %zu change%s.\n", verb, outcome->changes, plural);
    else if (outcome->changes && *outcome->record_id)
        fprintf(out, "Made %zu change%s; 'riegel undo %s' takes %s back.\n", outcome->changes,
                plural, outcome->record_id, *plural ? "them" : "it");
    if (outcome->conflicts)
        fprintf(out, "%zu conflict%s left as %s.%s\n", outcome->conflicts,
                outcome->conflicts == 1 ? " is" : "s are",
                outcome->conflicts == 1 ? "it is" : "they are",
                request->force ? ""
                               : " --force overwrites later changes, and can itself be undone.");
}

int outcome_finish(struct outcome *outcome, const struct request *request, const char *verb,
                   const char *run_id)
{
    if (outcome->as_json)
        print_json(outcome, request, run_id);
    else
        print_text(outcome, request, verb);
    return outcome->conflicts ? 1 : 0;
}
