/* Finished spans wait here, in bounded memory, and go to the collector one batch at a time. Nothing
 * waits for the collector but a stop, and that only briefly. */
#ifndef CORDON_PROXY_TELEMETRY_EXPORTER_H
#define CORDON_PROXY_TELEMETRY_EXPORTER_H

#include "verifier/base/buf.h"

struct exporter_counts {
    uint64_t sent;
    uint64_t dropped;
    uint64_t failures; /* Of requests to the collector. */
    size_t queued_bytes;
};

/* Copies a span, which is a protocol buffer, or drops it. Any number can stand for the agent whose
 * share of the queue it takes. */
void exporter_add(const struct buf *span, uint64_t owner);
const struct exporter_counts *exporter_counts(void);

/* For a stop: sends what waits at once, with no more retries. True when nothing is left. */
bool exporter_flush(void);
bool exporter_is_flushing(void);
void exporter_close(void);

#endif
