/* Small versioned JSON files in a record's folder. */
#pragma once

#include "base/jsonc.h"

#include <stdint.h>

/* Any bytes as a JSON string, escaped for display as text_escape does. NULL gives JSON's null. */
json_t *store_text(const char *text);
/* A path as a JSON string from which store_get_path returns the same bytes. */
json_t *store_path(const char *path);
/* Both give "" for a missing key. The first borrows. */
const char *store_get_text(const json_t *object, const char *key);
must_check char *store_get_path(const json_t *object, const char *key);
int64_t store_get_number(const json_t *object, const char *key);

/* Adds "version", and replaces the file in one step. */
must_check int store_write(int dir_fd, const char *name, json_t *object, struct error *err);
/* Refuses a newer version. err->code is ENOENT if there is no such file. */
must_check json_t *store_read(int dir_fd, const char *name, struct error *err);

int64_t store_now_us(void);

/* RFC 3339, in UTC, with milliseconds. */
struct time_text {
    char text[40];
};
struct time_text store_time_text(int64_t time_us);
