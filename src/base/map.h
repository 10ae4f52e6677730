/* A hash table from byte strings to pointers. Zeroed, it is empty. Keys are copied, and hashed
 * under a random seed so that a cell cannot choose names that collide. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct map_entry {
    struct map_entry *next;
    void *value;
    uint64_t hash;
    size_t length;
    char key[]; /* followed by a NUL */
};

struct map {
    struct map_entry **buckets;
    size_t bucket_count, count;
};

/* Both leave the map empty. `release` is called for each value. */
void map_free(struct map *map);
void map_free_with(struct map *map, void (*release)(void *));

struct map_entry *map_find(const struct map *map, const void *key, size_t length);
/* Finds the entry, or adds one whose value is NULL. Entries never move. */
struct map_entry *map_insert(struct map *map, const void *key, size_t length);
/* Returns the value that the key had, or NULL. */
void *map_erase(struct map *map, const void *key, size_t length);
/* The entry after `entry`, or the first for NULL, in no useful order. */
struct map_entry *map_next(const struct map *map, const struct map_entry *entry);

#define MAP_FOREACH(entry, map) \
    for (struct map_entry *entry = map_next(map, NULL); entry; entry = map_next(map, entry))

/* The same for keys that are C strings. */
static inline bool map_has(const struct map *map, const char *key)
{
    return map_find(map, key, strlen(key)) != NULL;
}

static inline void *map_get(const struct map *map, const char *key)
{
    const struct map_entry *entry = map_find(map, key, strlen(key));
    return entry ? entry->value : NULL;
}

static inline void map_put(struct map *map, const char *key, void *value)
{
    map_insert(map, key, strlen(key))->value = value;
}

static inline void *map_remove(struct map *map, const char *key)
{
    return map_erase(map, key, strlen(key));
}
