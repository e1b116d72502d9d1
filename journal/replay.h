/* Reading a journal back from the store, through the walk. */
#ifndef CORDON_JOURNAL_REPLAY_H
#define CORDON_JOURNAL_REPLAY_H

#include "journal/journal.h"

/* Borrows the entry for the call, after the walk has taken it. Sets a fault to return false. */
typedef bool entry_visitor(void *context, const struct shaped_entry *shaped, struct fault *fault);

/* Gives a zeroed journal the run's header, with the claims that its first `entries` entries make.
 * Free the journal afterwards, whether this succeeds or not. */
MUST_USE bool replay_begin(struct journal *journal, struct store *store, const struct run_row *row,
                           int64_t entries, struct fault *fault);
/* Feeds the walk and the visitor those entries, a page to a transaction. Anything that the rules
 * deny is FAULT_DAMAGED, and it may come to light only at the end: trust nothing until then. */
MUST_USE bool replay_entries(struct journal *journal, struct store *store, int64_t entries,
                             entry_visitor *visit, void *context, struct fault *fault);
/* The same from where the walk stands, but it stops at the first page past 2 MiB, so that a
 * long replay can share its thread. Call it until it fails or the walk has all the entries. */
MUST_USE bool replay_slice(struct journal *journal, struct store *store, int64_t entries,
                           entry_visitor *visit, void *context, struct fault *fault);
/* Reads one stored entry under the shape rules alone, and leaves the walk where it is. *out is
 * valid until the journal reads another. */
MUST_USE bool replay_read_entry(struct journal *journal, const struct fact *stored,
                                const struct shaped_entry **out, struct fault *fault);

#endif
