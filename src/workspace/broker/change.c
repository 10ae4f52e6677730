/* Surrounds each change to a name on the host. The journal keeps a file once, as it was before the
 * run changed it. What somebody else writes into it meanwhile is rescued here. */
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "workspace/broker/internal.h"
#include "workspace/journal_copy.h"

#include <stdio.h>

/* A database or log that both sides write would otherwise be copied at every open. */
enum { MAX_COPIES = 20, NAME_KEPT = 200 };

/* The rest of a git folder is written by git alone, which takes turns by its own locks. */
static bool is_for_editing(const struct place *place)
{
    return !place->verdict.in_git || place_is_indirect(place) ||
           ends_with(place->path, "/info/exclude");
}

static int copy_out(const struct broker *broker, const struct place *place, const char *name)
{
    cleanup_fd int from_fd = copy_open(place->at.dir_fd, place->at.name);
    if (from_fd < 0)
        return -1;
    /* The broker works under its callers' umasks. */
    if (mkdirat(broker->journal_fd, WIRE_RESCUED_FOLDER, 0700) == 0
            ? fchmodat(broker->journal_fd, WIRE_RESCUED_FOLDER, 0700, 0) < 0
            : errno != EEXIST)
        return -1;
    cleanup_free char *path = path_join(WIRE_RESCUED_FOLDER, name);
    return copy_to_journal(from_fd, broker->journal_fd, path);
}

static int rescue(struct broker *broker, const struct place *place)
{
    /* With the number in front, the name means nothing to a program that looks into the folder. */
    cleanup_free char *name =
        xasprintf("%llu-%.*s", (unsigned long long)broker->rescued + 1, NAME_KEPT, place->at.name);
    if (copy_out(broker, place, name) < 0) {
        int cause = errno;
        cleanup_free char *detail = xasprintf(
            "'%.500s' was not changed, because an edit from outside the run cannot be saved: %s",
            place->at.path, strerror(cause));
        return host_deny_because(broker, cause, place->path, "journal", detail,
                                 "if riegel's state folder is full, run 'riegel gc' on the host");
    }
    broker->rescued++;
    cleanup_buf struct buf body = BUF_INIT(CHANNEL_MAX_BODY);
    cleanup_message struct message reply;
    buf_put_string(&body, place->path);
    buf_put_string(&body, name);
    return host_ask(broker, WIRE_RESCUED, &body, -1, &reply);
}

static int look(const struct broker *broker, struct alteration *change)
{
    const struct place *place = change->place;
    change->at = place->at;
    change->at.state = &change->state;
    change->at.folder = &place->folder->state;
    if (place->covered || place->step != broker->steps)
        return file_state_read(place->at.dir_fd, place->at.name, &change->state) < 0 &&
                       errno != ENOENT
                   ? -errno
                   : 0;
    change->state = place->exists ? file_state_of(&place->status) : (struct file_state){ 0 };
    return 0;
}

int change_begin(struct broker *broker, const struct place *place, enum change_kind kind,
                 struct alteration *change)
{
    change->place = place;
    int result = look(broker, change);
    if (result != 0 || !S_ISREG(change->state.mode) || !is_for_editing(place))
        return result;
    /* The supervisor takes the host's file away from a held name, and puts a copy back. */
    struct authorship *file = authors_find_foreign(&broker->authors, &change->at, &change->state,
                                                   place_is_indirect(place));
    if (!file || kind == CHANGE_AROUND || (kind == CHANGE_WITHIN && file->copies == MAX_COPIES))
        return 0;
    if (change->state.size) {
        if ((result = rescue(broker, place)) != 0)
            return result;
        if (file->copies < MAX_COPIES)
            file->copies++;
    }
    file->foreign = file->journaled = false;
    authors_note(&broker->authors, &change->state);
    return look(broker, change);
}

void change_made(struct broker *broker, const struct place *place, const struct file_state *state,
                 int writer_fd)
{
    if (!S_ISREG(state->mode))
        return;
    if (!is_for_editing(place))
        authors_note_roughly(&broker->authors, state);
    else if (writer_fd >= 0)
        authors_note_writer(&broker->authors, state, broker->caller, writer_fd);
    else
        authors_note(&broker->authors, state);
}

void change_end(struct broker *broker, const struct alteration *change, const struct place *now)
{
    struct file_state state = change->state;
    if (!S_ISREG(state.mode))
        return;
    if (!now) {
        if (state.links == 1)
            authors_forget(&broker->authors, &state);
        return;
    }
    /* It may be another inode by now: a private copy, or an overlay's. */
    if (is_for_editing(now))
        file_state_read(now->at.dir_fd, now->at.name, &state);
    change_made(broker, now, &state, -1);
}

int change_unlink(struct broker *broker, const struct place *place, int flags)
{
    struct alteration change;
    int result = change_begin(broker, place, CHANGE_WHOLE, &change);
    if (result != 0)
        return result;
    result = host_journaled(broker, place, journal_unlink(broker->journal, &change.at, flags));
    change_end(broker, &change, result == 0 ? NULL : place);
    return result;
}

int change_rename(struct broker *broker, const struct place *from, const struct place *to,
                  unsigned flags)
{
    struct alteration moved;
    struct alteration other;
    int result = change_begin(broker, from, CHANGE_AROUND, &moved);
    if (result == 0)
        result = change_begin(broker, to, flags ? CHANGE_AROUND : CHANGE_WHOLE, &other);
    if (result != 0)
        return result;
    result =
        host_journaled(broker, from, journal_rename(broker->journal, &moved.at, &other.at, flags));
    const struct place *other_now = flags & RENAME_EXCHANGE ? from : NULL;
    change_end(broker, &other, result == 0 ? other_now : to);
    change_end(broker, &moved, result == 0 ? to : from);
    return result;
}
