/* The settings "identity" and "roles": whose JWTs serve as the tokens of agents and roles.
 *
 * A subject of an issuer, a *holder*, has at most one place in a run, whatever the audience. Each
 * is also stored as a token's fact under the holder's digest, so that a run which is not in memory
 * can be asked (token_lookup.h). Nothing here checks a signature. */
#ifndef CORDON_PROXY_RUN_IDENTITIES_H
#define CORDON_PROXY_RUN_IDENTITIES_H

#include "proxy/identity/jwt.h"
#include "proxy/run/tokens.h"

#define JWT_WRONG_HOLDER "no identity of the run has its \"iss\" and \"sub\""
#define JWT_WRONG_AUDIENCE "its \"aud\" lacks the audience of its identity"

struct identity {
    struct digest holder;
    struct digest audience;
    const char *issuer; /* Its URL. */
    enum role role;
    uint32_t agent;
};

/* What a JWT is to one request. It starts zeroed, and stays where it is until identities_leave. */
struct jwt_token {
    struct token token;
    bool is_listed;
    LIST_ENTRY(jwt_token) link;
};

/* The identity of the token's holder, if the token has its audience. */
const struct identity *identities_match(const struct run *run, const struct jwt *jwt);
/* Why identities_match has found none. */
const char *identities_mismatch(const struct run *run, const struct jwt *jwt);
/* Whether a planned successor gives this agent an identity that another had while contained. */
bool identities_would_free(const struct run *next, const struct run *old, uint32_t agent);
/* Takes the identity from an agent of a successor that is still being planned. */
void identities_forget(struct run *next, uint32_t agent);

/* Ends the JWTs that the agent's identity has had so far, whichever agent has it later. */
void identities_revoke(struct run *run, uint32_t agent);

/* Makes a token for a verified JWT, which it borrows, and that has this identity in the run. */
struct token *identities_admit(struct run *run, const struct identity *identity,
                               const struct jwt *jwt, struct jwt_token *out);
/* Has the run revoke and expire such a token along with its own, until identities_leave. The caller
 * must hold the run for that long. */
void identities_watch(struct run *run, struct jwt_token *token);
void identities_leave(struct jwt_token *token);
/* Moves an agent's token to the successor. NULL, with no change, unless it is that agent's there.
 */
struct token *identities_follow(struct run *next, const struct run *old, struct token *token);
/* The part of tokens_refresh that concerns the watched tokens. */
void identities_refresh(struct run *run);

/* Whether the run has the setting "roles", which its manifest then shows. */
bool identities_has_roles(const struct run *run);
/* How many of an open run's issuers gave no keys at the last attempt. */
size_t identities_failing_issuers(const struct run *run);

/* Emits the member "identities", if the run has any. It holds nothing secret. */
void identities_emit(struct buf *out, const struct run *run);
/* The agent's setting "identity", or NULL. */
const cJSON *identity_setting(const struct run *run, uint32_t agent);

#endif
