/* A question, and how it is put into words. Nothing here does I/O. */
#pragma once

#include "base/buf.h"

#include <jansson.h>

enum ask_kind {
    ASK_HOST,
    ASK_PORT,
    ASK_COMMAND,
    ASK_DELETE,
    ASK_TOOL,
    ASK_READ,
    ASK_PUBLISH,
    ASK_LINK, /* only the user may answer, and only for once */
    ASK_KINDS
};

enum ask_choice {
    CHOICE_ONCE,
    CHOICE_RUN,
    CHOICE_ALWAYS,
    CHOICE_READ_ONLY,
    CHOICE_NO,
    CHOICE_NO_MORE, /* no, also to every later question of this run */
    ASK_CHOICES
};

enum { QUESTION_ID_LENGTH = 6, QUESTION_MAX_TOPICS = 8, QUESTION_MAX_SUBJECT = 4096 };

struct ask_topic {
    enum ask_kind kind;
    char *subject;
    bool reading; /* leave to read a host would be enough */
};

/* Owns its texts. All may be the cell's, and all but the subjects may be NULL. */
struct question {
    char id[QUESTION_ID_LENGTH + 1];
    struct ask_topic topics[QUESTION_MAX_TOPICS];
    size_t topic_count;
    char *detail, *rule;
    bool at_door;           /* from `riegel ask`: a yes grants the topics exactly as they stand */
    char *reason, *command; /* what `riegel ask` was given */
    char *remark;           /* from an approver that left the answer to the user */
    unsigned choices;       /* bit N: choice N is on offer */
};

void question_free(struct question *question);

static inline bool question_offers(const struct question *question, enum ask_choice choice)
{
    return choice < ASK_CHOICES && (question->choices >> choice & 1);
}

const char *ask_kind_name(enum ask_kind kind);
/* Such as "once" or "read-only". */
const char *ask_choice_name(enum ask_choice choice);
/* The choice on offer that a typed line stands for, or ASK_CHOICES. */
enum ask_choice question_choice_of(const struct question *question, const char *line);

/* Every text is escaped for display. Returns a new reference. */
must_check json_t *question_to_json(const struct question *question);

struct question_layout {
    unsigned columns, rows;
    size_t waiting; /* further questions */
    bool bold;
};

/* Appends the lines of the question, parted by CR LF; the last is the one to type on. The cell's
 * words stay in a column of their own, and where they must be cut to fit, it says so. */
void question_draw(const struct question *question, const struct question_layout *layout,
                   struct buf *out);
