/* Moving a store's log into another store. */
#ifndef CORDON_JOURNAL_LOG_MERGE_H
#define CORDON_JOURNAL_LOG_MERGE_H

#include "journal/log/tree.h"

struct merged_log {
    char origin[LOG_ORIGIN_SIZE];
    char former_origin[LOG_ORIGIN_SIZE];
    bool appended; /* The leaves now follow those of another log. */
};

/* Brings the log of `from` up to date, and copies it. If the log of `to` has no leaves it becomes
 * that log, with its origin and cosignatures. Otherwise it keeps its own, and gets the leaves at
 * its end, where a run's use counts on from its own. Call it inside a transaction of `to`, and
 * last, since it holds up the sequencers of that store until the transaction ends. */
MUST_USE bool merge_log(struct store *from, struct store *to, struct merged_log *out,
                        struct fault *fault);

#endif
