/* Copying from one store to another, byte for byte. Call these inside a transaction of `to`, while
 * nothing writes to `from`. */
#ifndef CORDON_JOURNAL_STORE_TRANSFER_H
#define CORDON_JOURNAL_STORE_TRANSFER_H

#include "journal/store/store.h"

/* Fails if `to` has a run with its id or alias. */
MUST_USE bool transfer_run(struct store *from, struct store *to, const struct run_row *row,
                           struct fault *fault);
/* Copies the facts of SHARED_RUN, less the log, which journal/log/merge.h moves. */
MUST_USE bool transfer_shared_facts(struct store *from, struct store *to, struct fault *fault);

#endif
