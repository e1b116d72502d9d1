/* What an attempt would do. An adapter or a route fills it in, and the gates judge it. */
#ifndef CORDON_PROXY_GATE_PROPOSAL_H
#define CORDON_PROXY_GATE_PROPOSAL_H

#include "proxy/flow/reading.h"
#include "proxy/flow/statement.h"
#include "proxy/gate/labels.h"
#include "proxy/intent/ruling.h"
#include "proxy/run/bindings.h"
#include "proxy/run/tokens.h"

enum {
    MOST_TOOL_BYTES = 4096 /* Of the name of a relayed or a mapped tool. */
};

/* Bits, so that a gate can name the kinds that it judges. */
enum attempt_kind {
    ATTEMPT_SEND = 1 << 0,
    ATTEMPT_REPLY = 1 << 1,
    ATTEMPT_HANDOVER = 1 << 2, /* From an inbox. It was charged and inspected when it was sent. */
    ATTEMPT_TOOL_CALL = 1 << 3,
    ATTEMPT_RETRIEVAL = 1 << 4,
    /* A tool server's request to the agent. It makes an entry only if it is refused. */
    ATTEMPT_PROMPT = 1 << 5,
    /* The rest make no entry, unless they leave a store: see proxy/gate/stores.h. */
    ATTEMPT_TOOL_RESULT = 1 << 6,
    ATTEMPT_COLLECT = 1 << 7,        /* A look into the agent's own inbox. */
    ATTEMPT_SESSION = 1 << 8,        /* A handshake, a ping or a listing, in the agent's words. */
    ATTEMPT_BARE_SESSION = 1 << 9,   /* The same, in Cordon's words. */
    ATTEMPT_SESSION_REPLY = 1 << 10, /* The server's answer to either. */

    ATTEMPT_ANY = 2 * ATTEMPT_SESSION_REPLY - 1,
    ATTEMPT_MESSAGE = ATTEMPT_SEND | ATTEMPT_REPLY | ATTEMPT_HANDOVER,
    ATTEMPT_JOURNALED = ATTEMPT_MESSAGE | ATTEMPT_TOOL_CALL | ATTEMPT_RETRIEVAL,
    /* An agent can make or provoke these at will, and each refusal of one is an entry. */
    ATTEMPT_OWN = ATTEMPT_SEND | ATTEMPT_TOOL_CALL | ATTEMPT_RETRIEVAL | ATTEMPT_PROMPT,
    ATTEMPT_INBOUND = ATTEMPT_TOOL_RESULT | ATTEMPT_COLLECT | ATTEMPT_SESSION_REPLY,
    ATTEMPT_UNRECORDED = ATTEMPT_SESSION | ATTEMPT_BARE_SESSION,
};

/* What a message does with the id of a session, a task or a context. */
enum id_use {
    ID_USED,    /* It must be the caller's. */
    ID_NAMED,   /* It must be no other agent's. */
    ID_TAKEN,   /* It must be no other agent's, and becomes the caller's. */
    ID_GIVEN,   /* It becomes the caller's, unless it has an owner. */
    ID_DROPPED, /* It is the caller's no more. */
};

/* Starts zeroed. The caller is the agent whose request the attempt comes with, or answers. */
struct proposal {
    enum attempt_kind kind;
    uint32_t agent; /* The agent that acts: for a message, its sender. */
    uint32_t receiver;
    const struct token *token; /* The caller's. */
    const struct buf *body;
    struct digest digest; /* Of the body of a delivery, or of a retrieval's document. */
    struct labels labels;
    const char *tool; /* Of a result, only if it needs the grant for as long as it streams. */
    const struct action *action; /* Of a tool call. NULL for the default: executing the tool. */
    size_t unrecorded_bytes;     /* What would reach a tool server with no entry. */
    bool to_inbox;               /* A send that waits, and gets its entry when it is handed over. */
    const struct inbox_upload *upload; /* Of such a send. */
    bool continues;   /* A later event of a stream, or a later look into an inbox. */
    bool repeats;     /* The receiver has been handed this message before. */
    bool is_a2a;      /* A send whose body is an A2A request. */
    int64_t exposure; /* Of a hand-over: its sender's when it was sent. */
    double began;     /* By histogram_clock: when its request came, or its reply was asked for. */
    struct tool_use use;
    const struct upstream *upstream; /* Where a relayed request would go, or NULL. */

    /* What the flow rule has read in the body. Only a search changes a reading after that. */
    struct call_reading *reading; /* Of a tool call, or NULL. */
    struct statement statement;

    /* What an adapter has found inside the body. */
    const char *peer; /* The agent or the tool server that the ids belong to. */
    size_t id_count, part_count;
    struct buf ids;
    struct buf documents;
    struct buf prompts;
    bool unasked; /* It answers no request, so if it is refused, its stream goes on without it. */
    enum problem_kind objection; /* It asks for something that Cordon does not relay. */
    const char *objection_detail;
};

void proposal_add_id(struct proposal *proposal, enum id_use use, enum binding_kind kind,
                     const char *id);
void proposal_add_document(struct proposal *proposal, struct digest document);
/* `tool` is the name under which the agent's answer would be journaled. */
void proposal_add_prompt(struct proposal *proposal, const char *tool);
/* Keeps the first objection. Borrows the detail. */
void proposal_object(struct proposal *proposal, enum problem_kind kind, const char *detail);
/* Sets a problem if memory ran out for any of these, or they are more than one turn can judge. */
void proposal_check_size(const struct proposal *proposal, struct problem *problem);
/* Frees what an adapter has found. The rest stays, for the next event of a stream. */
void proposal_clear(struct proposal *proposal);

/* Each of these steps through a list, from a cursor that starts at 0. */
bool proposal_next_id(const struct proposal *proposal, size_t *cursor, enum id_use *use,
                      struct handle *out);
/* The parts of a tool's result are attempts of their own: a retrieval for each document, and then
 * the prompts. The result passes only if they all do. A part borrows from the whole. */
bool proposal_next_part(const struct proposal *whole, size_t *cursor, struct proposal *out);

/* What it takes from its agent's budget if it passes. */
void proposal_cost(const struct proposal *proposal, int64_t cost[RESOURCE_COUNT]);
/* A message or a tool call, as intents see it. `opinion` may be NULL. */
void proposal_action(const struct run *run, const struct proposal *proposal,
                     const struct opinion *opinion, int64_t now, struct proposed_action *out);

#endif
