/* riegel gc */
#include "changes/prune.h"
#include "cli/options.h"
#include "cli/records.h"
#include "record/store.h"

static void report(const struct pruning *pruning, bool as_json)
{
    const double mebibyte = 1 << 20;
    if (as_json) {
        json_t *ids = json_array();
        for (size_t i = 0; i < pruning->removed.count; i++)
            json_array_append_new(ids, json_string(pruning->removed.items[i]));
        cleanup_json json_t *result =
            json_pack("{so sI sI sI sI sb}", "removed", ids, "removed_bytes",
                      (json_int_t)pruning->removed_bytes, "kept", (json_int_t)pruning->kept,
                      "kept_bytes", (json_int_t)pruning->kept_bytes, "kept_because_waiting",
                      (json_int_t)pruning->waiting, "dry_run", pruning->dry_run);
        records_print_json(result);
        return;
    }
    printf("%s %zu record%s (%.1f MiB); keeping %zu (%.1f MiB).\n",
           pruning->dry_run ? "Would remove" : "Removed", pruning->removed.count,
           pruning->removed.count == 1 ? "" : "s", (double)pruning->removed_bytes / mebibyte,
           pruning->kept, (double)pruning->kept_bytes / mebibyte);
    if (pruning->waiting)
        printf("%zu of them %s only for held or staged changes; 'riegel runs --all' shows which.\n",
               pruning->waiting, pruning->waiting == 1 ? "stays" : "stay");
}

static int collect(const struct args *args, struct error *err)
{
    cleanup_places struct places places = { 0 };
    if (records_places(args, &places, err) < 0)
        return -1;
    cleanup_policy struct policy *policy = options_load_policy(args, &places, NULL, err);
    struct pruning pruning = { .dry_run = args_has(args, "dry-run") };
    int result = policy ? prune_records(&places, policy, &pruning, err) : -1;
    if (result == 0)
        report(&pruning, args_has(args, "json"));
    strv_free(&pruning.removed);
    return result;
}

static const struct flag flags[] = {
    { "dry-run", 0, NULL, "only say what would be removed" },
    { "policy", 0, "FILE", "a further layer of policy" },
    { "set", 0, "KEY=VALUE", "such as record.keep=7d; for this workspace's records only" },
    { 0 },
};

const struct command cmd_gc = {
    .name = "gc",
    .synopsis = "[--dry-run] [--set KEY=VALUE]",
    .summary = "prune old records",
    .about =
        "Removes records older than record.keep, then the oldest until all fit in "
        "record.max_size.\n"
        "A run whose record is gone can no longer be undone. Held and staged changes are never\n"
        "pruned. The same happens by itself now and then, at the end of a run.",
    .flags = flags,
    .shared_flags = record_flags,
    .run = collect,
};
