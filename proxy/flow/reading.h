/* What the flow rule needs to know of one attempt's bytes. Reading uses only the run's rules, so a
 * worker can do it, and it is the same whether or not the agent turns out to be exposed. */
#ifndef CORDON_PROXY_FLOW_READING_H
#define CORDON_PROXY_FLOW_READING_H

#include "proxy/flow/taint.h"
#include "proxy/flow/tool_use.h"
#include "proxy/flow/vouches.h"

/* Starts zeroed. */
struct call_reading {
    bool is_sink;
    const char *flaw; /* Why an exposed agent's call can never pass by itself, or NULL. */
    struct destinations destinations;
    struct digest identity;    /* Of a sink's call: a hold knows it by this. */
    struct cells named_values; /* The words that are not tainted if the call is vouched for. */
    struct cells other_values;
};

/* A request to a tool. The three texts are those of a plain HTTP call, and may be NULL. */
struct tool_request {
    const struct tool_use *use;
    const struct buf *body;
    const char *method, *path, *query;
    const struct buf *headers; /* Those that pass, as in proxy/http/headers.h, or NULL. */
};

/* False when memory runs out. Free the reading whatever happens. */
MUST_USE bool call_reading_fill(struct call_reading *out, const struct flow_rules *rules,
                                const struct tool_request *request);
void call_reading_free(struct call_reading *reading);

#endif
