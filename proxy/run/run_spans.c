#include "proxy/run/run_spans.h"

#include <stdlib.h>

enum {
    RUN_STRIDE = 65537 /* It keeps the first agents of different runs in different shares. */
};

struct awaited_span {
    struct waiter waiter;
    struct otel_span span;
    const char *error;
};

void run_span_add_outcome(struct otel_span *span, const struct run *run, uint32_t agent,
                          const char *verdict, int64_t seq)
{
    span->owner = (uint64_t)run_row(run)->key * RUN_STRIDE + agent;
    otel_add_text(span, "cordon.run", run_id(run));
    otel_add_text(span, "cordon.verdict", verdict);
    if (seq != 0)
        otel_add_int(span, "cordon.seq", seq);
}

void run_span_add_edge(struct otel_span *span, const struct run *run, struct edge edge)
{
    otel_add_text(span, "cordon.sender", run_agent_name(run, edge.from));
    otel_add_text(span, "cordon.receiver", run_agent_name(run, edge.to));
}

void run_span_begin_receiving(struct otel_span *span, const struct run *run,
                              const struct inbox_message *message)
{
    const struct edge edge = inbox_edge(message);

    otel_begin(span, message->traceparent, message->tracestate, 0);
    otel_name(span, OTEL_CONSUMER, "receive", run_agent_name(run, edge.to));
    otel_add_text(span, "gen_ai.agent.name", run_agent_name(run, edge.to));
    otel_add_int(span, "cordon.message.id", message->id);
    run_span_add_edge(span, run, edge);
}

/* No one is shown an entry before it is committed. */
static void end_if_committed(struct waiter *waiter, bool committed)
{
    struct awaited_span *awaited = CONTAINER_OF(waiter, struct awaited_span, waiter);

    if (committed)
        otel_end(&awaited->span, awaited->error);
    else
        otel_discard(&awaited->span);
    free(awaited);
}

void run_span_of_dead(struct run *run, const struct inbox_message *message,
                      const struct entry *entry)
{
    const bool is_refusal = entry->event == EVENT_REFUSAL;
    struct awaited_span *awaited;

    if (!otel_settings.on || (awaited = calloc(1, sizeof *awaited)) == NULL)
        return;
    run_span_begin_receiving(&awaited->span, run, message);
    run_span_add_outcome(&awaited->span, run, entry->sender, is_refusal ? "refused" : "dropped",
                         entry->seq);
    awaited->error = is_refusal ? "permit_revoked" : "edge_absent";
    awaited->waiter.done = end_if_committed;
    queue_sync(run_queue(run), &awaited->waiter);
}
