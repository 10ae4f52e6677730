/* Tells the run's writes to a file from everybody else's. */
#include "workspace/broker/authors.h"

#include "base/alloc.h"
#include "base/fs.h"
#include "workspace/journal_ends.h"

#include <sys/inotify.h>
#include <sys/param.h>

enum {
    ROUGH_NS = 1000000000,
    /* A watch costs a tenth of what a new file does, so a long series goes without. */
    SERIES_LENGTH = 100,
    SERIES_PAUSE_NS = 100000000,
};

void authors_start(struct authors *authors)
{
    *authors = (struct authors){ .began_ns = file_clock_ns(CLOCK_REALTIME), .notify_fd = -1 };
}

static struct authorship *find(const struct authors *authors, const struct file_state *state)
{
    struct file_key key = file_key_of(state);
    const struct map_entry *entry = map_find(&authors->files, &key, sizeof key);
    return entry ? entry->value : NULL;
}

static struct authorship *find_or_add(struct authors *authors, const struct file_state *state)
{
    struct file_key key = file_key_of(state);
    struct map_entry *entry = map_insert(&authors->files, &key, sizeof key);
    if (!entry->value) {
        struct authorship *file = entry->value = xmalloc(sizeof *file);
        *file = (struct authorship){ .own_until_ns = authors->began_ns, .only_rough = true };
    }
    return entry->value;
}

static void extend(struct authorship *file, int64_t time_ns)
{
    file->own_until_ns = MAX(file->own_until_ns, time_ns);
}

static void unwatch(struct authors *authors, size_t index)
{
    struct authorship **slot = &authors->watched[index];
    inotify_rm_watch(authors->notify_fd, (*slot)->watch);
    (*slot)->watch = 0;
    (*slot)->writers = 0;
    (*slot)->overlapped = (*slot)->stranger = false;
    memmove(slot, slot + 1, (--authors->watched_count - index) * sizeof(struct authorship *));
}

static size_t index_of(const struct authors *authors, int watch)
{
    for (size_t i = authors->watched_count; i-- > 0;)
        if (authors->watched[i]->watch == watch)
            return i;
    return SIZE_MAX;
}

static void count_event(struct authorship *file, uint32_t mask)
{
    if (mask & IN_CLOSE_WRITE) {
        file->foreign |= !file->writers || (file->overlapped && file->stranger);
        if (file->writers && --file->writers == 0)
            extend(file, file_clock_ns(CLOCK_REALTIME));
    }
    file->stranger = mask & IN_OPEN;
}

/* Events are missing, so what has been counted cannot be trusted either. */
static void start_over(struct authors *authors)
{
    while (authors->watched_count) {
        authors->watched[0]->own_until_ns += ROUGH_NS;
        unwatch(authors, 0);
    }
}

/* Nothing waits for the events: their order tells enough. Opens are among them because the kernel
 * merges two equal events in a row, such as the run's close and the user's. */
static void read_events(struct authors *authors)
{
    struct inotify_event events[256]; /* those of a file carry no name */
    for (ssize_t got = sizeof events; got == sizeof events;) {
        got = read(authors->notify_fd, events, sizeof events);
        for (ssize_t i = 0; i < got / (ssize_t)sizeof *events; i++) {
            size_t index = index_of(authors, events[i].wd);
            if (events[i].mask & IN_Q_OVERFLOW)
                start_over(authors);
            else if (index != SIZE_MAX && (events[i].mask & IN_IGNORED))
                unwatch(authors, index);
            else if (index != SIZE_MAX)
                count_event(authors->watched[index], events[i].mask);
        }
    }
}

static bool is_open_for_writing(const struct journal_place *place)
{
    cleanup_fd int fd = fs_open_regular(place->dir_fd, place->name);
    return fd >= 0 && fcntl(fd, F_SETLEASE, F_RDLCK) < 0 && errno == EAGAIN;
}

static bool changed_after(const struct file_state *state, int64_t time_ns, bool by_mtime)
{
    return state->changed_ns > time_ns && (!by_mtime || file_time_ns(state->modified) > time_ns);
}

struct authorship *authors_find_foreign(struct authors *authors, const struct journal_place *place,
                                        const struct file_state *state, bool by_mtime)
{
    /* Making or removing another of its names changes a file's ctime. */
    struct authorship *file = state->links > 1 ? find_or_add(authors, state) : find(authors, state);
    if (!file && !changed_after(state, authors->began_ns, by_mtime))
        return NULL;
    file = file ? file : find_or_add(authors, state);
    file->by_mtime |= state->links > 1;
    if (file->watch)
        read_events(authors);
    /* With a writer left, either that is somebody else, or one of the closes was. */
    if (!file->foreign && !file->writers)
        file->foreign = changed_after(state, file->own_until_ns, by_mtime || file->by_mtime) ||
                        (file->watch && is_open_for_writing(place));
    file->journaled = file->foreign && (file->only_rough || file->journaled);
    return file->foreign ? file : NULL;
}

void authors_note(struct authors *authors, const struct file_state *state)
{
    struct authorship *file = find_or_add(authors, state);
    file->only_rough = false;
    extend(file, state->changed_ns);
}

void authors_note_roughly(struct authors *authors, const struct file_state *state)
{
    extend(find_or_add(authors, state), file_clock_ns(CLOCK_REALTIME_COARSE) + ROUGH_NS);
}

static bool make_room(struct authors *authors)
{
    if (authors->notify_fd < 0)
        authors->notify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (authors->watched_count == AUTHORS_MAX_WATCHES) {
        read_events(authors);
        /* For a closed file, the time tells the rest. */
        for (size_t i = 0; i < authors->watched_count;) {
            if (authors->watched[i]->writers || authors->watched_count <= AUTHORS_MAX_WATCHES / 2)
                i++;
            else
                unwatch(authors, i);
        }
    }
    return authors->notify_fd >= 0 && authors->watched_count < AUTHORS_MAX_WATCHES;
}

static bool series_goes_on(const struct authors *authors, pid_t tid, int64_t now_ns)
{
    return tid == authors->series.tid && now_ns - authors->series.time_ns < SERIES_PAUSE_NS;
}

static bool watch(struct authors *authors, struct authorship *file, int fd)
{
    int added = make_room(authors) ? inotify_add_watch(authors->notify_fd, fs_fd_link(fd).path,
                                                       IN_OPEN | IN_CLOSE | IN_MASK_CREATE)
                                   : -1;
    if (added < 0)
        return false;
    file->watch = added;
    authors->watched[authors->watched_count++] = file;
    return true;
}

void authors_note_writer(struct authors *authors, const struct file_state *state, pid_t tid, int fd)
{
    struct authorship *file = find_or_add(authors, state);
    file->only_rough = false;
    extend(file, state->changed_ns);
    if (file->watch)
        read_events(authors); /* up to the broker's own open */
    int64_t now_ns = file_clock_ns(CLOCK_REALTIME);
    bool in_series =
        authors->series.length == SERIES_LENGTH && series_goes_on(authors, tid, now_ns);
    if (!file->watch && (in_series || !watch(authors, file, fd))) {
        authors->series.next = in_series && file->own_until_ns <= now_ns ? file : NULL;
        extend(file, now_ns + ROUGH_NS);
        return;
    }
    file->stranger = false;
    file->overlapped = file->writers++ > 0;
}

void authors_note_given(struct authors *authors, pid_t tid, int number)
{
    int64_t now_ns = file_clock_ns(CLOCK_REALTIME);
    struct authorship *closed = authors->series.given;
    if (!series_goes_on(authors, tid, now_ns) || number != authors->series.number)
        authors->series.length = 0;
    else if (authors->series.length < SERIES_LENGTH)
        authors->series.length++;
    /* A later time than it was given then comes from another descriptor. */
    else if (closed && closed->own_until_ns <= authors->series.time_ns + ROUGH_NS)
        closed->own_until_ns = now_ns;
    authors->series.given = take_ptr(&authors->series.next);
    authors->series.tid = tid;
    authors->series.number = number;
    authors->series.time_ns = now_ns;
}

void authors_forget(struct authors *authors, const struct file_state *state)
{
    struct file_key key = file_key_of(state);
    cleanup_free struct authorship *file = map_erase(&authors->files, &key, sizeof key);
    if (file && (file == authors->series.given || file == authors->series.next))
        authors->series.given = authors->series.next = NULL;
    if (file && file->watch)
        unwatch(authors, index_of(authors, file->watch));
}

void authors_save(struct authors *authors, int journal_fd)
{
    cleanup(journal_ends_free) struct journal_ends ends = { 0 };
    if (authors->watched_count)
        read_events(authors);
    MAP_FOREACH (entry, &authors->files) {
        const struct authorship *file = entry->value;
        struct file_key key;
        memcpy(&key, entry->key, sizeof key);
        bool edited = file->foreign && !file->journaled;
        if (!file->only_rough && (edited || !file->writers))
            *ARRAY_PUSH(ends.items, ends.count) =
                (struct journal_end){ key.id, edited ? INT64_MIN : file->own_until_ns };
    }
    /* Without the file, an undo still saves whatever it overwrites. */
    if (ends.count && journal_ends_save(&ends, journal_fd) < 0)
        return;
}
