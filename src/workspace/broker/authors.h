/* Tells the run's writes to a file from everybody else's.
 *
 * Only the broker opens a file for the cell to write, and inotify says when each such descriptor is
 * closed for good. So a close too many, or a change after the last one, is somebody else's. A file
 * that is not watched counts as the run's for one second at most. */
#pragma once

#include "base/map.h"
#include "workspace/journal_entry.h"

enum { AUTHORS_MAX_WATCHES = 1024 };

struct authorship {
    int64_t own_until_ns; /* the run has made no later change, unless it has writers */
    int watch;            /* or 0 */
    unsigned writers;     /* while it is watched: the run's descriptors */
    uint8_t copies;       /* for the caller */
    bool only_rough;      /* nothing but authors_note_roughly has been said of it */
    bool foreign;         /* it holds an edit of somebody else's */
    bool journaled;  /* that edit came before the run's first change, so the journal knows it */
    bool by_mtime;   /* its ctime can change without an edit */
    bool overlapped; /* it has had two writers, whose closes inotify may report as one */
    bool stranger;   /* somebody has opened it, who may be a writer */
};

struct authors {
    struct map files; /* struct file_key -> struct authorship */
    int64_t began_ns;
    int notify_fd;
    struct authorship *watched[AUTHORS_MAX_WATCHES]; /* oldest first */
    size_t watched_count;
    /* A thread that gets the same number again and again closes each file before the next. */
    struct {
        pid_t tid;
        int number;
        unsigned length;
        int64_t time_ns;
        struct authorship *given, *next; /* those that were not watched for this reason */
    } series;
};

void authors_start(struct authors *authors);
/* At the run's end: lets an undo tell the run's last version from a later edit. */
void authors_save(struct authors *authors, int journal_fd);

/* Before the run changes the regular file at `place`, of which `state` is the present state.
 * Returns NULL unless it may hold an edit that somebody else has made since the launch. */
struct authorship *authors_find_foreign(struct authors *authors, const struct journal_place *place,
                                        const struct file_state *state, bool by_mtime);

/* The file is in this state through the run's doing. */
void authors_note(struct authors *authors, const struct file_state *state);
/* The run may change the file during the next second. */
void authors_note_roughly(struct authors *authors, const struct file_state *state);
/* The thread is about to get `fd`, which is open for writing, or it has one that nobody counted. */
void authors_note_writer(struct authors *authors, const struct file_state *state, pid_t tid,
                         int fd);
/* The thread has taken a descriptor of any kind, under this number. */
void authors_note_given(struct authors *authors, pid_t tid, int number);
/* The file has lost its last name. */
void authors_forget(struct authors *authors, const struct file_state *state);
