/* Finds the agent whose messages reached the most others, in one pass over a journal. */
#ifndef CORDON_JOURNAL_EXPORT_SPREAD_H
#define CORDON_JOURNAL_EXPORT_SPREAD_H

#include "verifier/format/entry.h"

struct spread;

/* NULL when memory runs out. Release it with free(). */
struct spread *spread_new(size_t agents, int64_t from_seq);
void spread_feed(struct spread *spread, const struct entry *entry);
/* Of several that tie, the first. */
uint32_t spread_widest(const struct spread *spread);

#endif
