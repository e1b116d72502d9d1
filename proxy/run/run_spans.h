/* What the OpenTelemetry spans of a run have in common, and the spans of messages in inboxes. */
#ifndef CORDON_PROXY_RUN_RUN_SPANS_H
#define CORDON_PROXY_RUN_RUN_SPANS_H

#include "proxy/run/inbox.h"
#include "proxy/telemetry/otel_span.h"

/* `seq` is 0 if there is no entry. The span counts in the agent's share of the queue. */
void run_span_add_outcome(struct otel_span *span, const struct run *run, uint32_t agent,
                          const char *verdict, int64_t seq);
void run_span_add_edge(struct otel_span *span, const struct run *run, struct edge edge);

/* Begins the span of a message's way out of its inbox, in the trace that it was sent in. */
void run_span_begin_receiving(struct otel_span *span, const struct run *run,
                              const struct inbox_message *message);
/* Makes the span of a message that a cut has caught in its inbox, and whose entry is queued. */
void run_span_of_dead(struct run *run, const struct inbox_message *message,
                      const struct entry *entry);

#endif
