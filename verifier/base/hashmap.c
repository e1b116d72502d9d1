#include "verifier/base/hashmap.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The slot that holds the key, or else the free one where it belongs. */
static size_t slot_of(const struct hashmap *map, const void *key)
{
    uint64_t hash;

    memcpy(&hash, key, sizeof hash);
    hash ^= map->salt;
    for (int round = 0; round < 2; round++) {
        hash *= UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    size_t slot = (size_t)hash & (map->cap - 1);
    while (map->used[slot] && memcmp(map->items + slot * map->item_size, key, map->key_size) != 0)
        slot = (slot + 1) & (map->cap - 1);
    return slot;
}

bool hashmap_reserve(struct hashmap *map, size_t more)
{
    struct hashmap grown = {.key_size = map->key_size, .item_size = map->item_size, .cap = 16};

    if (map->count + more <= map->cap / 4 * 3)
        return true;
    while (map->count + more > grown.cap / 4 * 3)
        grown.cap *= 2;
    /* The keys come from a stranger's file, who could crowd them together but for the salt. */
    if (getentropy(&grown.salt, sizeof grown.salt) != 0)
        return false;
    grown.items = calloc(grown.cap, grown.item_size);
    grown.used = calloc(grown.cap, sizeof *grown.used);
    if (grown.items == NULL || grown.used == NULL) {
        hashmap_free(&grown);
        return false;
    }
    for (size_t slot = 0; slot < map->cap; slot++) {
        if (map->used[slot])
            hashmap_put(&grown, map->items + slot * map->item_size);
    }
    hashmap_free(map);
    *map = grown;
    return true;
}

void hashmap_put(struct hashmap *map, const void *item)
{
    size_t slot = slot_of(map, item);

    map->count += !map->used[slot];
    map->used[slot] = true;
    memcpy(map->items + slot * map->item_size, item, map->item_size);
}

const void *hashmap_find(const struct hashmap *map, const void *key)
{
    if (map->count == 0)
        return NULL;
    size_t slot = slot_of(map, key);
    return map->used[slot] ? map->items + slot * map->item_size : NULL;
}

void hashmap_free(struct hashmap *map)
{
    free(map->items);
    free(map->used);
    *map = (struct hashmap){.key_size = map->key_size, .item_size = map->item_size};
}
