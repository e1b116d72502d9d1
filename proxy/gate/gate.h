/* The gates: pure decisions on whether an attempt may go ahead. They do no I/O and change nothing.
 */
#ifndef CORDON_PROXY_GATE_GATE_H
#define CORDON_PROXY_GATE_GATE_H

#include "proxy/run/tokens.h"

struct attempt {
    uint32_t agent; /* Who acts: the sender of a message. */
    uint32_t receiver;
    const struct buf *body;
    struct digest digest; /* Of the body. */
};

struct verdict {
    enum {
        VERDICT_PASS,
        VERDICT_DROP, /* There is no edge to cross. */
        VERDICT_HALT, /* The run cannot judge it now, and no entry is written. */
    } kind;
    struct problem problem; /* What the agent is told, unless it passes. */
};

void gates_judge(const struct run *run, const struct attempt *attempt, struct verdict *out);

#endif
