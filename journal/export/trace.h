/* GET R/trace: a reach from one run on through its successors, with paths and blind spots. */
#ifndef CORDON_JOURNAL_EXPORT_TRACE_H
#define CORDON_JOURNAL_EXPORT_TRACE_H

#include "journal/export/export.h"

/* The request has its defaults filled in. Without `onward` the trace ends with its entries. */
MUST_USE bool trace_write(struct store *store, const struct export_request *request, bool onward,
                          struct buf *out, struct fault *fault);

#endif
