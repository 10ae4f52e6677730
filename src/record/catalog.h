/* Lists the records in riegel's state, and finds one by what the user typed. */
#pragma once

#include "record/record.h"

#include <jansson.h>

/* Texts that a run does not have are "". */
struct record_info {
    char id[RECORD_ID_LENGTH + 1];
    char *path; /* the record's folder */
    char *action, *of, *name, *workspace, *agent, *mode, *tier;
    char *command;                /* escaped, for display */
    int64_t started_us, ended_us; /* since 1970; ended_us is 0 if it is alive or was killed */
    bool alive;
    int exit_status;
    json_t *start, *end; /* run.json, and end.json or NULL */
};

struct record_list {
    struct record_info *items; /* newest first */
    size_t count;
    bool has_newer; /* one was left out for its format */
};

#define cleanup_record_info cleanup(record_info_free)
#define cleanup_record_list cleanup(record_list_free)

void record_info_free(struct record_info *info);
void record_list_free(struct record_list *list);

/* Zero the output of each of these first. */

must_check int record_load(const struct places *places, const char *id, struct record_info *info,
                           struct error *err);
/* This workspace's records, or all. One that cannot be read is named on stderr and left out. */
must_check int record_list(const struct places *places, bool all, struct record_list *list,
                           struct error *err);
/* Call before taking the latest run for a default: the one that was left out may be later. */
must_check int record_list_check_whole(const struct record_list *list, struct error *err);
/* `word` is an id, a name (its latest run, this workspace's first) or the unique prefix of an id.
 * NULL means this workspace's latest run, never an undo or an apply. */
must_check int record_find(const struct places *places, const char *word, struct record_info *info,
                           struct error *err);

/* Whether the record in this folder is still being written. */
bool record_is_alive(int dir_fd);

static inline bool record_is_run(const struct record_info *info)
{
    return !*info->action;
}
