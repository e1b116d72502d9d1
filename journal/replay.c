#include "journal/replay.h"

#include <inttypes.h>
#include <string.h>

enum {
    PAGE_ENTRIES = 1024,
    SLICE_BYTES = 2 * 1024 * 1024,
};

struct replay {
    struct journal *journal;
    entry_visitor *visit;
    void *context;
    struct digest head; /* What the last entry's digest has to be. */
    size_t bytes;
};

static bool damaged(const struct journal *journal, int64_t seq, const char *cause,
                    struct fault *fault)
{
    return FAULT(fault, FAULT_DAMAGED,
                 "the stored journal of run %s is damaged at entry %" PRId64 ": %s",
                 journal->queue.row.run_id, seq, cause);
}

static bool missing(const struct journal *journal, struct fault *fault)
{
    return damaged(journal, walk_count(journal->walk), "the entry is missing", fault);
}

static bool denied(const struct journal *journal, int64_t seq, const struct finding *finding,
                   struct fault *fault)
{
    return finding->rule == RULE_NO_MEMORY ? FAULT_NO_MEMORY(fault)
                                           : damaged(journal, seq, finding->detail, fault);
}

static bool matches_row(const struct journal *journal, struct fault *fault)
{
    return strcmp(journal->header.run_id, journal->queue.row.run_id) == 0 ||
           damaged(journal, 0, "its header is that of another run", fault);
}

static bool take_header(void *context, const struct fact *stored, struct fault *fault)
{
    struct digest digest = digest_of(stored->value, stored->len);
    struct journal *journal = context;
    char name[DIGEST_TEXT_SIZE];
    struct finding finding;

    if (journal->walk != NULL || (stored->key.name[0] != '\0' &&
                                  strcmp(stored->key.name, digest_format(&digest, name)) != 0))
        return damaged(journal, 0, "its header has been rewritten", fault);
    return journal_init(journal, stored->value, stored->len, &finding) == RULE_NONE ||
           denied(journal, 0, &finding, fault);
}

bool replay_begin(struct journal *journal, struct store *store, const struct run_row *row,
                  int64_t entries, struct fault *fault)
{
    bool ok;

    journal->queue.row = journal->queue.committed = *row;
    ok = store_read_facts(store, row->key, (struct fact_key){.kind = FACT_HEADER}, take_header,
                          journal, fault) &&
         (journal->walk != NULL || damaged(journal, 0, "its header is missing", fault)) &&
         matches_row(journal, fault) &&
         withdrawals_read(&journal->withdrawals, store, row->key, fault);
    journal->header.claims = withdrawals_apply(&journal->withdrawals, journal->declared, entries);
    return ok;
}

bool replay_read_entry(struct journal *journal, const struct fact *stored,
                       const struct shaped_entry **out, struct fault *fault)
{
    struct finding finding;

    if (entry_read(journal->reader, stored->value, stored->len, out, &finding) != RULE_NONE)
        return denied(journal, stored->key.number, &finding, fault);
    if ((*out)->entry.seq != stored->key.number || (*out)->canonical_len != stored->len ||
        memcmp((*out)->canonical, stored->value, stored->len) != 0)
        return damaged(journal, stored->key.number, "its row has been rewritten", fault);
    return true;
}

static bool take_entry(void *context, const struct fact *stored, struct fault *fault)
{
    struct replay *replay = context;
    struct journal *journal = replay->journal;
    const struct shaped_entry *shaped;
    struct finding finding;

    if (stored->key.number != walk_count(journal->walk))
        return missing(journal, fault);
    if (!replay_read_entry(journal, stored, &shaped, fault))
        return false;
    if (walk_check(journal->walk, &shaped->entry, &finding) != RULE_NONE)
        return denied(journal, stored->key.number, &finding, fault);
    if (!walk_advance(journal->walk, shaped))
        return FAULT_NO_MEMORY(fault);
    replay->bytes += stored->len;
    return replay->visit(replay->context, shaped, fault);
}

static bool take_head(void *context, const struct fact *stored, struct fault *fault)
{
    struct replay *replay = context;
    const struct shaped_entry *shaped;

    if (!replay_read_entry(replay->journal, stored, &shaped, fault))
        return false;
    replay->head = shaped->entry.prev;
    return true;
}

bool replay_slice(struct journal *journal, struct store *store, int64_t entries,
                  entry_visitor *visit, void *context, struct fault *fault)
{
    const struct run_row *row = &journal->queue.row;
    struct replay replay = {journal, visit, context, row->head, 0};
    struct finding finding;

    for (int64_t from; (from = walk_count(journal->walk)) < entries;) {
        int64_t to = entries - from < PAGE_ENTRIES ? entries : from + PAGE_ENTRIES;

        if (replay.bytes >= SLICE_BYTES)
            return true;
        if (!store_read_entries(store, row->key, from, to, take_entry, &replay, fault))
            return false;
        if (walk_count(journal->walk) != to)
            return missing(journal, fault);
    }
    /* When the replay stops early, the next entry's `prev` gives the digest to expect. */
    if (entries < row->entries &&
        !store_read_entries(store, row->key, entries, entries + 1, take_head, &replay, fault))
        return false;
    if (entries < 1 || !digest_equal(walk_head(journal->walk), &replay.head))
        return damaged(journal, entries - 1, "its digest is not the one that was recorded", fault);
    return walk_check_claims(journal->walk, &journal->header.claims, NULL, &finding) == RULE_NONE ||
           denied(journal, entries - 1, &finding, fault);
}

bool replay_entries(struct journal *journal, struct store *store, int64_t entries,
                    entry_visitor *visit, void *context, struct fault *fault)
{
    do {
        if (!replay_slice(journal, store, entries, visit, context, fault))
            return false;
    } while (walk_count(journal->walk) < entries);
    return true;
}
