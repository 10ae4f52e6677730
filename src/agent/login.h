/* The user's login to an agent, as it lies on the host: reading it, and renewing it there. */
#pragma once

#include "base/places.h"
#include "base/strv.h"

#include <jansson.h>

struct policy;

struct login_tokens {
    const char *access, *refresh; /* borrowed from the file's content; NULL if missing */
    int64_t expires;              /* seconds since 1970, or 0 if unknown */
};

/* How one vendor stores and renews its tokens. */
struct login_format {
    const char *token_host, *token_path;
    /* The agent's own lock, beside the login: a file for flock, or a folder to make. */
    const char *lock_file, *lock_folder;
    struct login_tokens (*tokens)(json_t *content);
    json_t *(*request)(json_t *content);
    /* Puts a reply that holds an access token into the content. */
    void (*update)(json_t *content, json_t *reply, int64_t now);
};

extern const struct login_format login_format_claude, login_format_codex;

struct agent_login {
    char *name;   /* of the credential in the policy */
    char *origin; /* the file; without a format, words for where the token is from */
    const char *agent;
    const struct login_format *format; /* NULL for a token that is never renewed */
    char *token;                       /* that token, or NULL if the user is not logged in */
    bool exists;                       /* at launch */
    char *placeholder;
    struct strv hosts, paths; /* in pairs: where it may go */
};

returns_memory struct agent_login *agent_login_new(const char *agent, const char *name,
                                                   const char *origin,
                                                   const struct login_format *format);
void agent_login_free(struct agent_login *login);
/* Drops the places that the merged policy does not name. False if it lacks the login altogether. */
bool agent_login_confine(struct agent_login *login, const struct policy *policy);

/* The file's content now. Fails, with the remedy, if it holds no access token. */
must_check json_t *login_read(const struct agent_login *login, const struct places *places,
                              struct error *err);
/* Always -1: sets the hint that tells the user to log in. */
int login_hint(const struct agent_login *login, struct error *err);

/* The right to renew a login. It keeps out other runs, and the agent itself on the host. */
struct login_lock {
    int dir_fd, lock_fd;
    int new_fd; /* the next version of the file, made before a refresh token is spent */
    char *file_name, *new_name;
    char *folder; /* the agent's lock folder, while it is ours */
};

#define LOGIN_LOCK_INIT ((struct login_lock){ .dir_fd = -1, .lock_fd = -1, .new_fd = -1 })

/* Returns 1, 0 if someone else holds it, or -1. Never waits. */
must_check int login_lock_take(struct login_lock *lock, const struct agent_login *login,
                               const struct places *places, struct error *err);
/* Call every second or so: the agent takes a lock that has not been touched for abandoned. */
void login_lock_touch(const struct login_lock *lock);
/* Replaces the file in one step, and durably. */
must_check int login_lock_write(struct login_lock *lock, json_t *content, struct error *err);
void login_lock_release(struct login_lock *lock);

/* The claims of a JSON web token, unverified, or NULL; and an unsigned token with such claims. */
must_check json_t *login_jwt_claims(const char *token);
returns_memory char *login_jwt_make(json_t *claims, const char *signature);
