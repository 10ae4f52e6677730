/* Narrows many path patterns down to the few that may match a path, in time that does not grow
 * with their number. It never misses a match, in any letter case; glob_match_path has the last
 * word. Zeroed, a sieve is empty. */
#pragma once

#include "base/map.h"

struct sieve {
    struct sieve_node *root;
    struct map edges;
};

/* Returns true to end the search. */
typedef bool sieve_visitor(void *context, const void *value);

void sieve_add(struct sieve *sieve, const char *pattern, const void *value);
void sieve_free(struct sieve *sieve);

/* Visits the values of patterns that may match the path or a parent, some perhaps twice. Returns
 * whether a visit ended the search. */
bool sieve_visit(const struct sieve *sieve, const char *path, sieve_visitor *visit, void *context);
/* Whether a pattern may match something below the folder without matching it or a parent. Without
 * `by_stars`, the folder's last name must not be one that a `**` stands for. */
bool sieve_reaches_below(const struct sieve *sieve, const char *folder, bool by_stars);
