/* riegel policy import: prints another tool's settings as a policy. */
#include "base/text.h"
#include "cli/policy_print.h"
#include "cli/policy_vendor.h"
#include "policy/show.h"

void print_vendor_notes(const struct vendor_notes *notes)
{
    for (enum vendor_note_kind kind = NOTE_LOST; kind <= NOTE_DIFFERS; kind++) {
        for (const struct vendor_note *note = notes->items;
             note != ARRAY_END(notes->items, notes->count); note++) {
            if (note->kind != kind)
                continue;
            cleanup_free char *line =
                note->line ? xasprintf(" (line %u)", note->line) : xstrdup("");
            say_as(vendor_note_label(kind), "%.300s%s: %s", note->subject, line, note->reason);
        }
    }
}

json_t *vendor_notes_to_json(const struct vendor_notes *notes)
{
    json_t *list = json_array();
    for (const struct vendor_note *note = notes->items;
         note != ARRAY_END(notes->items, notes->count); note++)
        json_array_append_new(
            list, json_pack("{ss so so so}", "kind", vendor_note_label(note->kind), "subject",
                            json_of_text(note->subject), "reason", json_of_text(note->reason),
                            "line", note->line ? json_integer(note->line) : json_null()));
    return list;
}

static int read_format(const char *name, struct vendor_import *import, struct error *err)
{
    if (!name)
        return 0;
    for (enum vendor_format format = VENDOR_SRT; format < VENDOR_FORMATS; format++) {
        cleanup_free char *managed = xasprintf("%s-managed", vendor_format_name(format));
        if (streq(name, managed))
            import->layer = VENDOR_MANAGED;
        else if (!streq(name, vendor_format_name(format)))
            continue;
        import->format = format;
        return 0;
    }
    error_set(err, 0, "unknown format '%s'", name);
    return error_hint(err, "--from takes srt, claude, claude-managed, codex, codex-rules, "
                           "codex-requirements, copilot, copilot-managed or vscode");
}

static int read_layer(const char *name, struct vendor_import *import, struct error *err)
{
    if (!name)
        return 0;
    for (import->layer = VENDOR_USER; import->layer < VENDOR_LAYERS; import->layer++)
        if (streq(name, vendor_layer_name(import->layer)))
            return 0;
    error_set(err, 0, "unknown layer '%s'", name);
    return error_hint(err, "--layer takes user, project or managed");
}

/* The options of a run would not reach the result. */
static int check_flags(const struct args *args, struct error *err)
{
    for (const struct flag *flag = option_flags; flag->name; flag++)
        if (args_has(args, flag->name) && !streq(flag->name, "workspace"))
            return error_set(err, 0, "'policy import' does not take --%s", flag->name);
    return 0;
}

int policy_import_command(const struct args *args, struct places *places, struct error *err)
{
    cleanup_vendor_import struct vendor_import import = { .trust_project =
                                                              args_has(args, "trust") };
    if (check_flags(args, err) < 0 || read_format(args_value(args, "from"), &import, err) < 0 ||
        read_layer(args_value(args, "layer"), &import, err) < 0 ||
        vendor_import_file(places, args->words.items[1], &import, err) < 0)
        return -1;
    const char *format = vendor_format_name(import.format);
    const char *layer = vendor_layer_name(import.layer);
    if (args_has(args, "json")) {
        print_json_new(json_pack("{ss ss sO so}", "format", format, "layer", layer, "policy",
                                 import.policy, "notes", vendor_notes_to_json(&import.notes)));
    } else {
        print_json_new(json_incref(import.policy));
        if (fflush(stdout) == EOF)
            return error_set(err, errno, "cannot write the policy");
        say("read as %s settings of the %s layer", format, layer);
        print_vendor_notes(&import.notes);
    }
    return vendor_notes_have(&import.notes, NOTE_LOST) ? EXIT_FINDING : 0;
}
