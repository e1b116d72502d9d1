/* calls.jsonl: the digests of each tool call's arguments and result, one call a line. */
#ifndef CORDON_JOURNAL_EXPORT_CALLS_H
#define CORDON_JOURNAL_EXPORT_CALLS_H

#include "journal/export/lines.h"

/* The calls among the run's first `entries` entries. A run that keeps content has the file even if
 * it is empty. */
MUST_USE bool calls_write(struct lines *lines, struct store *store, int64_t run, int64_t entries,
                          struct fault *fault);

#endif
