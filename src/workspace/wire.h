/* What the broker and the supervisor say to each other. The broker asks and waits; each request
 * but WIRE_DENIED gets one WIRE_REPLY: a u32 errno, then on success what is listed after "->". */
#pragma once

/* Attached to the plan. All but the channel are folders on the host's own mounts. */
#define WIRE_CHANNEL "broker"
#define WIRE_WORKSPACE "broker-workspace"
#define WIRE_GIT "broker-git"
#define WIRE_JOURNAL "broker-journal"
#define WIRE_HELD "broker-held"

/* In the journal's folder. */
#define WIRE_RESCUED_FOLDER "rescued"

enum { WIRE_MAX_SURVEY = 64 << 20 };

enum wire_flag {
    WIRE_QUIET = 1,
    WIRE_TRANSIENT = 2, /* held for this run only */
    WIRE_GATED = 4,     /* without an objection, it is only waiting for the gate */
};

enum wire_type {
    WIRE_REPLY = 1,
    /* Unasked, before all else: strings workspace, and git folder or "". */
    WIRE_ROOTS,
    /* -> two descriptors: the policy, and the file to lock. */
    WIRE_HELLO,
    /* -> a descriptor with the output of names_pack. */
    WIRE_SURVEY,
    /* strings path, rule, detail and hint. */
    WIRE_DENIED,
    /* string path: a hidden dotenv file is about to move there. */
    WIRE_REMEMBER,
    /* u64 question, strings subject and detail. Gives EAGAIN for as long as nobody has answered. */
    WIRE_MAY_DELETE,
    /* strings path and name: somebody else's version of that file has been saved as this. */
    WIRE_RESCUED,

    /* These begin with a held name: strings path, rule and the gate's objection, u8 flags, u32
     * depth, and a u64 that is the inode mounted over the name, or 0. */
    WIRE_HOLD,        /* -> the content, with O_PATH: a copy of the host's file, or empty, if new */
    WIRE_PUT,         /* with a descriptor: a copy of that file becomes the content */
    WIRE_PUT_SYMLINK, /* string text */
    WIRE_DELETE,      /* if the host has a file of its own there, the broker unlinks it next */
    WIRE_DROP,        /* the cell sees the host's version again */
    WIRE_TYPES
};
