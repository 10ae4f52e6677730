/* Finds the nearest right spelling of a mistyped word. */
#pragma once

#include <stddef.h>

/* Start with { .typed = word }, offer each candidate, then read `best`: NULL if none is near. */
struct suggestion {
    const char *typed;
    const char *best; /* borrowed from the caller */
    size_t distance;
};

void suggest_offer(struct suggestion *suggestion, const char *candidate);

/* The same for a list that ends with NULL. */
const char *suggest_nearest(const char *typed, const char *const *candidates);
