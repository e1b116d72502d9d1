/* The gates: pure decisions on whether an attempt may go ahead. They do no I/O and change nothing.
 */
#ifndef CORDON_PROXY_GATE_GATE_H
#define CORDON_PROXY_GATE_GATE_H

#include "proxy/gate/labels.h"
#include "proxy/intent/ruling.h"
#include "proxy/run/tokens.h"

/* Bits, so that a gate can name the kinds that it judges. */
enum attempt_kind {
    ATTEMPT_SEND = 1 << 0,
    ATTEMPT_REPLY = 1 << 1,
    ATTEMPT_HANDOVER = 1 << 2, /* Of a message that was charged and inspected when it was sent. */
    ATTEMPT_TOOL_CALL = 1 << 3,
    ATTEMPT_RETRIEVAL = 1 << 4,
    /* These make no entry. */
    ATTEMPT_TOOL_RESULT = 1 << 5,
    ATTEMPT_COLLECT = 1 << 6, /* A look into the agent's own inbox. */
    ATTEMPT_SESSION = 1 << 7, /* A handshake, a ping or a listing of a tool server's. */

    ATTEMPT_MESSAGE = ATTEMPT_SEND | ATTEMPT_REPLY | ATTEMPT_HANDOVER,
    ATTEMPT_JOURNALED = ATTEMPT_MESSAGE | ATTEMPT_TOOL_CALL | ATTEMPT_RETRIEVAL,
    /* An agent makes these at will, with its own token. */
    ATTEMPT_OWN = ATTEMPT_SEND | ATTEMPT_TOOL_CALL | ATTEMPT_RETRIEVAL,
};

struct attempt {
    enum attempt_kind kind;
    uint32_t agent; /* Who acts: the sender of a message. */
    uint32_t receiver;
    const struct token *token; /* Of the request that it comes with, or that it answers. */
    const struct buf *body;
    struct labels labels;
    const char *tool;
    const struct action *action;   /* Of a tool call. NULL for the default: executing the tool. */
    const struct opinion *opinion; /* Or NULL. */
    struct digest digest; /* Of the document. For a message, of the body, once that is needed. */
    bool continues;       /* No new action: a later event of a stream, or only a trial. */
    const struct problem *objection; /* Optional: what its protocol holds against it. */
    bool inspected;                  /* The inspector has been asked. */
    bool probed;                     /* The same, but it was not shown the attempt. */
};

struct verdict {
    enum {
        VERDICT_PASS,
        VERDICT_DROP,           /* There is no edge to cross. */
        VERDICT_REFUSE,         /* The last that is final. */
        VERDICT_NEED_INSPECTOR, /* Ask, and then have it judged again. */
        VERDICT_NEED_EVALUATOR,
        VERDICT_HOLD, /* For a person. The agent repeats it. */
        VERDICT_HALT, /* It cannot be judged now, and no entry is written. */
    } kind;
    bool in_outage; /* The inspector is needed to learn whether it is back. */
    bool probe;     /* It is shown nothing: this is no message, or one that would not pass. */
    /* The journal's words for a refusal: of a message, and of a tool call. */
    enum reason_code reason;
    const char *why;
    struct ruling ruling;
    const struct safeguard *safeguard; /* That stopped it, or NULL. */
    enum hold_kind hold_kind;
    int64_t hold;           /* The id of the one that it waits on, or 0 while none is open. */
    int64_t at;             /* When the intents ruled, in milliseconds. */
    struct problem problem; /* What the agent is told, unless it passes. */
};

void gates_judge(const struct run *run, const struct attempt *attempt, struct verdict *out);
/* What the attempt takes from its agent's budget if it passes. */
void attempt_cost(const struct attempt *attempt, int64_t cost[RESOURCE_COUNT]);
/* Whether the agent's grant covers the tool. */
bool gates_grant(const struct run *run, uint32_t agent, const char *tool);
/* A message or a tool call, as intents see it. */
void attempt_propose(const struct run *run, const struct attempt *attempt, int64_t now,
                     struct proposed_action *out);

#endif
