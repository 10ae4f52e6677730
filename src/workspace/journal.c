/* Decides what each change needs the journal to keep. */
#include "workspace/journal.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/random.h"
#include "base/text.h"
#include "workspace/journal_copy.h"
#include "workspace/journal_log.h"
#include "workspace/journal_refs.h"

#include <stdio.h>

/* How much of an inode the journal answers for. Going by inode, not by name or age, means that a
 * rename costs nothing, and that a file which the user puts there mid-run is saved like any other.
 */
enum cover { COVER_NONE, COVER_ATTRIBUTES, COVER_CONTENT, COVER_MADE };

struct journal {
    int dir_fd;
    struct log_writer log;
    struct map covers; /* struct file_key -> an element of `cover_values` */
    struct refs_cache refs;
    uint64_t blobs;
    struct buf packed, described, moves;
    /* The folder in which the latest entry was made or removed, if it is known to be covered. */
    struct buf known_parent;
    struct file_state created;
    bool linking;
    bool failed;
    struct error failure;
};

static char cover_values[COVER_MADE + 1];

static enum cover cover_of(const struct journal *journal, const struct file_state *state)
{
    struct file_key key = file_key_of(state);
    const struct map_entry *entry = map_find(&journal->covers, &key, sizeof key);
    return entry ? (enum cover)((char *)entry->value - cover_values) : COVER_NONE;
}

static void set_cover(struct journal *journal, const struct file_state *state, enum cover cover)
{
    struct file_key key = file_key_of(state);
    if (cover == COVER_NONE)
        map_erase(&journal->covers, &key, sizeof key);
    else
        map_insert(&journal->covers, &key, sizeof key)->value = &cover_values[cover];
}

struct journal *journal_open(int dir_fd)
{
    struct journal *journal = xcalloc(1, sizeof *journal);
    journal->dir_fd = dir_fd;
    journal->log.fd = -1;
    journal->packed = BUF_INIT(JOURNAL_ENTRY_MAX);
    journal->described = BUF_INIT(COPY_XATTRS_MAX);
    journal->moves = BUF_INIT(JOURNAL_ENTRY_MAX / 2);
    journal->known_parent = BUF_INIT(PATH_MAX + 1);
    return journal;
}

void journal_close(struct journal *journal)
{
    if (!journal)
        return;
    log_close(&journal->log);
    map_free(&journal->covers);
    refs_cache_free(&journal->refs);
    buf_free(&journal->packed);
    buf_free(&journal->described);
    buf_free(&journal->moves);
    buf_free(&journal->known_parent);
    close_fd(&journal->dir_fd);
    free(journal);
}

const struct error *journal_failure(const struct journal *journal)
{
    return journal->failed ? &journal->failure : NULL;
}

static int fail(struct journal *journal, const char *path)
{
    int cause = errno;
    journal->failed = true;
    error_format(&journal->failure, cause,
                 "'%.500s' was not changed, because the journal that "
                 "makes this undoable cannot be written",
                 *path ? path : ".");
    if (cause == ENOSPC || cause == EDQUOT)
        error_format_hint(&journal->failure,
                          "riegel's state folder is full: run 'riegel gc' on "
                          "the host, or set XDG_STATE_HOME to a folder with more room");
    errno = cause;
    return -1;
}

static int refuse(int code)
{
    errno = code;
    return -1;
}

static int begin(struct journal *journal, struct journal_entry *entry)
{
    entry->time_ns = file_clock_ns(CLOCK_REALTIME_COARSE);
    buf_reset(&journal->packed);
    journal_entry_pack(entry, &journal->packed);
    if (log_append(&journal->log, journal->dir_fd, &journal->packed) < 0)
        return fail(journal, entry->path);
    return 0;
}

static void drop_blob(struct journal *journal, uint64_t blob)
{
    int saved = errno;
    if (blob)
        unlinkat(journal->dir_fd, copy_blob_name(blob).text, 0);
    errno = saved;
}

/* Passes on the result of the change. */
static int settle(struct journal *journal, int result)
{
    log_settle(&journal->log, result < 0 ? LOG_FAILED : LOG_DONE);
    return result;
}

static struct journal_entry entry_at(enum journal_op op, const struct journal_place *place,
                                     const struct file_state *state)
{
    return (struct journal_entry){
        .op = op,
        .root = place->root,
        .path = place->path,
        .id = state->id,
        .is_folder = S_ISDIR(state->mode),
    };
}

static int describe(struct journal *journal, const struct journal_place *place,
                    const struct file_state *state, struct file_version *version)
{
    version->state = *state;
    if (copy_describe(place->dir_fd, place->name, version, &journal->described) < 0)
        return fail(journal, place->path);
    return 0;
}

static int save_copy(struct journal *journal, const struct journal_place *place, uint64_t blob)
{
    cleanup_fd int fd = copy_open(place->dir_fd, place->name);
    return fd < 0 || copy_to_blob(fd, journal->dir_fd, blob) < 0 ? fail(journal, place->path) : 0;
}

/* Raises the cover of what is at the place. A file with further links is covered under this name
 * only, and the caller parts it from the others. */
static int keep(struct journal *journal, const struct journal_place *place,
                const struct file_state *state, enum cover wanted)
{
    if (cover_of(journal, state) >= wanted)
        return 0;
    struct journal_entry entry = entry_at(JOURNAL_KEEP, place, state);
    if (describe(journal, place, state, &entry.version) < 0)
        return -1;
    if (S_ISREG(state->mode) && wanted == COVER_CONTENT) {
        entry.version.blob = ++journal->blobs;
        if (save_copy(journal, place, entry.version.blob) < 0)
            return -1;
    }
    if (begin(journal, &entry) < 0) {
        drop_blob(journal, entry.version.blob);
        return -1;
    }
    if (S_ISDIR(state->mode) || state->links <= 1)
        set_cover(journal, state, S_ISREG(state->mode) ? wanted : COVER_CONTENT);
    return settle(journal, 0);
}

/* A new or removed entry changes the times of its folder. */
static int keep_parent(struct journal *journal, const struct journal_place *place)
{
    struct buf *known = &journal->known_parent;
    size_t length = (size_t)(path_base(place->path) - place->path);
    if (place->folder && cover_of(journal, place->folder) >= COVER_CONTENT)
        return 0;
    if (known->length == length + 1 && known->data[0] == place->root &&
        memcmp(known->data + 1, place->path, length) == 0)
        return 0;
    cleanup_free char *path = path_parent(place->path);
    struct journal_place parent = { place->root, path, place->dir_fd, .name = "" };
    struct file_state state;
    if (file_state_read(place->dir_fd, "", &state) < 0 ||
        keep(journal, &parent, &state, COVER_CONTENT) < 0)
        return -1;
    buf_reset(known);
    buf_put_u8(known, (uint8_t)place->root);
    buf_put(known, place->path, length);
    return 0;
}

/* Starts a public call. */
static int look(struct journal *journal, const struct journal_place *place,
                struct file_state *state)
{
    journal->failed = false;
    log_touch(&journal->log);
    if (strlen(place->path) >= PATH_MAX) {
        *state = (struct file_state){ 0 };
        return refuse(ENAMETOOLONG);
    }
    if (!place->state)
        return file_state_read(place->dir_fd, place->name, state);
    *state = *place->state;
    return state->mode ? 0 : refuse(ENOENT);
}

static int check_free(struct journal *journal, const struct journal_place *place)
{
    struct file_state state;
    if (look(journal, place, &state) == 0)
        return refuse(EEXIST);
    return errno == ENOENT ? 0 : -1;
}

static int begin_create(struct journal *journal, const struct journal_place *place)
{
    struct journal_entry entry = entry_at(JOURNAL_CREATE, place, &(struct file_state){ 0 });
    return keep_parent(journal, place) < 0 ? -1 : begin(journal, &entry);
}

int journal_before_create(struct journal *journal, const struct journal_place *place)
{
    journal->linking = false;
    return check_free(journal, place) < 0 ? -1 : begin_create(journal, place);
}

int journal_before_link(struct journal *journal, const struct journal_place *from,
                        const struct journal_place *to)
{
    struct file_state state;
    if (check_free(journal, to) < 0 || (from && look(journal, from, &state) < 0))
        return -1;
    /* Saved now, the file needs no private copy later, and its two names stay one file. */
    if (from && !S_ISDIR(state.mode) && state.links == 1 &&
        (keep_parent(journal, from) < 0 || keep(journal, from, &state, COVER_CONTENT) < 0))
        return -1;
    journal->linking = true;
    return begin_create(journal, to);
}

const struct file_state *journal_created(struct journal *journal, const struct journal_place *place,
                                         bool made, int fd)
{
    int saved = errno;
    struct file_state *state = &journal->created;
    state->mode = 0;
    if (made &&
        file_state_read(fd < 0 ? place->dir_fd : fd, fd < 0 ? place->name : "", state) == 0) {
        struct journal_entry entry = entry_at(JOURNAL_CREATE, place, state);
        buf_reset(&journal->packed);
        journal_entry_pack_head(&entry, &journal->packed);
        log_amend(&journal->log, &journal->packed);
        if (!journal->linking || state->links == 1)
            set_cover(journal, state, COVER_MADE);
    }
    settle(journal, made ? 0 : -1);
    errno = saved;
    return state;
}

static int note_swap(struct journal *journal, const struct journal_place *place, int fd,
                     enum cover cover)
{
    struct file_state state;
    if (file_state_read(fd, "", &state) < 0 || keep_parent(journal, place) < 0)
        return -1;
    struct journal_entry entry = entry_at(JOURNAL_SWAP, place, &state);
    if (begin(journal, &entry) < 0)
        return -1;
    set_cover(journal, &state, cover);
    return settle(journal, 0);
}

int journal_before_swap(struct journal *journal, const struct journal_place *place, int fd)
{
    struct file_state state;
    if (look(journal, place, &state) < 0 || keep(journal, place, &state, COVER_CONTENT) < 0)
        return -1;
    enum cover cover = cover_of(journal, &state);
    return note_swap(journal, place, fd, cover == COVER_MADE ? cover : COVER_CONTENT);
}

/* Parts a file from its other names, which may lie in a store that many projects share. */
static int make_private(struct journal *journal, const struct journal_place *place,
                        const struct file_state *state, enum cover cover)
{
    char name[] = ".riegel-XXXXXXXXXXXXXXXX";
    random_hex(strchr(name, 'X'), 17);
    cleanup_free char *folder = path_parent(place->path);
    cleanup_free char *path = path_join(folder, name);
    struct journal_place copy = { place->root, path, place->dir_fd, .name = name };
    cleanup_fd int from_fd = copy_open(place->dir_fd, place->name);
    if (from_fd < 0 || journal_before_create(journal, &copy) < 0)
        return -1;
    cleanup_fd int fd = openat(place->dir_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    journal_created(journal, &copy, fd >= 0, fd);
    if (fd < 0)
        return -1;
    struct file_version version = { 0 };
    if (copy_content(from_fd, fd) == 0 && describe(journal, place, state, &version) == 0 &&
        copy_attributes(fd, &version) == 0 && note_swap(journal, place, fd, cover) == 0 &&
        renameat(place->dir_fd, name, place->dir_fd, place->name) == 0)
        return 0;
    int cause = errno;
    unlinkat(place->dir_fd, name, 0);
    return refuse(cause);
}

static int before_change(struct journal *journal, const struct journal_place *place,
                         enum cover wanted)
{
    struct file_state state;
    if (look(journal, place, &state) < 0)
        return -1;
    enum cover cover = cover_of(journal, &state);
    if (cover >= wanted || (wanted == COVER_CONTENT && !S_ISREG(state.mode)))
        return 0;
    /* What is bound to fail must not cost a copy, and a private copy must not make it succeed. */
    bool as_owner = wanted == COVER_ATTRIBUTES && state.uid == geteuid();
    if (S_ISREG(state.mode) && !as_owner &&
        faccessat(place->dir_fd, place->name, W_OK, AT_EACCESS) < 0)
        return wanted == COVER_CONTENT ? -1 : refuse(EPERM);
    /* An undo replaces the file, and must then be able to set its folder's time back. */
    if ((!S_ISDIR(state.mode) && keep_parent(journal, place) < 0) ||
        keep(journal, place, &state, wanted) < 0)
        return -1;
    return S_ISREG(state.mode) && state.links > 1 ? make_private(journal, place, &state, wanted)
                                                  : 0;
}

int journal_before_write(struct journal *journal, const struct journal_place *place)
{
    return before_change(journal, place, COVER_CONTENT);
}

int journal_before_attributes(struct journal *journal, const struct journal_place *place)
{
    return before_change(journal, place, COVER_ATTRIBUTES);
}

/* Puts into the entry what is about to lose its name, and numbers its content. */
static int describe_victim(struct journal *journal, const struct journal_place *place,
                           const struct file_state *state, struct journal_entry *entry)
{
    if (!state->mode || cover_of(journal, state) >= COVER_CONTENT)
        return 0;
    entry->version.blob = S_ISREG(state->mode) ? ++journal->blobs : 0;
    return describe(journal, place, state, &entry->version);
}

static int copy_victim(struct journal *journal, const struct journal_place *place, uint64_t blob)
{
    if (faccessat(place->dir_fd, ".", W_OK, AT_EACCESS) < 0)
        return -1;
    return save_copy(journal, place, blob);
}

static void predict_refs(struct journal *journal, const struct journal_place *from,
                         const struct journal_place *to, struct journal_entry *entry)
{
    buf_reset(&journal->moves);
    entry->moves_known =
        !entry->is_folder && refs_predict(&journal->refs, from, to, &journal->moves);
    entry->moves = buf_cursor(&journal->moves);
}

/* The inode's number may soon be another file's. */
static void forget(struct journal *journal, const struct file_state *state)
{
    if (S_ISDIR(state->mode))
        buf_reset(&journal->known_parent);
    if (S_ISDIR(state->mode) || state->links == 1)
        set_cover(journal, state, COVER_NONE);
}

static int remove_name(struct journal *journal, const struct journal_place *place,
                       const struct file_version *version, int flags)
{
    if (!version->blob)
        return unlinkat(place->dir_fd, place->name, flags);
    if (version->state.links == 1 && renameat(place->dir_fd, place->name, journal->dir_fd,
                                              copy_blob_name(version->blob).text) == 0)
        return 0;
    if (copy_victim(journal, place, version->blob) < 0)
        return -1;
    return unlinkat(place->dir_fd, place->name, flags);
}

int journal_unlink(struct journal *journal, const struct journal_place *place, int flags)
{
    struct file_state state;
    if (look(journal, place, &state) < 0)
        return -1;
    if (!*place->path || (flags & ~AT_REMOVEDIR))
        return refuse(*place->path ? EINVAL : EBUSY);
    /* This cannot succeed, but only the kernel knows which of its errors comes first. */
    if (S_ISDIR(state.mode) != (flags == AT_REMOVEDIR))
        return unlinkat(place->dir_fd, place->name, flags);
    struct journal_entry entry = entry_at(JOURNAL_REMOVE, place, &state);
    predict_refs(journal, NULL, place, &entry);
    if (keep_parent(journal, place) < 0 || describe_victim(journal, place, &state, &entry) < 0 ||
        begin(journal, &entry) < 0)
        return -1;
    if (settle(journal, remove_name(journal, place, &entry.version, flags)) < 0) {
        drop_blob(journal, entry.version.blob);
        return -1;
    }
    forget(journal, &state);
    return 0;
}

/* The replaced file is linked into the journal, not moved, so that its name is never missing. */
static int replace_name(struct journal *journal, const struct journal_place *from,
                        const struct journal_place *to, const struct file_version *victim,
                        unsigned flags)
{
    if (victim->blob &&
        (victim->state.links > 1 ||
         linkat(to->dir_fd, to->name, journal->dir_fd, copy_blob_name(victim->blob).text, 0) < 0) &&
        copy_victim(journal, to, victim->blob) < 0)
        return -1;
    return renameat2(from->dir_fd, from->name, to->dir_fd, to->name, flags);
}

int journal_rename(struct journal *journal, const struct journal_place *from,
                   const struct journal_place *to, unsigned flags)
{
    struct file_state moved;
    struct file_state other;
    bool exchange = flags & RENAME_EXCHANGE;
    if ((flags & ~(unsigned)(RENAME_NOREPLACE | RENAME_EXCHANGE)) ||
        (exchange && (flags & RENAME_NOREPLACE)))
        return refuse(EINVAL);
    if (look(journal, from, &moved) < 0 || (look(journal, to, &other) < 0 && errno != ENOENT))
        return -1;
    if (!*from->path || !*to->path)
        return refuse(EBUSY);
    if (other.mode ? flags & RENAME_NOREPLACE : exchange)
        return refuse(other.mode ? EEXIST : ENOENT);
    if (other.mode && other.device == moved.device && file_id_equal(other.id, moved.id))
        return 0;

    struct journal_entry entry = entry_at(exchange ? JOURNAL_EXCHANGE : JOURNAL_RENAME, to, &moved);
    entry.from_root = from->root;
    entry.from = from->path;
    entry.other = other.id;
    entry.size = moved.size;
    if (!exchange)
        predict_refs(journal, from, to, &entry);
    if (keep_parent(journal, from) < 0 || keep_parent(journal, to) < 0 ||
        keep(journal, from, &moved, COVER_ATTRIBUTES) < 0 ||
        (exchange ? keep(journal, to, &other, COVER_ATTRIBUTES)
                  : describe_victim(journal, to, &other, &entry)) < 0 ||
        begin(journal, &entry) < 0)
        return -1;
    if (settle(journal, replace_name(journal, from, to, &entry.version, flags)) < 0) {
        drop_blob(journal, entry.version.blob);
        return -1;
    }
    if (S_ISDIR(moved.mode) || S_ISDIR(other.mode))
        buf_reset(&journal->known_parent);
    if (other.mode && !exchange)
        forget(journal, &other);
    return 0;
}

bool journal_is_new(struct journal *journal, const struct journal_place *place)
{
    struct file_state state;
    return file_state_read(place->dir_fd, place->name, &state) == 0 &&
           cover_of(journal, &state) == COVER_MADE;
}
