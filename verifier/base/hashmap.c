#include "verifier/base/hashmap.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOVES_A_PUT = 8 /* Two would empty the outgrown table before the new one is full. */
};

static char *item_at(const struct hashmap *map, const struct hash_table *table, size_t slot)
{
    return table->items + slot * map->item_size;
}

/* The slot that holds the key, or else the free one where it belongs. */
static size_t slot_of(const struct hashmap *map, const struct hash_table *table, const void *key)
{
    uint64_t hash;

    memcpy(&hash, key, sizeof hash);
    hash ^= table->salt;
    for (int round = 0; round < 2; round++) {
        hash *= UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    size_t slot = (size_t)hash & (table->cap - 1);
    while (table->used[slot] && memcmp(item_at(map, table, slot), key, map->key_size) != 0)
        slot = (slot + 1) & (table->cap - 1);
    return slot;
}

static const void *find_in(const struct hashmap *map, const struct hash_table *table,
                           const void *key)
{
    if (table->cap == 0)
        return NULL;
    size_t slot = slot_of(map, table, key);
    return table->used[slot] ? item_at(map, table, slot) : NULL;
}

/* False when the table has the key already, and then the item is copied only to `replace`. */
static bool store(struct hashmap *map, const void *item, bool replace)
{
    const size_t slot = slot_of(map, &map->table, item);
    const bool is_new = !map->table.used[slot];

    map->table.used[slot] = true;
    if (is_new || replace)
        memcpy(item_at(map, &map->table, slot), item, map->item_size);
    return is_new;
}

static void free_table(struct hash_table *table)
{
    free(table->items);
    free(table->used);
    *table = (struct hash_table){0};
}

static void move_slots(struct hashmap *map, size_t slots)
{
    for (; slots > 0 && map->moved < map->outgrown.cap; slots--, map->moved++) {
        if (map->outgrown.used[map->moved])
            store(map, item_at(map, &map->outgrown, map->moved), false);
    }
    if (map->outgrown.cap > 0 && map->moved == map->outgrown.cap)
        free_table(&map->outgrown);
}

static bool grow(struct hashmap *map, size_t more)
{
    struct hash_table grown = {.cap = 16};

    while (map->count + more > grown.cap / 4 * 3)
        grown.cap *= 2;
    /* The keys come from a stranger's file, who could crowd them together but for the salt. */
    if (getentropy(&grown.salt, sizeof grown.salt) != 0)
        return false;
    grown.items = calloc(grown.cap, map->item_size);
    grown.used = calloc(grown.cap, sizeof *grown.used);
    if (grown.items == NULL || grown.used == NULL) {
        free_table(&grown);
        return false;
    }
    move_slots(map, SIZE_MAX);
    map->outgrown = map->table;
    map->table = grown;
    map->moved = 0;
    return true;
}

bool hashmap_reserve(struct hashmap *map, size_t more)
{
    if (map->count + more > map->table.cap / 4 * 3 && !grow(map, more))
        return false;
    move_slots(map, more * MOVES_A_PUT);
    return true;
}

void hashmap_put(struct hashmap *map, const void *item)
{
    map->count += store(map, item, true) && find_in(map, &map->outgrown, item) == NULL;
}

static void put_table(struct hashmap *map, const struct hash_table *table)
{
    for (size_t slot = 0; slot < table->cap; slot++) {
        if (table->used[slot])
            hashmap_put(map, item_at(map, table, slot));
    }
}

bool hashmap_put_all(struct hashmap *map, const struct hashmap *other)
{
    if (!hashmap_reserve(map, other->count))
        return false;
    put_table(map, &other->outgrown);
    put_table(map, &other->table);
    return true;
}

/* Of a key that is in both tables, the outgrown one has the stale item. */
const void *hashmap_find(const struct hashmap *map, const void *key)
{
    const void *item = find_in(map, &map->table, key);

    return item != NULL ? item : find_in(map, &map->outgrown, key);
}

void hashmap_free(struct hashmap *map)
{
    free_table(&map->table);
    free_table(&map->outgrown);
    map->count = 0;
}
