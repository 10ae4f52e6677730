/* Makes known secrets of the values in hidden files. None is read before the first request, and
 * the tracked files are searched only once such a value turns up in one. */
#include "run/credentials_state.h"

#include "base/clock.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "credential/values.h"
#include "git/layout.h"
#include "record/event.h"
#include "run/workspace.h"
#include "workspace/journal_entry.h"

#include <event2/event.h>

enum { MAX_LIST_BYTES = 512 << 20, MAX_TRACKED_BYTES = 16 << 20, SLICE_MS = 5 };

struct tracked_search {
    /* Both are from the launch, so that the cell cannot clear a secret by committing it. */
    struct buf files; /* of each, its inode and its name with a final NUL */
    int64_t launched_ns;

    struct event *next_slice;
    struct cursor to_do; /* in `files` */
    struct buf content;
};

bool hidden_values_cover(const struct run *run, const char *path)
{
    const struct hidden_list *hidden = run_hidden_files(run);
    for (size_t i = 0; i < hidden->count; i++)
        if (path_within(path, hidden->items[i].path))
            return true;
    return false;
}

static bool on_entry(void *context, const struct git_index_entry *entry)
{
    struct buf *files = context;
    if (S_ISREG(entry->mode)) {
        buf_put_u32(files, entry->inode);
        buf_put(files, entry->path, strlen(entry->path) + 1);
    }
    return !files->overflow;
}

bool hidden_values_prepare(struct run *run)
{
    if (run_hidden_files(run)->count == 0 || run->policy->network.secrets == SECRETS_ALLOW ||
        !gateway_is_local(run))
        return false;
    struct tracked_search *search = run->credentials->search = xcalloc(1, sizeof *search);
    search->files = BUF_INIT(MAX_LIST_BYTES);
    if (run->places.git_dir)
        git_layout_read_index(run->places.git_dir, on_entry, &search->files);
    search->to_do = buf_cursor(&search->files);
    search->content = BUF_INIT(MAX_TRACKED_BYTES);
    search->launched_ns = file_clock_ns(CLOCK_REALTIME_COARSE); /* the clock that stamps files */
    return true;
}

static void on_value(void *context, const char *path, const char *key, const char *value)
{
    struct run *run = context;
    const char *below = path_below(path, run->places.workspace);
    cleanup_free char *name = *key ? xasprintf("the value of %s in %s", key, below ? below : path)
                                   : xasprintf("a value from %s", below ? below : path);
    /* The user may have handed the cell this value on purpose. */
    for (size_t i = 0; i < run->plan.env.count; i++)
        if (strstr(run->plan.env.items[i], value))
            return;
    secret_add(run, SECRET_HIDDEN, name, value, NULL);
}

void hidden_values_load(struct run *run)
{
    if (!run->credentials->search)
        return;
    const struct hidden_list *hidden = run_hidden_files(run);
    struct value_search search = { .found = on_value, .context = run };
    for (int dotenv = 1; dotenv >= 0; dotenv--) /* these first, in case a limit is reached */
        for (size_t i = 0; i < hidden->count; i++)
            if ((hidden->items[i].kind == HIDDEN_DOTENV) == dotenv)
                values_in_path(&search, hidden->items[i].path);
    if (search.cut_short)
        run_record(run,
                   &(struct record_event){
                       .kind = RECORD_RUN,
                       .decision = RECORD_NOTE,
                       .target = "hidden files",
                       .rule = "network.secrets",
                       .detail = "there are too many for the tripwire to know all their values",
                   });
}

static void on_match(void *context, const struct match *match)
{
    struct run_credentials *state = context;
    struct known_secret *secret = &state->secrets[match->id];
    struct cursor found =
        cursor_of(state->search->content.data + match->start, match->end - match->start);
    if (secret->kind == SECRET_HIDDEN && cursor_equals(found, secret->value))
        secret->kind = SECRET_HARMLESS;
}

/* A file's own times do not show that a folder above it was renamed. Call it once the file is
 * open: it goes upwards, so each folder vouches for the names that led to those below it. */
static bool has_same_folders(const struct run *run, const char *path)
{
    cleanup_free char *folder = xstrdup(path);
    const char *below = path_below(folder, run->places.workspace);
    struct stat status;
    for (char *end; (end = strrchr(below, '/'));) {
        *end = '\0';
        if (lstat(folder, &status) < 0 ||
            file_time_ns(status.st_ctim) >= run->credentials->search->launched_ns)
            return false;
    }
    return true;
}

static void search_next_file(struct run *run)
{
    struct tracked_search *search = run->credentials->search;
    uint32_t inode;
    struct cursor name;
    if (!cursor_get_u32(&search->to_do, &inode) || !cursor_get_until(&search->to_do, '\0', &name)) {
        search->to_do = (struct cursor){ 0 };
        return;
    }
    cleanup_free char *path = path_clean(run->places.workspace, (const char *)name.at);
    if (!path_within(path, run->places.workspace) || hidden_values_cover(run, path))
        return;
    cleanup_fd int fd = fs_open_regular(AT_FDCWD, path);
    struct stat status;
    buf_reset(&search->content);
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_size <= MAX_TRACKED_BYTES &&
        file_time_ns(status.st_ctim) < search->launched_ns &&
        ((uint32_t)status.st_ino == inode || has_same_folders(run, path)) &&
        fs_read_fd(fd, &search->content) == 0)
        matcher_scan(secrets_matcher(run), buf_cursor(&search->content), 0, on_match,
                     run->credentials);
}

static void report(struct run *run)
{
    struct run_credentials *state = run->credentials;
    cleanup_buf struct buf message = BUF_INIT(CHANNEL_MAX_BODY);
    for (size_t i = 0; i < state->secret_count; i++)
        if (state->secrets[i].kind == SECRET_HARMLESS)
            buf_put_u32(&message, (uint32_t)i);
    outbox_send(&state->outbox, INSPECT_SEARCHED, &message);
    state->search->to_do = (struct cursor){ 0 };
    buf_free(&state->search->files);
    buf_free(&state->search->content);
}

/* In slices, since the same loop relays the terminal. */
static void on_slice(evutil_socket_t fd, short what, void *context)
{
    struct run *run = context;
    struct tracked_search *search = run->credentials->search;
    int64_t until_ms = clock_now_ms() + SLICE_MS;
    (void)fd, (void)what;
    while (search->to_do.left && clock_now_ms() < until_ms)
        search_next_file(run);
    if (!search->to_do.left || !search->next_slice ||
        evtimer_add(search->next_slice, &(struct timeval){ 0 }) < 0)
        report(run);
}

void hidden_values_search(struct run *run)
{
    struct tracked_search *search = run->credentials->search;
    if (!search || search->next_slice)
        return;
    search->next_slice = evtimer_new(run->events, on_slice, run);
    on_slice(-1, 0, run);
}

void hidden_values_free(struct run *run)
{
    cleanup_free struct tracked_search *search = take_ptr(&run->credentials->search);
    if (!search)
        return;
    if (search->next_slice)
        event_free(search->next_slice);
    buf_free(&search->files);
    buf_free(&search->content);
}
