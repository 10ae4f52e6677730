/* riegel policy export: prints the policy as another tool's settings. */
#include "base/text.h"
#include "cli/policy_print.h"
#include "cli/policy_vendor.h"
#include "policy/show.h"
#include "vendor/export.h"

int policy_export_command(const struct args *args, struct places *places, struct error *err)
{
    cleanup_vendor_export struct vendor_export export = {
        .format = args_value(args, "to"),
        .require_riegel = args_has(args, "require-riegel"),
    };
    cleanup_policy struct policy *policy = options_load_policy(args, places, NULL, err);
    if (!policy || vendor_export(policy, &export, err) < 0)
        return -1;
    if (args_has(args, "json")) {
        print_json_new(json_pack("{ss so so}", "destination", export.destination, "text",
                                 json_of_text(export.text), "notes",
                                 vendor_notes_to_json(&export.notes)));
    } else {
        if (fputs(export.text, stdout) == EOF || fflush(stdout) == EOF)
            return error_set(err, errno, "cannot write the settings");
        say("these settings belong in %s", export.destination);
        print_vendor_notes(&export.notes);
    }
    return vendor_notes_have(&export.notes, NOTE_LOST) ? EXIT_FINDING : 0;
}
