/* A reach as GET R/trace gives it: the receipt's counts, and the first path to each agent. */
#ifndef CORDON_JOURNAL_EXPORT_TRACE_H
#define CORDON_JOURNAL_EXPORT_TRACE_H

#include "verifier/rules/reach.h"

void trace_write(const struct reach *reach, const struct header *header, int64_t entries,
                 struct buf *out);

#endif
