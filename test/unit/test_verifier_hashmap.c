/* A map that is growing, against an array. */
#include "test/unit/run_tests.h"
#include "verifier/base/hashmap.h"

enum {
    KEYS = 1000
};

struct item {
    uint64_t key;
    size_t value;
};

static size_t filled_slots(const struct hashmap *map)
{
    size_t filled = 0;

    for (size_t slot = 0; slot < map->table.cap; slot++)
        filled += map->table.used[slot];
    return filled;
}

static bool holds(const struct hashmap *map, const size_t *values, size_t count)
{
    bool same = map->count == count && hashmap_find(map, &(uint64_t){count}) == NULL;

    for (uint64_t key = 0; key < count; key++) {
        const struct item *found = hashmap_find(map, &key);

        same &= found != NULL && found->value == values[key];
    }
    return same;
}

START_TEST(a_put_moves_few_items_and_loses_none)
{
    struct hashmap map = {sizeof(uint64_t), .item_size = sizeof(struct item)}, copy = map;
    size_t values[KEYS];

    for (size_t key = 0; key < KEYS; key++) {
        const size_t cap = map.table.cap, filled = filled_slots(&map);

        ck_assert(hashmap_reserve(&map, 1));
        ck_assert_uint_le(filled_slots(&map) - (map.table.cap == cap ? filled : 0), 8);
        hashmap_put(&map, &(struct item){key, values[key] = key});
        hashmap_put(&map, &(struct item){key / 2, values[key / 2] = KEYS + key});
        ck_assert(holds(&map, values, key + 1));
        ck_assert(hashmap_put_all(&copy, &map) && holds(&copy, values, key + 1));
        hashmap_free(&copy);
    }
    hashmap_free(&map);
}
END_TEST

int main(void)
{
    return RUN_TESTS(ONCE(a_put_moves_few_items_and_loses_none));
}
