/* Follows the values of git's refs, which others may be moving at the same time.
 *
 * A ref's value is in its own file or else in packed-refs, and moves between the two. So files
 * alone do not tell what a run did to it; this is worked out while git holds the ref's lock. */
#pragma once

#include "base/map.h"
#include "workspace/journal_entry.h"

enum { REFS_VALUE_MAX = 1024, REFS_PACKED_MAX = 256 << 20 };

/* The latest packed-refs that was read. Zeroed, it is empty. */
struct refs_cache {
    struct file_state state;
    struct map values;
};

void refs_cache_free(struct refs_cache *cache);

/* Where "refs", "refs/..." or "packed-refs" starts in a path within a git folder, else NULL. */
const char *refs_name_in(enum journal_root root, const char *path);
/* An object id, or "ref: refs/...". */
bool refs_is_value(const char *text);

/* Each reads through a path below a git folder that holds no symlink. A missing file is "", or
 * empty. They fail on a file that git would not have written. */
must_check bool refs_read_loose(int git_fd, const char *name, char value[REFS_VALUE_MAX]);
/* Fills a map from name to value; free it with map_free_with and free. */
must_check bool refs_read_packed(int git_fd, const char *name, struct map *values);
must_check bool refs_parse_packed(struct cursor text, struct map *values);
must_check bool refs_read(struct refs_cache *cache, int git_fd, const char *name,
                          char value[REFS_VALUE_MAX]);

/* Appends what renaming `from` over `to`, or removing `to` if that is NULL, will do to the values
 * of refs. Returns false unless this is how git itself changes them. */
must_check bool refs_predict(struct refs_cache *cache, const struct journal_place *from,
                             const struct journal_place *to, struct buf *moves);
