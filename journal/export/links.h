/* The stored links between the runs of a rollover. */
#ifndef CORDON_JOURNAL_EXPORT_LINKS_H
#define CORDON_JOURNAL_EXPORT_LINKS_H

#include "journal/store/store.h"

/* Both give an empty id for none. A predecessor has its id and its end, and a successor its id. */
MUST_USE bool links_read_predecessor(struct store *store, int64_t run, struct run_row *out,
                                     struct fault *fault);
MUST_USE bool links_read_successor(struct store *store, const struct run_row *row,
                                   struct run_row *out, struct fault *fault);
/* FAULT_NOT_FOUND once the successor has been deleted, even if another run has taken its id. */
MUST_USE bool links_find_successor(struct store *store, const struct run_row *row, const char *id,
                                   struct run_row *out, struct fault *fault);
/* The same for the predecessor that `link` names. */
MUST_USE bool links_find_predecessor(struct store *store, const struct run_row *link,
                                     struct run_row *out, struct fault *fault);

#endif
