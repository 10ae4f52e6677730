/* What the files of the broker share.
 *
 * Unless said otherwise, a function returns 0 for success, a negative errno for the caller in the
 * cell, or one of the CALL_ values. The paths that it works with are absolute. */
#pragma once

#include "base/channel.h"
#include "base/map.h"
#include "trap/trap.h"
#include "workspace/broker/authors.h"
#include "workspace/journal.h"
#include "workspace/names.h"
#include "workspace/turns.h"
#include "workspace/wire.h"

#include <limits.h>
#include <sys/stat.h>

enum {
    CALL_CONTINUE = 1, /* not ours: the kernel may run it, since the workspace is read-only */
    CALL_AGAIN,        /* start over */
    CALL_WAIT,         /* nothing was changed; try again in a while */
};

struct consent {
    pid_t process;
    uint64_t question;
    int answer; /* CALL_WAIT until there is one */
    int64_t used_ms;
};

/* A folder of the workspace or its git folder. */
struct folder {
    unsigned users;
    char *path;
    uint64_t turn; /* in which the path was last seen to be right */
    enum journal_root root;
    struct statx identity;
    struct file_state state; /* when it was opened */
    int view_fd;             /* as the cell sees it */
    int host_fd; /* on the writable mount; -1 if a mount hides the real folder from the cell */
};

struct broker {
    struct trap_loop *loop;
    int channel_fd, lock_fd, own_fds_fd;
    struct {
        char *path; /* NULL if the run has no such root */
        int host_fd, view_fd;
    } roots[JOURNAL_ROOTS];
    char *git_dir; /* NULL if there is none */
    struct journal *journal;
    int journal_fd; /* borrowed from it */
    struct authors authors;
    pid_t caller; /* the thread that is being served */
    uint64_t rescued;
    uint64_t steps; /* counts what takes time or changes names: an earlier look is then stale */
    mode_t mask;    /* this process's umask: that of the latest caller who made something */

    /* Set by the first call. */
    struct policy *policy;
    struct names *names;
    struct strv granted;
    bool surveyed;

    enum turn turn;
    uint64_t turns;               /* counts the moments at which a folder may have moved */
    struct folder *folders[1024]; /* those used last, by inode: git alone uses 256 in turn */
    size_t folder_slots;          /* as many as the limit on descriptors leaves room for */

    /* A change that the classifier is to take as made. */
    struct {
        const char *made, *moved_from, *moved_to;
        struct map carried; /* the paths to which files are being put back */
    } assumed;

    struct strv unsettled; /* gated files that were opened for writing */
    struct consent consents[16];
    uint64_t questions;
};

/* A file that is taken out of the way of a change, and put back under the rules that then hold. */
struct carried {
    int fd;
    char *path, *new_path;
    bool taken;
};

struct call {
    struct broker *broker;
    const struct trap *trap;
    bool exclusive;  /* the next attempt needs the turn alone */
    bool never_ours; /* it may not continue either */
    int result_fd;
    bool close_on_exec;
    char *made; /* the path of the result, if it is a new file */
    char *assumed;
    struct carried *carried;
    size_t carried_count;
    bool moved; /* the carried files belong at their new paths */
};

/* Whether no other run's broker is at work in this repository. If one may be, return CALL_AGAIN:
 * the next attempt is alone. */
static inline bool call_is_alone(struct call *call)
{
    call->exclusive = true;
    return call->broker->turn == TURN_ALONE;
}

/* A name in the workspace or its git folder, which need not exist. */
struct place {
    char path[PATH_MAX];
    struct folder *folder;
    struct journal_place at; /* borrows the folder's host_fd */
    bool final_slash;
    bool exists;
    bool covered;        /* a mount lies over the name: it is held or hidden */
    struct statx status; /* as the cell sees it */
    uint64_t step;       /* at which that was so */
    struct name_verdict verdict;
};

#define PLACE(name) \
    cleanup(place_close) struct place name; \
    place_init(&(name))

/* A path argument of the call. With `path` NULL, the descriptor itself is meant. */
struct target {
    int dir_fd;
    const char *path;
    bool follow;
    bool opened; /* a descriptor with O_PATH will not do */
};

/* folder.c */
/* Each gives a reference. The first borrows fd, a descriptor from the cell's view. */
must_check int folder_find(struct broker *broker, int fd, struct folder **folder);
struct folder *folder_recall(struct broker *broker, const struct statx *identity);
void folder_release(struct folder *folder);
/* For one that is being deleted, whose inode would otherwise stay in use. */
void folder_forget(struct broker *broker, const struct statx *identity);
/* The path below its root, or NULL if it has none. */
const char *folder_root_of(const struct broker *broker, const char *path, enum journal_root *root);

/* Opens a path as the cell sees it. The cell can rename the folders above a root, so this starts
 * from the root itself. Follows no symlink, and returns -1 with errno set. */
must_check int file_open(const struct broker *broker, const char *path, int flags);

/* Facts about descriptors and names. file_look returns -1 with errno set. */
enum {
    FILE_IDENTITY = STATX_INO | STATX_NLINK | STATX_MNT_ID,
    FILE_FACTS = FILE_STATE_FACTS | STATX_MNT_ID,
};
must_check int file_look(int dir_fd, const char *name, struct statx *status);
bool file_is_same(const struct statx *a, const struct statx *b);
bool file_is_on_writable_mount(int fd);
bool file_path(const struct broker *broker, int fd, char path[PATH_MAX]);

/* place.c */
void place_init(struct place *place);
void place_close(struct place *place);
/* Finds the last name of the path. Leaves ".", ".." and the roots to the kernel. */
must_check int place_find_name(struct call *call, struct target target, struct place *place);
/* Finds the name of what the path leads to, however it is spelled. */
must_check int place_find_object(struct call *call, struct target target, struct place *place);
/* The same as place_find_name, and quicker if the path differs from `first` only in its last name.
 */
must_check int place_find_second(struct call *call, struct target first, const struct place *found,
                                 struct target target, struct place *place);
must_check int place_find_fd(struct call *call, int fd, struct place *place);
must_check int place_find_path(struct broker *broker, const char *path, struct place *place);
enum name_kind place_kind(const struct place *place);
enum name_kind place_kind_of_link(const char *name, const char *text);
/* Sets place->verdict for a name of this kind. */
must_check int place_classify(struct broker *broker, struct place *place, enum name_kind kind);
/* The same, and refuses what may not change. `action` is a verb for the record. */
must_check int place_admit(struct call *call, struct place *place, enum name_kind kind,
                           const char *action);
/* Whether the modes let the user add and remove names in the place's folder. */
must_check int place_check_folder(const struct place *place);
/* Whether the name's content goes through the gate or the store. */
bool place_is_indirect(const struct place *place);
bool place_probe(void *broker, const char *path);

/* host.c */
must_check int host_greet(struct broker *broker);
must_check int host_survey(struct broker *broker);
must_check int host_ask(struct broker *broker, enum wire_type type, const struct buf *body, int fd,
                        struct message *reply);
/* Both record a denial, and return the error for the caller. */
int host_deny(struct broker *broker, const char *path, const struct name_verdict *verdict,
              const char *action);
int host_deny_because(struct broker *broker, int code, const char *path, const char *rule,
                      const char *detail, const char *hint);
/* Turns the result of a journal call into one for the caller. */
must_check int host_journaled(struct broker *broker, const struct place *place, int result);

/* change.c */
enum change_kind {
    CHANGE_AROUND, /* the content stays: the file is moved, linked or given attributes */
    CHANGE_WITHIN, /* it is opened for writing */
    CHANGE_WHOLE,  /* the content goes */
};
struct alteration {
    const struct place *place;
    struct journal_place at; /* for the journal call that comes next */
    struct file_state state; /* on the host */
};
/* Directly before a place that has been admitted is changed. */
must_check int change_begin(struct broker *broker, const struct place *place, enum change_kind kind,
                            struct alteration *change);
/* After the change has been tried. `now` is where the file is, or NULL if it has been removed. */
void change_end(struct broker *broker, const struct alteration *change, const struct place *now);
/* The same for a file whose new state is known. `writer_fd` is one that the cell gets, or -1. */
void change_made(struct broker *broker, const struct place *place, const struct file_state *state,
                 int writer_fd);
/* These two do all of it, with the flags of unlinkat and renameat2. */
must_check int change_unlink(struct broker *broker, const struct place *place, int flags);
must_check int change_rename(struct broker *broker, const struct place *from,
                             const struct place *to, unsigned flags);

/* create.c */
/* Makes the caller's umask this process's own, until the next such call. */
must_check int create_take_umask(struct call *call);
typedef int maker(const struct place *place, const void *context);
/* Makes a name with the caller's umask. The maker returns -1, 0 or a new descriptor; that goes to
 * *fd if the pointer is given. `writes` says that it is for the cell to write to. */
must_check int create_name(struct call *call, const struct place *place, maker *make,
                           const void *context, int *fd, bool writes);
must_check int create_folder(struct call *call, struct target target, mode_t mode);
must_check int create_node(struct call *call, struct target target, mode_t mode);
must_check int create_symlink(struct call *call, const char *text, struct target target);
must_check int create_link(struct call *call, struct target from, struct target to);
must_check int create_socket(struct call *call, int socket_fd, const char *path);

/* open.c */
must_check int open_file(struct call *call, struct target target, int flags, mode_t mode);
/* Removes call->made again. */
must_check int open_take_back(struct call *call);
must_check int open_and_truncate(struct call *call, struct target target, off_t length);

/* attributes.c */
struct attribute_change {
    enum { SET_MODE, SET_OWNER, SET_TIMES, SET_XATTR, REMOVE_XATTR } what;
    mode_t mode;
    uid_t owner;
    gid_t group;
    const struct timespec *times; /* NULL for now */
    const char *name;
    const void *value;
    size_t size;
    int flags;
};
must_check int attributes_change(struct call *call, struct target target,
                                 const struct attribute_change *change);
must_check int attributes_check_access(struct call *call, struct target target, int mode);

/* remove.c */
must_check int remove_name(struct call *call, struct target target, bool folder);
must_check int remove_consent(struct call *call, const struct place *place);

/* rename.c */
must_check int rename_name(struct call *call, struct target from, struct target to, unsigned flags);

/* carry.c */
/* Before a folder moves: lists what must be carried, or refuses. */
must_check int carry_plan_move(struct call *call, const struct place *from, const struct place *to,
                               struct strv *hidden);
/* Before a name is made: the same, if that turns its folder into a git folder. */
must_check int carry_plan_new_name(struct call *call, const struct place *place);
must_check int carry_take(struct call *call);
/* Ends every call. */
void carry_put_back(struct call *call);

/* content.c: names whose content is copied. Descriptors of content are opened with O_PATH. */
must_check int content_open(const struct place *place);
/* Returns the held copy, for the cell to change. */
must_check int content_hold(struct call *call, const struct place *place);
/* Gives a name of any class a copy of this file or symlink. */
must_check int content_put(struct call *call, const struct place *place, int fd);
/* The same in two steps, between which the file may lose its name. The first gives -1 and errno. */
must_check int content_reopen(int fd);
must_check int content_put_opened(struct call *call, const struct place *place, int fd);
must_check int content_put_symlink(struct call *call, const struct place *place, const char *text);
must_check int content_remove(struct call *call, const struct place *place);
/* Sends the gated files that the cell has finished writing through the gate. */
void content_settle(struct call *call);

/* calls.c */
enum { CALLS_MAX_NUMBER = 512 };
bool calls_knows(int number);
must_check int calls_perform(struct call *call);
