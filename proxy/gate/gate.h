/* The gates: all that decides whether an attempt may go ahead. They write nothing and change
 * nothing, so they can be asked again after every wait. */
#ifndef CORDON_PROXY_GATE_GATE_H
#define CORDON_PROXY_GATE_GATE_H

#include "proxy/gate/proposal.h"

enum {
    UNRECORDED_MOST_BYTES = 8 * 1024, /* Of one request that makes no entry, with its headers. */
};

/* What the defence's services have been asked about an attempt. Only proxy/relay/consult writes
 * it, when a service has answered or failed. */
struct consulted {
    bool inspector_asked;
    bool inspected; /* It was shown the message, and not only probed. */
    struct opinion opinion;
    bool searched;      /* For the destinations of the proposal's reading. */
    bool token_overdue; /* The upstream's access token did not come in time. */
};

struct judgement {
    enum {
        JUDGED_HALT, /* It cannot go ahead now, and makes no entry. */
        JUDGED_PASS,
        JUDGED_DROP, /* There is no edge to cross. */
        JUDGED_REFUSE,
        JUDGED_HOLD,          /* It waits for a person, and the agent repeats it. */
        JUDGED_WAIT,          /* Its run's queue is full. It is judged again when there is room. */
        JUDGED_ASK_INSPECTOR, /* These three are asked, and then the gates again. */
        JUDGED_PROBE_INSPECTOR,
        JUDGED_ASK_EVALUATOR,
        JUDGED_SEARCH,      /* Its destinations are looked for, and then it is judged again. */
        JUDGED_AWAIT_TOKEN, /* Its upstream gets an access token, and then it is judged again. */
        JUDGED_STORE_BODY,  /* More of its body is stored, and then it is judged again. */
    } kind;
    struct problem problem; /* What the caller is told, unless it passes. */
    bool by_part;           /* A part was stopped: the one that this cursor leads to. */
    size_t part;
    bool rationed;  /* It takes one from the caller's ration of denied attempts. */
    bool throttled; /* It is halted because a ration is spent. */

    enum reason_code reason; /* The journal's word for a refused message. */
    const char *why;         /* Its word for a refused tool call. */
    struct ruling ruling;
    int64_t ruled_at;                  /* In milliseconds. */
    const struct safeguard *safeguard; /* The one that stopped it, or NULL. */
    enum {
        SINK_UNJUDGED, /* It is no exposed agent's call to a sink, or an earlier gate stopped it. */
        SINK_VOUCHED,
        SINK_VIOLATED,
    } sink;
    enum hold_kind hold_kind;
    int64_t hold; /* The id of the hold that it waits on, or 0 while none is open. */
};

void gates_judge(const struct run *run, const struct proposal *proposal,
                 const struct consulted *consulted, struct judgement *out);
/* Whether more of a reply could still pass, whatever it says. No pass follows from this: the
 * content is judged when it comes. False with a problem. */
MUST_USE bool gates_preview(const struct run *run, const struct proposal *proposal,
                            struct problem *problem);
/* False if the attempt would be refused whatever its body says, which need not have been parsed.
 * *out then says whether it is throttled too. */
bool gates_screen(const struct run *run, const struct proposal *proposal, struct judgement *out);
/* Whether the agent's grant covers the tool. */
bool gates_grant(const struct run *run, uint32_t agent, const char *tool);

#endif
