/* A fact's number is how far its size is below MOST_SIZE, and then some bits of the digest of the
 * witness's key. */
#include "journal/log/cosignatures.h"

enum {
    WITNESS_BITS = 24,
    MOST_CONSIDERED = 4096,
    MOST_COSIGNERS = 32,
};

#define MOST_SIZE (INT64_MAX >> WITNESS_BITS)

static struct fact_key first_key(int64_t size)
{
    return (struct fact_key){FACT_LOG_COSIGNATURE, "", (MOST_SIZE - size) << WITNESS_BITS};
}

static int64_t cosignature_size(const struct fact_key *key)
{
    return MOST_SIZE - (key->number >> WITNESS_BITS);
}

struct fact_key cosignature_key(const char *witness, int64_t size)
{
    const struct digest digest = digest_of(witness, strlen(witness));
    struct fact_key key = first_key(size);

    key.number |= digest.bytes[0] << 16 | digest.bytes[1] << 8 | digest.bytes[2];
    return key;
}

struct gathering {
    int64_t size;
    struct buf *note;
};

static bool add_line(void *context, const struct fact *fact, struct fault *fault)
{
    const struct gathering *gathering = context;

    if (cosignature_size(&fact->key) != gathering->size)
        return false;
    buf_add(gathering->note, fact->value, fact->len);
    return !gathering->note->failed || FAULT_NO_MEMORY(fault);
}

/* Adds the lines that are stored for this size to a checkpoint. */
static bool cosignatures_read(struct store *store, int64_t size, struct buf *note,
                              struct fault *fault)
{
    return store_read_facts_from(store, SHARED_RUN, first_key(size), add_line,
                                 &(struct gathering){size, note}, fault);
}

static bool take_size(void *out, const struct fact *fact, struct fault *fault)
{
    (void)fault;
    *(int64_t *)out = cosignature_size(&fact->key);
    return false;
}

bool cosignatures_latest_size(struct store *store, int64_t *out, struct fault *fault)
{
    *out = 0;
    return store_read_facts_from(store, SHARED_RUN, first_key(MOST_SIZE), take_size, out, fault);
}

/* The witnesses of one size, each as the low bits of its fact's number. */
struct cosigners {
    int64_t size;
    size_t count;
    int64_t witnesses[MOST_COSIGNERS];
};

struct contest {
    int64_t least;
    struct cosigners latest, best; /* The first is still being read. */
    int64_t seen;
};

/* Both lists are in order. */
static bool has_more_besides(const struct cosigners *older, const struct cosigners *best)
{
    size_t found = 0;

    for (size_t i = 0; i < older->count && found < best->count; i++)
        found += older->witnesses[i] == best->witnesses[found];
    return found == best->count && older->count > best->count;
}

static bool count_line(void *context, const struct fact *fact, struct fault *fault)
{
    const int64_t size = cosignature_size(&fact->key);
    struct contest *contest = context;
    struct cosigners *latest = &contest->latest;

    (void)fault;
    if (size < contest->least)
        return false;
    if (size != latest->size)
        *latest = (struct cosigners){.size = size};
    if (latest->count < MOST_COSIGNERS)
        latest->witnesses[latest->count++] = fact->key.number - first_key(size).number;
    if (has_more_besides(latest, &contest->best))
        contest->best = *latest;
    return ++contest->seen < MOST_CONSIDERED;
}

bool cosignatures_best_size(struct store *store, int64_t least, int64_t most, int64_t *out,
                            struct fault *fault)
{
    struct contest contest = {least, .best.size = most};
    const bool ok =
        store_read_facts_from(store, SHARED_RUN, first_key(most), count_line, &contest, fault);

    *out = contest.best.size;
    return ok;
}

bool cosigned_checkpoint(struct store *store, int64_t least, int64_t agreed, const struct key *key,
                         struct tree_head *head, struct buf *out, struct fault *fault)
{
    int64_t size;

    return tree_read_head(store, head, fault) &&
           ((least <= head->size && agreed <= head->size) ||
            FAULT(fault, FAULT_UNAVAILABLE, "the store's log has gone back: try again")) &&
           cosignatures_best_size(store, least, agreed > 0 ? agreed : head->size, &size, fault) &&
           tree_rewind(store, head, size, fault) && tree_write_checkpoint(head, key, out, fault) &&
           cosignatures_read(store, size, out, fault);
}
