/* What the routes under R/assurances share. */
#ifndef CORDON_PROXY_API_ASSURANCES_H
#define CORDON_PROXY_API_ASSURANCES_H

#include "proxy/run/assurances.h"
#include "proxy/run/call.h"

static inline bool call_is_operators(const struct call *call)
{
    return call->token->role != ROLE_AGENT;
}

/* Throttles an agent's request, and limits what it can have the run keep. False with a problem. */
MUST_USE bool call_within_agent_limits(struct call *call);
/* The decision that the path names. An agent finds only those that were made for it. NULL with a
 * problem. */
struct assurance *call_assurance(struct call *call);
/* Adds the decision to the answer. Only `whole` includes its document and parameters. */
void assurance_emit(struct call *call, const struct assurance *assurance, bool whole);

#endif
