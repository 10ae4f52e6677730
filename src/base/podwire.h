/* What riegel says to its two Pods, each over the streams of one `kubectl exec`.
 *
 * A frame is u8 type, u32 length, body. The supervisor speaks first, until the cluster has passed
 * its proof. Then the bridge takes over the line to the gateway's Pod, and the courier, within the
 * local cell, the line to the agent's. */
#pragma once

#include "base/inside.h"

#define POD_IMAGE_DIR "/riegel"           /* the programs, in riegel's own image */
#define POD_PROGRAM_DIR INSIDE_DIR "/bin" /* their copies, in the agent's container */
#define POD_PROGRAM "riegel-pod"

enum {
    POD_PROTOCOL = 1,
    POD_MAX_BODY = 64 << 10,
    POD_PORT = 7000, /* of the gateway's Pod, and of the decoy */
    POD_TOKEN_SIZE = 32,
    POD_START_SECONDS = 600,   /* for the Pods to run, and again for the files to go in */
    POD_SILENCE_SECONDS = 300, /* for any answer that is due */
};

enum pod_frame {
    POD_HELLO = 1, /* from a Pod, first: u32 protocol, string version */
    POD_FAILED,    /* from a Pod: a packed error */
    POD_PROBE,     /* string address: connect to POD_PORT there */
    POD_PROBED,    /* u8 whether that worked */
    POD_JOIN,      /* the token, and a string: the gateway's address. Both Pods get it */
    POD_JOINED,    /* the agent's Pod and the gateway's are connected */
    POD_GO,        /* to the agent's Pod: a string for each of parcel_root */

    POD_DATA, /* of a file, or of the guest's channel */
    POD_END,  /* of either */

    /* Of the bridge. */
    POD_MESSAGE, /* u8 lane, u8 type, u8 whether the data before it is its file, body */
    POD_CLOSED,  /* u8 lane */

    /* Of a parcel. A name is a string, and lies in the folder that was entered last. */
    POD_ENTER,  /* name, u16 mode or PARCEL_SAME_MODE */
    POD_LEAVE,  /* a folder, or the root */
    POD_FILE,   /* name, u16 mode, u64 seconds, u32 nanoseconds; then data, and an end */
    POD_LINK,   /* name, string target */
    POD_REMOVE, /* name: a file, or a folder that is empty by now */
    POD_NOTE,   /* string: what the sender has left out, and why */
};
