/* Packs and unpacks the journal's entries. */
#include "workspace/journal_entry.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

static int64_t nanoseconds(int64_t seconds, int64_t fraction)
{
    return (int64_t)((uint64_t)seconds * 1000000000U + (uint64_t)fraction);
}

int64_t file_time_ns(struct timespec time)
{
    return nanoseconds(time.tv_sec, time.tv_nsec);
}

int64_t file_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return file_time_ns(now);
}

struct file_state file_state_of(const struct statx *found)
{
    struct file_state state = {
        .mode = found->stx_mode,
        .uid = found->stx_uid,
        .gid = found->stx_gid,
        .links = found->stx_nlink,
        .size = found->stx_size,
        .device = (uint64_t)found->stx_dev_major << 32 | found->stx_dev_minor,
        .accessed = { found->stx_atime.tv_sec, found->stx_atime.tv_nsec },
        .modified = { found->stx_mtime.tv_sec, found->stx_mtime.tv_nsec },
        .changed_ns = nanoseconds(found->stx_ctime.tv_sec, found->stx_ctime.tv_nsec),
        .id.inode = found->stx_ino,
    };
    if (found->stx_mask & STATX_BTIME)
        state.id.birth_ns = nanoseconds(found->stx_btime.tv_sec, found->stx_btime.tv_nsec);
    return state;
}

int file_state_read(int dir_fd, const char *name, struct file_state *state)
{
    struct statx found;
    int result = statx(dir_fd, name, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH,
                       FILE_STATE_FACTS, &found);
    *state = result < 0 ? (struct file_state){ 0 } : file_state_of(&found);
    return result;
}

static bool get_i64(struct cursor *in, int64_t *value)
{
    return cursor_get_u64(in, (uint64_t *)value);
}

static void put_time(struct buf *out, struct timespec time)
{
    buf_put_u64(out, (uint64_t)time.tv_sec);
    buf_put_u32(out, (uint32_t)time.tv_nsec);
}

static bool get_time(struct cursor *in, struct timespec *time)
{
    int64_t seconds;
    uint32_t fraction;
    if (!get_i64(in, &seconds) || !cursor_get_u32(in, &fraction) || fraction >= 1000000000)
        return false;
    *time = (struct timespec){ seconds, fraction };
    return true;
}

static void file_id_pack(struct file_id id, struct buf *out)
{
    buf_put_u64(out, id.inode);
    buf_put_u64(out, (uint64_t)id.birth_ns);
}

static bool get_id(struct cursor *in, struct file_id *id)
{
    return cursor_get_u64(in, &id->inode) && get_i64(in, &id->birth_ns);
}

void file_state_pack(const struct file_state *state, struct buf *out)
{
    buf_put_u32(out, state->mode);
    if (!state->mode)
        return;
    buf_put_u32(out, state->uid);
    buf_put_u32(out, state->gid);
    buf_put_u32(out, state->links);
    buf_put_u64(out, state->size);
    buf_put_u64(out, state->device);
    put_time(out, state->accessed);
    put_time(out, state->modified);
    buf_put_u64(out, (uint64_t)state->changed_ns);
    file_id_pack(state->id, out);
}

bool file_state_unpack(struct file_state *state, struct cursor *in)
{
    *state = (struct file_state){ 0 };
    if (!cursor_get_u32(in, &state->mode))
        return false;
    return !state->mode || (cursor_get_u32(in, &state->uid) && cursor_get_u32(in, &state->gid) &&
                            cursor_get_u32(in, &state->links) && cursor_get_u64(in, &state->size) &&
                            cursor_get_u64(in, &state->device) && get_time(in, &state->accessed) &&
                            get_time(in, &state->modified) && get_i64(in, &state->changed_ns) &&
                            get_id(in, &state->id));
}

void file_version_pack(const struct file_version *version, struct buf *out)
{
    file_state_pack(&version->state, out);
    if (!version->state.mode)
        return;
    buf_put_u64(out, version->blob);
    buf_put_blob(out, version->link_text.at, version->link_text.left);
    buf_put_blob(out, version->xattrs.at, version->xattrs.left);
}

bool file_version_unpack(struct file_version *version, struct cursor *in)
{
    *version = (struct file_version){ 0 };
    if (!file_state_unpack(&version->state, in))
        return false;
    return !version->state.mode ||
           (cursor_get_u64(in, &version->blob) && cursor_get_blob(in, &version->link_text) &&
            cursor_get_blob(in, &version->xattrs));
}

static bool is_clean(const char *path)
{
    for (const char *name = path; *path; name++) {
        size_t length = strcspn(name, "/");
        if (length <= 2 && strspn(name, ".") == length)
            return false;
        name += length;
        if (!*name)
            break;
    }
    return true;
}

bool journal_path_unpack(enum journal_root *root, char path[PATH_MAX], struct cursor *in)
{
    uint8_t number;
    if (!cursor_get_u8(in, &number) || number >= JOURNAL_ROOTS)
        return false;
    *root = number;
    return cursor_get_string(in, path, PATH_MAX) && is_clean(path);
}

void journal_entry_pack_head(const struct journal_entry *entry, struct buf *out)
{
    file_id_pack(entry->id, out);
    buf_put_u8(out, (uint8_t)entry->op);
    buf_put_u8(out, (uint8_t)(entry->is_folder | entry->moves_known << 1));
}

void journal_entry_pack(const struct journal_entry *entry, struct buf *out)
{
    journal_entry_pack_head(entry, out);
    buf_put_u64(out, (uint64_t)entry->time_ns);
    buf_put_u8(out, (uint8_t)entry->root);
    buf_put_string(out, entry->path);
    file_version_pack(&entry->version, out);
    if (entry->moves_known)
        buf_put_blob(out, entry->moves.at, entry->moves.left);
    if (entry->op < JOURNAL_RENAME)
        return;
    file_id_pack(entry->other, out);
    buf_put_u64(out, entry->size);
    buf_put_u8(out, (uint8_t)entry->from_root);
    buf_put_string(out, entry->from);
}

bool journal_entry_unpack(struct journal_entry_copy *copy, struct cursor *in)
{
    struct journal_entry *entry = &copy->entry;
    uint8_t op;
    uint8_t flags;
    *entry = (struct journal_entry){ .path = copy->path, .from = copy->from };
    copy->from[0] = '\0';
    if (!get_id(in, &entry->id) || !cursor_get_u8(in, &op) || op >= JOURNAL_OPS ||
        !cursor_get_u8(in, &flags) || !get_i64(in, &entry->time_ns) ||
        !journal_path_unpack(&entry->root, copy->path, in) ||
        !file_version_unpack(&entry->version, in))
        return false;
    entry->op = op;
    entry->is_folder = flags & 1;
    entry->moves_known = flags & 2;
    if ((entry->moves_known && !cursor_get_blob(in, &entry->moves)) ||
        (entry->op != JOURNAL_KEEP && !*entry->path))
        return false;
    return entry->op < JOURNAL_RENAME ||
           (get_id(in, &entry->other) && cursor_get_u64(in, &entry->size) &&
            journal_path_unpack(&entry->from_root, copy->from, in) && *entry->from);
}
