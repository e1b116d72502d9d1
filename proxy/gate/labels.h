/* What an agent's harness says of a message, in its Cordon- headers. */
#ifndef CORDON_PROXY_GATE_LABELS_H
#define CORDON_PROXY_GATE_LABELS_H

#include "proxy/run/policy.h"
#include "proxy/run/run.h"

#define LABEL_HEADERS "Cordon-Purpose", "Cordon-Role", "Cordon-Derived-From", "Cordon-Held"

enum {
    MOST_SOURCES = 8
};

struct labels {
    char purpose[PURPOSE_MAX + 1];
    int64_t hold; /* That it cites, as in proxy/intent/holds.h. */
    bool instruction;
    bool from_data; /* It derives from a tool call or a retrieval. */
    uint8_t source_count;
    int64_t sources[MOST_SOURCES]; /* The seqs of the first of those. */
};

/* Changes what a list of headers speaks of, and leaves the rest. A label that makes no sense is a
 * problem, and is also given the value that allows least. */
void labels_read(struct labels *labels, const struct buf *headers, const struct run *run,
                 struct problem *problem);

#endif
