/* Picks out of a tool's result, or of the principal's message, the text that vouches. Any thread
 * may do it. */
#ifndef CORDON_PROXY_FLOW_STATEMENT_H
#define CORDON_PROXY_FLOW_STATEMENT_H

#include "proxy/flow/rules.h"
#include "proxy/flow/tool_use.h"

/* Starts zeroed. The owner frees `text`, which is as vouches_add takes it, or empty. */
struct statement {
    struct buf text;
    struct digest digest;
};

/* Whether a result of the tool could vouch for anything. */
bool results_can_vouch(const struct flow_rules *rules, const char *tool);
void statement_of_result(struct statement *out, const struct flow_rules *rules,
                         const struct tool_use *use, const struct buf *body);
void statement_of_principal(struct statement *out, const struct buf *body, bool is_a2a);

#endif
