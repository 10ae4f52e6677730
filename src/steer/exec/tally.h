/* Counts the repeats of commands that no rule is about, in memory that the gate shares with the
 * supervisor. Waking the supervisor for each would cost more than judging it. */
#pragma once

#include "base/error.h"
#include "base/map.h"

enum { TALLY_ROWS = 1024, TALLY_TEXT = 60 };

/* The memory is an array of these, used from the start. */
struct tally_row {
    uint64_t repeats;
    char program[TALLY_TEXT], rule[TALLY_TEXT];
};

struct tally {
    struct tally_row *rows;
    struct map index;
};

/* For the supervisor. Returns the memory as a file, from which it reads the rows at the end. */
must_check int tally_create(struct error *err);

/* For the gate. Borrows fd. */
must_check int tally_open(struct tally *tally, int fd, struct error *err);
/* Returns false, and the caller must record the command, the first time and if there is no room. */
bool tally_count(struct tally *tally, const char *program, const char *rule);
