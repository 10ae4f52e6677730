/* Finds the user's AWS keys where the AWS tools look for them. */
#pragma once

#include "base/buf.h"
#include "base/places.h"
#include "base/strv.h"

struct aws_login {
    /* Either the keys, or a command that prints them. */
    char *key_id, *secret_key;
    char *token;     /* NULL unless the keys are temporary */
    int64_t expires; /* in seconds since 1970, or 0 */
    struct strv command;

    char *region;      /* or NULL */
    struct strv files; /* those that were read */
    bool from_environment;
};

#define cleanup_aws cleanup(aws_free)
void aws_free(struct aws_login *login);

/* Looks at the variables, then at the profile. Runs nothing. err->code is ENOENT if there are no
 * keys. Zero *login first. */
must_check int aws_find(const struct places *places, struct aws_login *login, struct error *err);

/* Reads what a `credential_process` prints. No I/O. */
must_check int aws_read_process(struct cursor output, struct aws_login *login, struct error *err);

/* A setting of the section with this name in an AWS configuration file, or NULL. No I/O. */
must_check char *aws_setting(const char *text, const char *section, const char *key);
