/* Holds an A2A caller to its own tasks and contexts, and keeps webhooks out of its requests. */
#ifndef CORDON_PROXY_RELAY_A2A_TASKS_H
#define CORDON_PROXY_RELAY_A2A_TASKS_H

#include "proxy/relay/protocol.h"

/* What a request lays claim to. Starts zeroed; the owner frees `context`. */
struct a2a_claims {
    struct problem objection; /* For the gates, which journal it as a refusal. */
    struct buf context;       /* One that the caller has made up. */
};

void a2a_claim_task(struct exchange *exchange, struct a2a_claims *claims, const char *id);
void a2a_refuse_push(struct a2a_claims *claims);
/* Reads an operation's parameters. What makes no sense in them becomes the call's problem. */
void a2a_read_claims(struct exchange *exchange, struct a2a_claims *claims, struct span params,
                     bool needs_task);
/* Binds at once if the gates have nothing against the request, so that no other agent can claim the
 * same context while this one waits for the inspector or the disk. */
void a2a_reserve_claims(struct exchange *exchange, const struct a2a_claims *claims);
void a2a_bind_claims(struct exchange *exchange, const struct a2a_claims *claims);
/* Gives the caller the tasks and contexts that the reply to its message names. */
void a2a_bind_reply(struct exchange *exchange, struct span result, struct problem *problem);

#endif
