/* riegel undo */
#include "changes/undo.h"
#include "cli/records.h"

static int undo(const struct args *args, struct error *err)
{
    cleanup_places struct places places = { 0 };
    cleanup_subject struct subject subject = SUBJECT_INIT;
    struct request request = { 0 };
    cleanup_outcome struct outcome outcome = { 0 };
    if (records_places(args, &places, err) < 0)
        return -1;
    int found = subject_choose(&subject, &places, records_word(args), err);
    if (found < 0)
        return -1;
    records_request(args, found ? &subject.places : &places, &request, &outcome);
    cleanup_fd int lock_fd = found ? edit_lock(&subject.places, err) : -1;
    int status =
        found && (lock_fd < 0 || undo_record(&subject, &request, &outcome, err) < 0)
            ? -1
            : records_finish(&outcome, &request, "undo", found ? subject.info.id : NULL, err);
    selection_free(&request.selection);
    return status;
}

const struct command cmd_undo = {
    .name = "undo",
    .synopsis = "[RUN] [--dry-run] [--force] [-- PATH...]",
    .summary = "put the workspace back as it was before a run",
    .about =
        "Puts the workspace back as it was before a run: by default the latest that changed\n"
        "something. A file that has changed since is a conflict: it is named and left as it is,\n"
        "and the exit status is 1. An undo has an id of its own, and can be undone in turn.",
    .flags = request_flags,
    .shared_flags = record_flags,
    .max_words = 1,
    .takes_rest = true,
    .run = undo,
};
