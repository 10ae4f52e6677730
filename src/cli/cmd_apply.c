/* riegel apply and riegel discard */
#include "base/text.h"
#include "changes/apply.h"
#include "cli/records.h"

/* The one staged run that waits: 1, or 0 if there is none. Several need a choice. */
static int find_staged(const struct places *places, struct subject *subject, const char *verb,
                       struct error *err)
{
    cleanup_record_list struct record_list list = { 0 };
    cleanup_strv struct strv ids = { 0 };
    if (record_list(places, false, &list, err) < 0)
        return -1;
    for (size_t i = 0; i < list.count; i++) {
        cleanup_subject struct subject staged = SUBJECT_INIT;
        if (!streq(list.items[i].mode, "staged") || list.items[i].alive)
            continue;
        if (subject_open(&staged, places, list.items[i].id, false, err) < 0)
            return -1;
        if (subject_count_waiting(&staged))
            strv_add(&ids, staged.info.id);
    }
    if (ids.count > 1) {
        cleanup_free char *joined = strv_join(&ids, ", ");
        error_set(err, 0, "%zu staged runs are waiting: %.800s", ids.count, joined);
        return error_hint(err, "name one, as in 'riegel %s %s'", verb, ids.items[0]);
    }
    return !ids.count ? 0 : subject_open(subject, places, ids.items[0], false, err) < 0 ? -1 : 1;
}

static int settle(bool applying, const struct places *places, struct subject *subject,
                  const char *held_run, const struct request *request, struct outcome *outcome,
                  struct error *err)
{
    cleanup_fd int lock_fd = edit_lock(places, err);
    if (lock_fd < 0)
        return -1;
    subject_reload_settled(subject);
    if (subject->staged &&
        (applying ? apply_staged : discard_staged)(subject, request, outcome, err) < 0)
        return -1;
    return applying ? apply_held(places, held_run, request, outcome, err)
                    : discard_held(places, held_run, request, NULL, outcome, err);
}

static int apply_or_discard(const struct args *args, struct error *err)
{
    const char *verb = args->command->name;
    const char *word = records_word(args);
    cleanup_places struct places here = { 0 };
    cleanup_subject struct subject subject = SUBJECT_INIT;
    struct request request = { 0 };
    cleanup_outcome struct outcome outcome = { 0 };
    if (records_places(args, &here, err) < 0)
        return -1;
    int found =
        word ? subject_choose(&subject, &here, word, err) : find_staged(&here, &subject, verb, err);
    if (found < 0)
        return -1;
    const struct places *places = found ? &subject.places : &here;
    const char *id = found ? subject.info.id : NULL;
    records_request(args, places, &request, &outcome);
    int status =
        settle(streq(verb, "apply"), places, &subject, word ? id : NULL, &request, &outcome, err);
    if (status == 0)
        status = records_finish(&outcome, &request, verb, id, err);
    selection_free(&request.selection);
    return status;
}

const struct command cmd_apply = {
    .name = "apply",
    .synopsis = "[RUN] [--dry-run] [--force] [-- PATH...]",
    .summary = "accept held or staged changes",
    .about =
        "Writes held or staged changes to the host: by default, whatever is waiting. Look at them\n"
        "first with 'riegel diff', since editors, agents and git run held files unasked.\n"
        "A conflict is named and not written, and the exit status is 1.",
    .flags = request_flags,
    .shared_flags = record_flags,
    .max_words = 1,
    .takes_rest = true,
    .run = apply_or_discard,
};

const struct command cmd_discard = {
    .name = "discard",
    .synopsis = "[RUN] [-- PATH...]",
    .summary = "drop held or staged changes",
    .about = "Drops held or staged changes for good: by default, whatever is waiting.",
    .shared_flags = record_flags,
    .max_words = 1,
    .takes_rest = true,
    .run = apply_or_discard,
};
