/* Reads git's configuration format. Follows no include and runs nothing. */
#pragma once

#include "base/buf.h"

enum { GIT_CONFIG_MAX_SECTION = 1024, GIT_CONFIG_MAX_SETTINGS = 50000 };

struct git_setting {
    char *key;   /* "section.name" or "section.subsection.name"; only the subsection keeps case */
    char *value; /* NULL for a name without "=", which means true */
};

struct git_config {
    struct git_setting *items; /* in the order of the file */
    size_t count;
};

#define cleanup_git_config cleanup(git_config_free)
void git_config_free(struct git_config *config);

/* Appends the text's settings. Fails on whatever git would reject, a NUL, or a limit; what precedes
 * the fault is still appended. */
must_check bool git_config_parse(struct cursor text, struct git_config *config);

/* The last value of the key, or NULL. */
const char *git_config_get(const struct git_config *config, const char *key);
/* A pattern is a key, in which "*" may stand for the subsection, or for all after the section. */
bool git_key_matches(const char *pattern, const char *key);
