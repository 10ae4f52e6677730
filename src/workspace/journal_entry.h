/* What the journal says of one change, and how that is stored. */
#pragma once

#include "base/buf.h"
#include "workspace/journal.h"

#include <limits.h>
#include <sys/stat.h>
#include <time.h>

enum { JOURNAL_FORMAT = 1, JOURNAL_ENTRY_MAX = 32 << 20 };

/* Inode numbers are reused at once; together with the time of birth they tell files apart. */
struct file_id {
    uint64_t inode;
    int64_t birth_ns; /* 0 where the file system does not keep it */
};

struct file_state {
    uint32_t mode; /* with the type; 0 if nothing is there */
    uint32_t uid, gid, links;
    uint64_t size, device;
    struct timespec accessed, modified;
    int64_t changed_ns;
    struct file_id id;
};

/* For maps of files. It has no padding. */
struct file_key {
    uint64_t device;
    struct file_id id;
};

/* A file, folder or symlink as it was before a change. The cursors borrow their bytes. */
struct file_version {
    struct file_state state;
    uint64_t blob; /* its content is the journal's file of this number; 0 if not kept */
    struct cursor link_text;
    struct cursor xattrs; /* pairs of a string and a blob */
};

enum journal_op {
    JOURNAL_KEEP,     /* only holds a version */
    JOURNAL_CREATE,   /* `id` appears at path */
    JOURNAL_SWAP,     /* `id` stands in for what is at path */
    JOURNAL_REMOVE,   /* `id` disappears from path */
    JOURNAL_RENAME,   /* `id` moves from `from` to path, over `other` */
    JOURNAL_EXCHANGE, /* `id` at `from` and `other` at path trade places */
    JOURNAL_OPS
};

struct journal_entry {
    struct file_id id, other;
    enum journal_op op;
    int64_t time_ns; /* by the coarse clock, which is never ahead of a file's times */
    uint64_t size;   /* of what is renamed */
    bool is_folder;
    enum journal_root root, from_root;
    const char *path, *from;
    struct file_version version; /* of what is at path, unless an earlier entry covers that */
    /* For a change to git's refs that follows git's protocol: what it does to their values, as
     * triples of the strings name, old and new. */
    bool moves_known;
    struct cursor moves;
};

/* An unpacked entry, with room for its paths. */
struct journal_entry_copy {
    struct journal_entry entry;
    char path[PATH_MAX], from[PATH_MAX];
};

static inline bool file_id_equal(struct file_id a, struct file_id b)
{
    return a.inode == b.inode && a.birth_ns == b.birth_ns;
}

static inline struct file_key file_key_of(const struct file_state *state)
{
    return (struct file_key){ state->device, state->id };
}

enum { FILE_STATE_FACTS = STATX_BASIC_STATS | STATX_BTIME };
struct file_state file_state_of(const struct statx *found);
/* Does not follow a symlink; "" is dir_fd itself. On failure, -1 and a mode of 0. */
int file_state_read(int dir_fd, const char *name, struct file_state *state);
int64_t file_time_ns(struct timespec time);
int64_t file_clock_ns(clockid_t clock);

void file_state_pack(const struct file_state *state, struct buf *out);
void file_version_pack(const struct file_version *version, struct buf *out);
void journal_entry_pack(const struct journal_entry *entry, struct buf *out);
/* Only the start of that: what is not known of a new file until it has been made. */
void journal_entry_pack_head(const struct journal_entry *entry, struct buf *out);

must_check bool file_state_unpack(struct file_state *state, struct cursor *in);
must_check bool file_version_unpack(struct file_version *version, struct cursor *in);
/* Reads a root and a path; fails unless the path is relative and clean. */
must_check bool journal_path_unpack(enum journal_root *root, char path[PATH_MAX],
                                    struct cursor *in);
must_check bool journal_entry_unpack(struct journal_entry_copy *copy, struct cursor *in);
