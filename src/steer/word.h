/* A word of a command line. At exec all are known; in shell text some are not. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum word_kind {
    WORD_KNOWN,
    WORD_PATTERN, /* the text is a pattern, and becomes any number of file names */
    WORD_ONE,     /* one word that starts with the text */
    WORD_MANY,    /* any number of any words */
};

struct word {
    enum word_kind kind;
    const char *text;
};

/* A borrowed run of words. */
struct words {
    const struct word *at;
    size_t count;
};

static inline struct words words_after(struct words words, size_t skipped)
{
    return skipped < words.count ? (struct words){ words.at + skipped, words.count - skipped }
                                 : (struct words){ 0 };
}

/* The word's text, or NULL if there is no such word or it is not known. */
static inline const char *words_text(struct words words, size_t index)
{
    return index < words.count && words.at[index].kind == WORD_KNOWN ? words.at[index].text : NULL;
}

/* Whether a list of names, separated by spaces or commas, holds this one. `list` may be NULL. */
bool names_have(const char *list, const char *name);
/* The part of the list between spaces that holds the name, or NULL. */
const char *names_group(const char *list, const char *name);
/* Copies the next name of a group and moves past it. False at the group's end. */
bool names_next(const char **group, char *name, size_t size);
