/* What a proposal has to do with a shared store. */
#ifndef CORDON_PROXY_GATE_STORES_H
#define CORDON_PROXY_GATE_STORES_H

#include "proxy/gate/proposal.h"
#include "proxy/run/upstreams.h"

#define STORE_NO_LONGER_SHARED "the result was withheld, since its server is no longer shared"

/* Notes in its `use` whether the proposal's peer, a tool server, is a store of this run. */
void store_find(const struct run *run, struct proposal *proposal);
/* Does so again for a result that goes on from `old` in its successor. */
void store_follow(const struct run *next, const struct run *old, struct proposal *proposal);
/* Whether the server's actions map a call by this name to READ. Any thread may ask. */
bool store_only_reads(const struct tool_server *server, const char *name);
/* Whether the store of a result has been restarted since it was asked. */
bool store_was_emptied(const struct run *run, const struct tool_use *use);

/* Whether it is a call whose request is a delivery to a store. */
static inline bool proposal_writes_store(const struct proposal *proposal)
{
    return proposal->use.at_store && proposal->kind == ATTEMPT_TOOL_CALL &&
           !proposal->use.only_reads;
}

/* Whether it is a request whose answer may hold what agents have put in a store. */
static inline bool proposal_reads_store(const struct proposal *proposal)
{
    return proposal->use.at_store &&
           (proposal->kind == ATTEMPT_TOOL_CALL ||
            ((proposal->kind & ATTEMPT_UNRECORDED) != 0 && proposal->use.shows_contents));
}

/* Whether it is such an answer, or rides along with any other of a store's. */
static inline bool proposal_leaves_store(const struct proposal *proposal)
{
    return proposal->use.at_store && (proposal->kind == ATTEMPT_TOOL_RESULT ||
                                      (proposal->kind == ATTEMPT_SESSION_REPLY &&
                                       (proposal->use.shows_contents || proposal->unasked)));
}

/* Whether a result says nothing: it has no body, and its head is what the protocol prescribes. */
static inline bool proposal_is_bare(const struct proposal *proposal)
{
    return proposal->use.has_bare_head && proposal->body->len == 0;
}

#endif
