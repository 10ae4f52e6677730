/* The run's credentials: the cell gets placeholders, and the gateway gets the real values.
 * Unless it says otherwise, call a function from the `prepare` of a part after credentials_part.
 * All copy their arguments. */
#pragma once

#include "run/run.h"

/* The placeholder of a credential of the policy, which is also in the cell's environment under
 * that name; NULL if there is no such credential or its source is empty. */
const char *run_credential_placeholder(struct run *run, const char *name);

/* Makes a placeholder with the shape and length of a real value. For one value it is the same in
 * every run, and it reveals only a vendor's prefix such as "sk-ant-oat01-". */
returns_memory char *run_credential_disguise(struct run *run, const char *value);

/* Where a credential may go: a host pattern of the policy, on any port, and a path pattern or NULL
 * for every path. */
struct credential_place {
    const char *host;
    const char *path;
};

struct run_credential;

struct credential_provider {
    const char *name; /* for records and refusals, such as "the Claude login" */
    const char
        *placeholder;   /* what the cell will send; it never changes and may be of any length */
    const char *header; /* NULL for Authorization; any scheme, such as Bearer, is kept */
    const struct credential_place *places;
    size_t place_count;
    /* Called when a request first needs the value, when one needs it after its expiry, and, with
     * `rejected` set to the value in use, after a 401. Answer exactly once, at once or later, with
     * run_credential_supply or run_credential_fail; requests wait, and no second call comes
     * before that. Answer nothing from your `finish` on. */
    void (*read)(void *context, struct run_credential *credential, const char *rejected);
    void *context;
};

void run_credential_add(struct run *run, const struct credential_provider *provider);
/* `expires` is in seconds since 1970, or 0 for never. The value becomes a known secret. If it
 * differs from a rejected one, the request is sent again. */
void run_credential_supply(struct run_credential *credential, const char *value, int64_t expires);
/* Waiting requests get a 502 with this message and hint, so neither may hold a secret. */
void run_credential_fail(struct run_credential *credential, const struct error *err);

/* At any time: makes a value, such as a refresh token, a known secret. The tripwire looks for it,
 * and it is taken out of the cell's environment and out of replies from credentials' hosts. A
 * gateway on another machine is not told. */
void run_secret_add(struct run *run, const char *name, const char *value);

/* Marks a host pattern as a model API, so that `model.*` and `limits.model_requests` hold there.
 * The vendors' own hosts (presets/names/model-hosts.txt) always count, whatever rule allows them.
 */
void run_model_host_add(struct run *run, const char *host);

/* Closes a place to the cell, whatever the rules allow: a login's token endpoint. */
void run_place_close(struct run *run, const struct credential_place *place);

struct post_reply {
    int status;          /* 0 if no reply came */
    struct cursor body;  /* at most 1 MiB; borrowed for the call */
    const char *failure; /* why, for status 0 */
};

typedef void post_callback(void *context, const struct post_reply *reply);

/* At any time from `ready` on: the gateway makes one POST to an https:// URL for the host side,
 * with the policy's CAs, pins and proxy but without asking its rules. Calls back exactly once,
 * within 30 seconds, unless the run ends first. */
void run_post(struct run *run, const char *url, const char *content_type, const struct buf *body,
              post_callback *callback, void *context);

/* For run/network.c, at any time from `begin` on, once: the supervisor's end of the channel to the
 * gateway's inspection. Takes fd. */
must_check int run_credentials_connect(struct run *run, int fd, struct error *err);

/* At any time: returns the text with every credential blanked, for whatever is recorded. */
returns_memory char *run_secrets_blank(struct run *run, const char *text);
