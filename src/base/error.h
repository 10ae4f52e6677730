/* Errors that say what failed, why, and what to do. */
#pragma once

#include "base/cleanup.h"

struct error {
    int code; /* an errno value, or 0 */
    char message[1024];
    char hint[1024]; /* may hold several lines */
};

/* Use these three through the macros below. Text that does not fit is cut. */
void error_format(struct error *err, int code, const char *format, ...) printf_like(3, 4);
void error_format_hint(struct error *err, const char *format, ...) printf_like(2, 3);
void error_format_context(struct error *err, const char *format, ...) printf_like(2, 3);

static inline int error_result(void)
{
    return -1;
}

/* Each evaluates to -1, in a way that the compiler and the analyser can see. */

/* error_set(err, code, format, ...) starts an error; a code other than 0 appends its text. */
#define error_set(...) (error_format(__VA_ARGS__), error_result())
/* error_hint(err, format, ...) names the remedy. */
#define error_hint(...) (error_format_hint(__VA_ARGS__), error_result())
/* error_wrap(err, format, ...) puts a caller's context in front. */
#define error_wrap(...) (error_format_context(__VA_ARGS__), error_result())

/* Writes the message and the hint to stderr, escaped. */
void error_print(const struct error *err);
