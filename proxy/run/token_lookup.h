/* Asks the store what a token opens in a run. It runs on a worker.
 *
 * A run that has been rolled over does not decide on the defence's and the auditor's tokens: the
 * last run of its line does, since only there can they be replaced. Each rollover copies every such
 * token that is valid, and no two lines have the same one. So the last run is the latest that has
 * the token, and two runs are of one line if they share one, whatever was deleted between them.
 * Once the last run is deleted, no one knows which tokens were replaced, and none of them opens the
 * earlier runs. */
#ifndef CORDON_PROXY_RUN_TOKEN_LOOKUP_H
#define CORDON_PROXY_RUN_TOKEN_LOOKUP_H

#include "proxy/run/identities.h"

struct stored_token {
    int role; /* ROLE_NONE for a token that the run does not accept. */
    bool revoked;
    int64_t expired_at; /* When its age alone stopped it, or 0. */
    bool by_successor;  /* Another run of the line decided. */
    char agent[RUN_NAME_MAX + 1];
    char issuer[JWT_TEXT_MAX + 1]; /* Empty unless it is an identity. */
    struct digest audience;
};

/* A revoked agent's token keeps its role, since its attempts are journaled. */
MUST_USE bool token_look_up(struct store *store, const struct run_row *row,
                            const struct digest *digest, struct stored_token *out,
                            struct fault *fault);
/* The same for the identity that a JWT claims. If it has no role, but an issuer, only its audience
 * is wrong. */
MUST_USE bool token_look_up_identity(struct store *store, const struct run_row *row,
                                     const struct jwt *jwt, struct stored_token *out,
                                     struct fault *fault);
/* Whether a run in memory has to leave the token to token_look_up. */
bool token_needs_lookup(const struct run *run, const struct digest *digest);

#endif
