/* A hash map of fixed-size items, each of which starts with its key. Nothing is ever removed.
 * When it grows, its items move a few at a time, so that no call costs more in a larger map. */
#ifndef CORDON_VERIFIER_BASE_HASHMAP_H
#define CORDON_VERIFIER_BASE_HASHMAP_H

#include "verifier/base/base.h"

struct hash_table {
    size_t cap;
    uint64_t salt;
    char *items;
    bool *used;
};

/* Set the two sizes and zero the rest. A key's first eight bytes must tell most keys apart. */
struct hashmap {
    size_t key_size;
    size_t item_size;
    size_t count;
    struct hash_table table;
    struct hash_table outgrown; /* The table before that, until all its items have moved. */
    size_t moved;               /* So many of its slots have. */
};

/* Makes room for `more` puts. False, with the map unchanged, when memory runs out. */
MUST_USE bool hashmap_reserve(struct hashmap *map, size_t more);
/* Copies the item in, over any other with its key. Room must have been reserved. */
void hashmap_put(struct hashmap *map, const void *item);
/* Puts every item of `other`. False, with no item added, when memory runs out. */
MUST_USE bool hashmap_put_all(struct hashmap *map, const struct hashmap *other);
/* The item with this key, or NULL. */
const void *hashmap_find(const struct hashmap *map, const void *key);
/* Leaves an empty map, fit for use again. */
void hashmap_free(struct hashmap *map);

#endif
