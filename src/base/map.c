/* A hash table from byte strings to pointers. */
#include "base/map.h"

#include "base/alloc.h"
#include "base/random.h"

static uint64_t seed[2];

__attribute__((constructor)) static void choose_seed(void)
{
    random_bytes(seed, sizeof seed);
}

static uint64_t fold(uint64_t a, uint64_t b)
{
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static uint64_t hash_of(const uint8_t *key, size_t length)
{
    uint64_t hash = seed[0] ^ length;
    for (size_t at = 0; at < length; at += 8) {
        uint64_t word = 0;
        memcpy(&word, key + at, length - at < 8 ? length - at : 8);
        hash = fold(hash ^ word, seed[1] | 1);
    }
    return fold(hash, 0x9e3779b97f4a7c15);
}

static struct map_entry **link_to(const struct map *map, const void *key, size_t length,
                                  uint64_t hash)
{
    struct map_entry **link = &map->buckets[hash & (map->bucket_count - 1)];
    while (*link && !((*link)->hash == hash && (*link)->length == length &&
                      memcmp((*link)->key, key, length) == 0))
        link = &(*link)->next;
    return link;
}

static void grow(struct map *map)
{
    size_t count = map->bucket_count ? map->bucket_count * 2 : 16;
    struct map_entry **buckets = xcalloc(count, sizeof(struct map_entry *));
    for (size_t i = 0; i < map->bucket_count; i++) {
        while (map->buckets[i]) {
            struct map_entry *entry = map->buckets[i];
            map->buckets[i] = entry->next;
            entry->next = buckets[entry->hash & (count - 1)];
            buckets[entry->hash & (count - 1)] = entry;
        }
    }
    free(map->buckets);
    map->buckets = buckets;
    map->bucket_count = count;
}

struct map_entry *map_find(const struct map *map, const void *key, size_t length)
{
    return map->count ? *link_to(map, key, length, hash_of(key, length)) : NULL;
}

struct map_entry *map_insert(struct map *map, const void *key, size_t length)
{
    if (map->count >= map->bucket_count)
        grow(map);
    uint64_t hash = hash_of(key, length);
    struct map_entry **link = link_to(map, key, length, hash);
    if (!*link) {
        *link = xcalloc(1, sizeof **link + length + 1);
        (*link)->hash = hash;
        (*link)->length = length;
        memcpy((*link)->key, key, length);
        map->count++;
    }
    return *link;
}

void *map_erase(struct map *map, const void *key, size_t length)
{
    struct map_entry **link = map->count ? link_to(map, key, length, hash_of(key, length)) : NULL;
    if (!link || !*link)
        return NULL;
    cleanup_free struct map_entry *entry = *link;
    *link = entry->next;
    map->count--;
    return entry->value;
}

struct map_entry *map_next(const struct map *map, const struct map_entry *entry)
{
    if (entry && entry->next)
        return entry->next;
    size_t first = entry ? (entry->hash & (map->bucket_count - 1)) + 1 : 0;
    for (size_t i = first; i < map->bucket_count; i++)
        if (map->buckets[i])
            return map->buckets[i];
    return NULL;
}

void map_free_with(struct map *map, void (*release)(void *))
{
    for (size_t i = 0; i < map->bucket_count; i++) {
        while (map->buckets[i]) {
            cleanup_free struct map_entry *entry = map->buckets[i];
            map->buckets[i] = entry->next;
            if (release)
                release(entry->value);
        }
    }
    free_pointer(&map->buckets);
    *map = (struct map){ 0 };
}

void map_free(struct map *map)
{
    map_free_with(map, NULL);
}
