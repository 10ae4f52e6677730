/* Everything that a cell is made of. The supervisor writes the plan; the cell's first process
 * carries it out. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/strv.h"

enum { CELL_PLAN_MAX_BYTES = 64 << 20, CELL_PLAN_MAX_MOUNTS = 20000 };

enum cell_mount_kind {
    CELL_BIND,    /* a host file or folder, with the mounts below it */
    CELL_TMPFS,   /* a fresh folder in memory */
    CELL_OVERLAY, /* the host's folder at the same path; changes go to SOURCE/upper */
    CELL_IMAGE,   /* what the image has at the same path, which is directly below / */
    CELL_FILE,    /* a read-only file with the given content */
    CELL_BLANK,   /* covers what is there: an empty folder or file, read-only */
    CELL_LOCKED,  /* the same, and opening it gives EACCES */
    CELL_SYMLINK, /* left out if something is there already */
    CELL_FOLDER,  /* an empty folder, likewise */
    CELL_MOUNT_KINDS
};

enum cell_mount_flag {
    CELL_WRITABLE = 1, /* the command itself may write here; all else is read-only */
    CELL_OPTIONAL = 2, /* left out if the source, or the thing to cover, is missing */
    CELL_SOCKET = 4,   /* a host socket to which the cell may connect */
    CELL_OWN = 8,      /* a host folder that exists for the cell, so targets may be made in it */
    CELL_DEVICE = 16,  /* a host device that the cell may open */
};

struct cell_mount {
    enum cell_mount_kind kind;
    unsigned flags;
    char *target; /* absolute and clean; no part of it may be a symlink in the cell */
    char *source; /* a host path without symlinks, or a symlink's text */
    struct buf content;
    const char *reason; /* static, for `riegel explain`; may be NULL */
};

struct cell_plan {
    /* Carried out parents first, and in the order given where targets are equal. A missing target
     * is made in the cell's own folders only, never in one of the host's. Files, symlinks and
     * covers below /etc form a layer over the host's, and may have new names; so does all
     * below a folder of an image. */
    struct cell_mount *mounts;
    size_t mount_count;
    struct strv argv, env;
    struct strv relay;  /* if not empty, runs in the command's place, with argv after these words */
    struct strv engine; /* if not empty, the first process starts it: see init/engine.h */
    char *cwd;
    struct strv unwritable; /* files and folders that the start-up probe tries to write */
    bool trap_files, trap_exec, trap_listen;
    unsigned terminal_fds; /* bit N: descriptor N becomes the cell's own terminal */
    bool start_in_background;
    uint64_t ignored_signals; /* bit N - 1: the command inherits signal N ignored */
    struct map attachments;   /* name -> int *, see trap/service.h */
};

void cell_plan_free(struct cell_plan *plan);

/* All copy their arguments. A returned mount stays where it is until the next is added. */
struct cell_mount *cell_plan_add(struct cell_plan *plan, enum cell_mount_kind kind,
                                 const char *target, const char *source, unsigned flags);
void cell_plan_file(struct cell_plan *plan, const char *target, const void *content, size_t length,
                    unsigned flags);
void cell_plan_remove(struct cell_plan *plan, size_t index);
/* A NULL value removes the variable. */
void cell_plan_setenv(struct cell_plan *plan, const char *name, const char *value);
const char *cell_plan_getenv(const struct cell_plan *plan, const char *name);
/* Takes fd, for a service in the first process. At most 30. */
void cell_plan_attach(struct cell_plan *plan, const char *name, int fd);
/* Takes fd, which the command inherits under this number. Numbers follow 2 without a gap. */
void cell_plan_pass(struct cell_plan *plan, int number, int fd);
/* Takes that descriptor out of the plan, or returns -1. */
int cell_plan_take_passed(struct cell_plan *plan, int number);

/* The mount that will hold this path in the cell, or NULL. */
const struct cell_mount *cell_plan_covering(const struct cell_plan *plan, const char *path);

/* Sending closes the attached descriptors. */
must_check int cell_plan_send(struct cell_plan *plan, int channel_fd, struct error *err);
must_check int cell_plan_receive(struct cell_plan *plan, int channel_fd, struct error *err);
