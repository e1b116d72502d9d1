/* Which agent a session, a task or a context of an upstream belongs to. Upstreams see only the
 * proxy's credentials, so they cannot tell. */
#ifndef CORDON_PROXY_RUN_BINDINGS_H
#define CORDON_PROXY_RUN_BINDINGS_H

#include "proxy/run/run.h"

enum binding_kind {
    BINDING_SESSION,
    BINDING_TASK,
    BINDING_CONTEXT,
    BINDING_TOOL_TASK, /* Stored keys depend on these numbers, so add a new kind at the end. */
};

/* An id of an upstream's, as one agent uses it. */
struct handle {
    enum binding_kind kind;
    const char *peer;
    const char *id;
    uint32_t agent;
};

enum ownership {
    OWNED_BY_NO_ONE,
    OWNED_BY_AGENT,
    OWNED_BY_ANOTHER,
};

enum ownership bindings_owner(const struct run *run, struct handle handle);
/* Whether the session was opened under a version of Cordon that gave MCP tasks no owner. */
bool bindings_predates_tasks(const struct run *run, struct handle session);
/* Binds the id to the agent, unless it has an owner. Past --max-ids of the kind at that peer, the
 * agent loses the one that it has left unused for longest. */
void bindings_add(struct run *run, struct handle handle);
/* Puts off the id's expiry, if it is the agent's. */
void bindings_use(struct run *run, struct handle handle);
void bindings_remove(struct run *run, struct handle handle);
/* The text that is kept with an id of the agent's for as long as the id is, or NULL. */
const char *bindings_note(const struct run *run, struct handle handle);
/* Copies and stores that text, if the id is the agent's. */
void bindings_set_note(struct run *run, struct handle handle, const char *note);

#endif
