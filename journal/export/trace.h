/* GET R/trace: a reach from one run on through its successors, with paths and blind spots.
 * GET R/trace/back: who could have reached an agent, from one run back through its predecessors. */
#ifndef CORDON_JOURNAL_EXPORT_TRACE_H
#define CORDON_JOURNAL_EXPORT_TRACE_H

#include "journal/export/export.h"

/* The request has its defaults filled in. Without `onward` a forward trace ends with its entries.
 */
MUST_USE bool trace_write(struct store *store, const struct export_request *request, bool onward,
                          struct buf *out, struct fault *fault);

#endif
