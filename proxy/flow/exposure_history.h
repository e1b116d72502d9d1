/* Who was exposed as of one entry, and by which path, from what lineage.c has stored. It reads no
 * journal, and runs on a worker. */
#ifndef CORDON_PROXY_FLOW_EXPOSURE_HISTORY_H
#define CORDON_PROXY_FLOW_EXPOSURE_HISTORY_H

#include "journal/store/store.h"

enum {
    EXPOSURES_AT_END = -1
};

/* Writes the answer of GET R/exposures. `seq` is one of the row's entries, or EXPOSURES_AT_END.
 * If that takes more than `most_reads` facts and runs, it gives false with no fault. */
MUST_USE bool exposure_history_write(struct store *store, const struct run_row *row, int64_t seq,
                                     int64_t most_reads, struct buf *out, struct fault *fault);

#endif
