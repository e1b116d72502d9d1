/* FACT_SAVED_STATE holds the length of the walk's state, that state, and then each part in the
 * order in which it is listed. The part for a list is its bounds and its last page. Its other pages
 * never change, and each is a FACT_SAVED_PAGE. Numbers are in the machine's own byte order.
 *
 * Each fact ends in a checksum, which covers its key, the run's id and agents, and the version that
 * wrote it. The walk's state holds the digest of the entry that it follows, which the replay of the
 * remaining entries compares with the journal's. */
#include "proxy/run/saved_state.h"

#include <stdio.h>
#include <string.h>

enum {
    LAYOUT = 1, /* Raise it when the meaning of any saved byte changes. */
    PAGES_A_COMMIT = 128,
};

struct keeper {
    struct journal *journal;
    struct store *store; /* NULL when saving. */
    struct fault *fault;
    struct buf state;
    size_t read;
    struct digest binding;
    unsigned lists, pages;
    bool failed;
};

struct bounds {
    size_t dropped, len;
};

/* The pages of one list, as they are read. */
struct reading {
    struct keeper *keeper;
    struct kept_list *list;
    size_t end;
};

static struct keeper keeper_new(struct journal *journal)
{
    const struct names *agents = &journal->header.agents;
    const size_t layout = LAYOUT;
    struct keeper keeper = {.journal = journal};
    struct buf text = {0};

    buf_add(&text, &layout, sizeof layout);
    buf_printf(&text, "%s %s", CORDON_VERSION, journal->header.run_id);
    for (size_t i = 0; i < agents->count; i++)
        buf_add(&text, agents->items[i], strlen(agents->items[i]) + 1);
    keeper.binding = digest_of(text.data, text.len);
    keeper.failed = text.failed;
    buf_free(&text);
    return keeper;
}

static struct digest checksum(const struct keeper *keeper, const struct fact_key *key,
                              const char *bytes, size_t len)
{
    const struct digest parts[] = {keeper->binding, digest_of(key->name, strlen(key->name)),
                                   digest_of(&key->number, sizeof key->number),
                                   digest_of(bytes, len)};

    return digest_of(parts, sizeof parts);
}

/* A save that finds no memory is given up, and the run goes on. */
static void put(struct keeper *keeper, struct fact_key key, struct buf *value)
{
    const struct digest sum = checksum(keeper, &key, value->data, value->len);

    buf_add(value, &sum, sizeof sum);
    keeper->failed |= value->failed;
    if (!keeper->failed)
        queue_put(&keeper->journal->queue, key, value);
    buf_free(value);
}

/* Adds the fact's bytes to `out`, unless its checksum is wrong. */
static bool take(const struct keeper *keeper, const struct fact *fact, struct buf *out)
{
    struct digest sum;

    if (fact->len < sizeof sum)
        return false;
    sum = checksum(keeper, &fact->key, fact->value, fact->len - sizeof sum);
    if (memcmp(&sum, fact->value + fact->len - sizeof sum, sizeof sum) != 0)
        return false;
    buf_add(out, fact->value, fact->len - sizeof sum);
    return !out->failed;
}

/* The next bytes of the state that is being restored, or NULL. */
static const char *next_bytes(struct keeper *keeper, size_t len)
{
    keeper->failed |= len > keeper->state.len - keeper->read;
    if (keeper->failed)
        return NULL;
    keeper->read += len;
    return keeper->state.data + keeper->read - len;
}

bool keeper_restores(const struct keeper *keeper)
{
    return keeper->store != NULL;
}

void keep_bytes(struct keeper *keeper, void *bytes, size_t len)
{
    const char *saved;

    if (!keeper_restores(keeper))
        buf_add(&keeper->state, bytes, len);
    else if ((saved = next_bytes(keeper, len)) != NULL)
        memcpy(bytes, saved, len);
}

void keep_name(struct keeper *keeper, const char *name)
{
    const struct digest own = digest_of(name, strlen(name));
    struct digest kept = own;

    keep_bytes(keeper, &kept, sizeof kept);
    keeper->failed |= !digest_equal(&kept, &own);
}

void kept_list_drop(struct kept_list *list, size_t len)
{
    buf_consume(&list->bytes, len);
    list->dropped += len;
    if (list->stored < list->dropped)
        list->stored = list->dropped;
}

static void write_pages(struct keeper *keeper, struct kept_list *list, const char *name, size_t end)
{
    while (list->stored < end && !keeper->failed) {
        struct buf page = {0};

        buf_add(&page, list->bytes.data + (list->stored - list->dropped), KEPT_PAGE_BYTES);
        keeper->failed = ++keeper->pages > PAGES_A_COMMIT;
        put(keeper, (struct fact_key){FACT_SAVED_PAGE, name, (int64_t)list->stored}, &page);
        if (!keeper->failed)
            list->stored += KEPT_PAGE_BYTES;
    }
}

static bool read_page(void *context, const struct fact *fact, struct fault *fault)
{
    const struct reading *reading = context;
    struct kept_list *list = reading->list;

    (void)fault;
    if (fact->key.number != (int64_t)list->stored || fact->len != KEPT_PAGE_BYTES + DIGEST_BYTES ||
        !take(reading->keeper, fact, &list->bytes))
        return false;
    list->stored += KEPT_PAGE_BYTES;
    return list->stored < reading->end;
}

static void read_pages(struct keeper *keeper, struct kept_list *list, const char *name, size_t end)
{
    const struct fact_key first = {FACT_SAVED_PAGE, name, (int64_t)list->stored};

    if (list->stored < end && !keeper->failed)
        keeper->failed =
            !store_read_facts_from(keeper->store, keeper->journal->queue.row.key, first, read_page,
                                   &(struct reading){keeper, list, end}, keeper->fault);
    keeper->failed |= list->stored != end;
}

void keep_list(struct keeper *keeper, struct kept_list *list)
{
    struct bounds bounds = {list->dropped, list->bytes.len};
    const char *last;
    char name[16];
    size_t paged;

    keep_bytes(keeper, &bounds, sizeof bounds);
    snprintf(name, sizeof name, "%u", keeper->lists++);
    if (bounds.len == 0)
        return;
    paged = (bounds.len - 1) / KEPT_PAGE_BYTES * KEPT_PAGE_BYTES;
    if (!keeper_restores(keeper)) {
        write_pages(keeper, list, name, bounds.dropped + paged);
        buf_add(&keeper->state, list->bytes.data + paged, bounds.len - paged);
        return;
    }
    list->dropped = list->stored = bounds.dropped;
    read_pages(keeper, list, name, bounds.dropped + paged);
    if ((last = next_bytes(keeper, bounds.len - paged)) != NULL)
        buf_add(&list->bytes, last, bounds.len - paged);
    keeper->failed |= list->bytes.failed;
}

size_t saved_state_write(struct journal *journal, state_lister *list, void *context)
{
    struct keeper keeper = keeper_new(journal);
    struct buf walk = {0};
    size_t size;

    walk_save(journal->walk, &walk);
    keeper.failed |= walk.failed;
    keep_bytes(&keeper, &walk.len, sizeof walk.len);
    keep_bytes(&keeper, walk.data, walk.len);
    buf_free(&walk);
    list(context, &keeper);
    size = keeper.state.len;
    put(&keeper, (struct fact_key){FACT_SAVED_STATE, "", 0}, &keeper.state);
    return keeper.failed ? 0 : size;
}

static bool read_state(void *context, const struct fact *fact, struct fault *fault)
{
    struct keeper *keeper = context;

    (void)fault;
    keeper->failed |= !take(keeper, fact, &keeper->state);
    return false;
}

static void restore(struct keeper *keeper, state_lister *list, void *context)
{
    struct journal *journal = keeper->journal;
    const char *walk;
    size_t len = 0;

    keep_bytes(keeper, &len, sizeof len);
    keeper->failed = (walk = next_bytes(keeper, len)) == NULL ||
                     !walk_resume(journal->walk, walk, len) ||
                     walk_count(journal->walk) > journal->queue.row.entries;
    if (!keeper->failed)
        list(context, keeper);
    keeper->failed |= keeper->read != keeper->state.len;
}

bool saved_state_read(struct journal *journal, struct store *store, state_lister *list,
                      void *context, struct fault *fault)
{
    struct keeper keeper = keeper_new(journal);

    keeper.store = store;
    keeper.fault = fault;
    if (store_read_facts(store, journal->queue.row.key, (struct fact_key){FACT_SAVED_STATE, "", 0},
                         read_state, &keeper, fault) &&
        keeper.state.len > 0)
        restore(&keeper, list, context);
    buf_free(&keeper.state);
    if (keeper.failed)
        fault_set(fault, FAULT_DAMAGED, "it is damaged, or from another version");
    return fault->kind == FAULT_NONE;
}
