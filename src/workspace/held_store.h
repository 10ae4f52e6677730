/* How the held store keeps an entry, and puts the host's side of it in order.
 *
 * The store is a folder with one folder for each name, called after the digest of its path. In it
 * are `entry`, `content` unless the change is a deletion, and `original` for as long as the host's
 * own file is out of its place. Functions return -1 with errno set unless they take an error. */
#pragma once

#include "base/strv.h"
#include "workspace/held.h"

#include <limits.h>
#include <time.h>

#define HELD_FOLDER "held"
#define HELD_CONTENT "content"
#define HELD_ORIGINAL "original"
/* Locked, shared, by each run that has put something on the host. */
#define HELD_USERS "users"
/* Exists while the host may need repair. Its time is when the first such run began. */
#define HELD_DIRTY "dirty"

struct held {
    const struct places *places;
    char *path;
    int fd; /* -1 if there is no store */
    int users_fd;
    bool in_use;
};

enum held_flag {
    HELD_IS_QUIET = 1,
    HELD_IS_TRANSIENT = 2, /* dropped when the run ends */
    HELD_IS_DELETED = 4,
    HELD_HAS_PLACEHOLDER = 8, /* an empty file on the host is ours */
    HELD_IS_JOURNALED = 16,   /* the run's journal also has the original */
};

struct stored {
    int fd; /* the entry's folder */
    struct digest key;
    char path[PATH_MAX];
    char why[512];
    char run[32];
    uint32_t flags, depth;
    struct digest base; /* of the host's file when the name was first held; "" if it had none */
};

#define STORED(name) cleanup(stored_close) struct stored name = { .fd = -1 }
void stored_close(struct stored *stored);

/* Keeps other processes out of the store until the end of the scope. */
#define HELD_LOCK(held) cleanup(held_unlock) __attribute__((unused)) int locked_fd = held_lock(held)
int held_lock(const struct held *held);
void held_unlock(const int *fd);

/* Returns 1, or 0 if the name is not held: then the entry is blank, for stored_begin. */
must_check int stored_find(const struct held *held, const char *path, struct stored *stored,
                           struct error *err);
must_check int stored_begin(const struct held *held, struct stored *stored);
must_check int stored_save(const struct stored *stored);
must_check int stored_erase(const struct held *held, const struct stored *stored);
/* The paths of all entries, sorted. */
must_check int stored_list(const struct held *held, struct strv *paths, struct error *err);

/* Opens the host's own version with O_PATH, in its place or in the store. */
must_check int stored_open_original(const struct stored *stored);
/* Covers the kind, the bytes and whether it is executable. "" for a descriptor of -1. */
struct digest held_fingerprint(int fd);
/* Makes a copy of a file or symlink, with its mode and times, under a name that must be free. */
must_check int held_copy(int from_fd, int dir_fd, const char *name);

/* Whether the folder that the name sets up, such as that which holds .vscode, still exists. */
bool stored_has_project(const struct stored *stored);
/* Each does nothing unless there is something to do, and saves the entry. */
must_check int stored_remove_placeholder(struct stored *stored, const struct timespec *prune_since);
must_check int stored_restore_original(struct stored *stored);

/* Puts the host in order, unless a run is using the store. Sets held->in_use. */
must_check int held_repair(struct held *held, struct error *err);
