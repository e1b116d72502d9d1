/* One run's journal.
 *
 * A stored journal is the run's header, the canonical bytes of each entry, and the count and digest
 * of the last one. An entry is valid when the verifier's shape, walk and claim rules pass it, under
 * the claims that remain. Each entry is held to that twice: before it is queued, and whenever it is
 * read back to load, check or export the run. The journal has no rules of its own. */
#ifndef CORDON_JOURNAL_JOURNAL_H
#define CORDON_JOURNAL_JOURNAL_H

#include "journal/withdrawals.h"
#include "verifier/rules/walk.h"

/* Starts zeroed, and must not move. Used by one thread at a time. */
struct journal {
    struct header header; /* With the claims that remain. */
    struct claims declared;
    struct withdrawals withdrawals;
    struct walk *walk;
    struct write_queue queue;
    struct entry_reader *reader;
    struct buf scratch;
    void (*on_withdrawal)(struct journal *journal, enum claim claim); /* Optional. */
};

/* Gives a zeroed journal its header: a record with no `entries` member. */
MUST_USE enum rule journal_init(struct journal *journal, const char *header, size_t len,
                                struct finding *finding);
/* Accepts a zeroed or half-made journal. Its queue must not be busy. */
void journal_free(struct journal *journal);

/* Milliseconds since 1970, by a clock that may jump. */
int64_t journal_clock_ms(void);
/* The time that the next entry would get. It never goes back, whatever the clock does. */
int64_t journal_now(const struct journal *journal);

/* Stamps the entry with its seq, prev and time (unless `at` is set), and judges it as the next one.
 * An entry that only disproves a claim which can be withdrawn passes. Changes nothing. *out is
 * valid until the journal's next check or append. */
MUST_USE enum rule journal_check(struct journal *journal, struct entry *entry,
                                 const struct shaped_entry **out, struct finding *finding);
/* Checks the entry in the same way, then queues it and withdraws the claims that it disproves. The
 * walk moves at once; the entry is on disk only when a queue_sync says so. `attachment` is as in
 * struct write. */
MUST_USE enum rule journal_append(struct journal *journal, struct entry *entry,
                                  const void *attachment, const struct shaped_entry **out,
                                  struct finding *finding);

/* Withdraws a claim from the last entry on, unless the run does not make it. */
void journal_withdraw(struct journal *journal, enum claim claim, const char *why);
/* Ends the run. `subject` may be NULL and `from_seq` negative, to leave the receipt's defaults. */
void journal_seal(struct journal *journal, const char *subject, int64_t from_seq);

#endif
