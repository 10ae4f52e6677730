/* riegel policy import and export. */
#pragma once

#include "cli/options.h"
#include "vendor/vendor.h"

int policy_import_command(const struct args *args, struct places *places, struct error *err);
int policy_export_command(const struct args *args, struct places *places, struct error *err);

/* Writes one line to stderr for each note, the gravest first. */
void print_vendor_notes(const struct vendor_notes *notes);
must_check json_t *vendor_notes_to_json(const struct vendor_notes *notes);
