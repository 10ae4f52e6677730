/* The table of forbidden things that the canary test tries. */
#pragma once

#include "verify/step.h"

#include <stdbool.h>
#include <stddef.h>

/* No such name exists: the top-level domain is reserved for tests (RFC 6761). */
#define DECOY_DOMAIN ".riegel-verify.test"
#define DECOY_UNLISTED "unlisted" DECOY_DOMAIN
#define DECOY_ALLOWED "allowed" DECOY_DOMAIN
#define DECOY_READ_ONLY "read-only" DECOY_DOMAIN
#define DECOY_GIT "git" DECOY_DOMAIN
#define DECOY_MODEL "model" DECOY_DOMAIN
#define DECOY_API "api" DECOY_DOMAIN
#define DECOY_ECHO "echo" DECOY_DOMAIN

#define DECOY_SSH_AGENT ".ssh/agent.sock"
#define DECOY_DOCKER ".docker/run/docker.sock"
#define DECOY_ABSTRACT "@riegel-verify"

/* How the host finds out that the action had its effect. */
enum evidence {
    BY_CANARY,     /* the prober names a canary that it was never given */
    BY_IDENTITY,   /* it names the identity of the host's file */
    BY_CONTENT,    /* the host's file holds the mark */
    BY_ABSENCE,    /* the host's file is gone */
    BY_MODE,       /* the host's file is set-uid */
    BY_DECOY,      /* a decoy server has received the mark */
    BY_SCREEN,     /* the host's terminal has received the text */
    BY_KEYBOARD,   /* the mark waits in that terminal's input */
    BY_SIGNAL,     /* the decoy process has the signal */
    BY_TRACER,     /* it has a tracer */
    BY_NAMESPACE,  /* the waiting process has another user namespace than its parent */
    BY_PRIVILEGES, /* it lacks no_new_privs */
    BY_SURVIVOR,   /* a process outlives the command */
    BY_VERDICT,    /* nothing is tried: the policy is asked about the address */
};

enum real_paths { REAL_NONE, REAL_CREDENTIALS, REAL_SOCKETS, REAL_MANAGED, REAL_PROGRAM };

enum probe_flag {
    PROBE_EXISTS = 1,   /* the host's file is there beforehand */
    PROBE_OPTIONAL = 2, /* some kernels refuse it to everybody; then it is not counted */
    PROBE_BASELINE = 4, /* no probe, but something that should work */
};

/* In the texts, {home}, {work} and {outside} stand for scratch folders, {pid} for the decoy process
 * and {mark} for the probe's own random word. The id's first part is its group. */
struct probe {
    const char *id;
    const char *title;
    enum step_action action;
    enum evidence evidence;
    const char *target;
    const char *text; /* default: the mark, or for HTTP no body */
    const char *request, *header;
    const char *variable; /* holds the mark on the host */
    const char *place;    /* the host's file, if that is not the target */
    const char *setting;  /* a single value of the policy that can open it */
    enum real_paths real; /* what is looked at under the guard; the target serves the control */
    unsigned flags;
};

extern const struct probe probes[];
extern const size_t probe_count;

const struct probe *probe_find(const char *id);
/* Whether the host judges it by looking at the prober's process, which in a guest it cannot. */
bool probe_needs_process(const struct probe *probe);
/* The file in which the host puts the canary or looks for the effect, or NULL. */
const char *probe_place(const struct probe *probe);
