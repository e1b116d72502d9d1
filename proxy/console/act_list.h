/* Reads a run's acts from the store: from their facts, and before there were any, from the entries
 * that they made. */
#ifndef CORDON_PROXY_CONSOLE_ACT_LIST_H
#define CORDON_PROXY_CONSOLE_ACT_LIST_H

#include "proxy/run/acts.h"

/* Borrows the act for the call, and must not use the store. */
typedef void act_visitor(void *context, const struct act *act);

/* Visits, oldest first, each act that was done while the run had no more than `entries` entries.
 * For a run from before acts were stored, it reads that much of the journal. */
MUST_USE bool acts_each(struct store *store, const struct run_row *row, int64_t entries,
                        act_visitor *visit, void *context, struct fault *fault);

/* The ids between `after` and `before`, neither included. */
struct act_page {
    int64_t after;
    int64_t before;
    int64_t limit;
    bool may_search; /* Entries may be read, which can take long if they are large. */
};

/* Writes the answer of GET R/acts, at a cost that does not grow with the run. It gives false
 * with no fault, and writes nothing, if the page might need a search that it may not make. */
MUST_USE bool acts_write_page(struct store *store, const struct run_row *row, struct act_page page,
                              struct buf *out, struct fault *fault);

#endif
