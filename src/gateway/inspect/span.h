/* Walks JSON where it lies, as spans of the original bytes. No I/O.
 *
 * A conversation with a model can be tens of megabytes, and must arrive byte for byte but for what
 * is cut out. A parser that builds a tree would cost many times that in memory, respell numbers,
 * and reject the lone surrogates and long integers that real clients send. */
#pragma once

#include "base/buf.h"

enum { SPAN_MAX_DEPTH = 512, SPAN_WORD_SIZE = 128 };

/* Checks that the text is one JSON value, and gives that value without the space around it.
 * Everything below takes only such a span, or one that came out of it. */
must_check bool span_parse(struct cursor text, struct cursor *value);

/* The first byte of a value tells its type: '{', '[', '"', or another. */
uint8_t span_type(struct cursor value);

struct span_item {
    struct cursor key; /* empty in an array */
    struct cursor value;
    struct cursor whole; /* from the key to the end of the value */
};

/* Gives the next member or element, and moves past it. Start with `rest` as the container. */
bool span_next(struct cursor *rest, struct span_item *item);

/* The start of a string, in lower case and without escapes, "_" and "-", so that all spellings
 * which some server reads as one word are one word. Empty for any other value. */
struct span_word {
    char text[SPAN_WORD_SIZE];
};
struct span_word span_word(struct cursor value);
