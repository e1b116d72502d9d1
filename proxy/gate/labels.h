/* What an agent's harness says of a message, in its Cordon- headers. */
#ifndef CORDON_PROXY_GATE_LABELS_H
#define CORDON_PROXY_GATE_LABELS_H

#include "proxy/run/policy.h"
#include "proxy/run/run.h"

enum {
    MOST_SOURCES = 8
};

struct labels {
    char purpose[PURPOSE_MAX + 1];
    int64_t hold; /* The hold that the message cites, as in proxy/intent/holds.h. */
    bool instruction;
    bool from_data; /* The message derives from a tool call or a retrieval. */
    uint8_t source_count;
    int64_t sources[MOST_SOURCES]; /* The seqs of the first of those. */
};

/* Changes what a list of headers speaks of, and leaves the rest. A label that makes no sense is a
 * problem, and is also given the value that allows least. */
void labels_read(struct labels *labels, const struct buf *headers, const struct run *run,
                 struct problem *problem);
/* Reads them anew after a rollover, since the seqs that they cite are then another run's.
 * `headers` may be NULL. */
void labels_read_again(struct labels *labels, const struct buf *headers, const struct run *run);

#endif
