/* Makes known secrets of the values in hidden files. Nothing is read before the first request, and
 * the tracked files are searched only once such a value turns up in one. */
#include "run/credentials_state.h"

#include "base/clock.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "credential/values.h"
#include "git/index.h"
#include "record/event.h"
#include "run/workspace.h"

#include <event2/event.h>

enum { MAX_INDEX_BYTES = 512 << 20, MAX_TRACKED_BYTES = 16 << 20, SLICE_MS = 5 };

struct tracked_search {
    /* Both are from the launch, so that the cell cannot clear a secret by committing it. */
    int index_fd;
    struct timespec launched;

    struct event *next_slice;
    struct strv paths;
    size_t done;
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

bool hidden_values_prepare(struct run *run)
{
    if (run_hidden_files(run)->count == 0 || run->policy->network.secrets == SECRETS_ALLOW ||
        !gateway_is_local(run))
        return false;
    struct tracked_search *search = run->credentials->search = xcalloc(1, sizeof *search);
    cleanup_free char *index = run->places.git_dir ? path_join(run->places.git_dir, "index") : NULL;
    search->index_fd = index ? fs_open_regular(AT_FDCWD, index) : -1;
    search->content = BUF_INIT(MAX_TRACKED_BYTES);
    clock_gettime(CLOCK_REALTIME, &search->launched);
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

static bool on_entry(void *context, const struct git_index_entry *entry)
{
    if (S_ISREG(entry->mode))
        strv_add(context, entry->path);
    return true;
}

static void list_tracked(struct tracked_search *search)
{
    cleanup_buf struct buf index = BUF_INIT(MAX_INDEX_BYTES);
    if (search->index_fd < 0 || fs_read_fd(search->index_fd, &index) < 0 ||
        git_index_read(buf_cursor(&index), 20, on_entry, &search->paths))
        return;
    strv_free(&search->paths);
    if (!git_index_read(buf_cursor(&index), 32, on_entry, &search->paths))
        strv_free(&search->paths);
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

static bool is_before(struct timespec a, struct timespec b)
{
    return a.tv_sec < b.tv_sec || (a.tv_sec == b.tv_sec && a.tv_nsec < b.tv_nsec);
}

static void search_file(struct run *run, const char *name)
{
    struct tracked_search *search = run->credentials->search;
    cleanup_free char *path = path_clean(run->places.workspace, name);
    if (!path_within(path, run->places.workspace) || hidden_values_cover(run, path))
        return;
    cleanup_fd int fd = fs_open_regular(AT_FDCWD, path);
    struct stat status;
    buf_reset(&search->content);
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_size <= MAX_TRACKED_BYTES &&
        is_before(status.st_ctim, search->launched) && fs_read_fd(fd, &search->content) == 0)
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
    strv_free(&state->search->paths);
    buf_free(&state->search->content);
}

/* In slices, since the same loop relays the terminal. */
static void on_slice(evutil_socket_t fd, short what, void *context)
{
    struct run *run = context;
    struct tracked_search *search = run->credentials->search;
    int64_t until_ms = clock_now_ms() + SLICE_MS;
    (void)fd, (void)what;
    while (search->done < search->paths.count && clock_now_ms() < until_ms)
        search_file(run, search->paths.items[search->done++]);
    if (search->done == search->paths.count || !search->next_slice ||
        evtimer_add(search->next_slice, &(struct timeval){ 0 }) < 0)
        report(run);
}

void hidden_values_search(struct run *run)
{
    struct tracked_search *search = run->credentials->search;
    if (!search || search->next_slice)
        return;
    search->next_slice = evtimer_new(run->events, on_slice, run);
    list_tracked(search);
    on_slice(-1, 0, run);
}

void hidden_values_free(struct run *run)
{
    cleanup_free struct tracked_search *search = take_ptr(&run->credentials->search);
    if (!search)
        return;
    if (search->next_slice)
        event_free(search->next_slice);
    close_fd(&search->index_fd);
    strv_free(&search->paths);
    buf_free(&search->content);
}
