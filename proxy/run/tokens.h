/* Bearer tokens. Only their digests are kept, in memory and on disk. */
#ifndef CORDON_PROXY_RUN_TOKENS_H
#define CORDON_PROXY_RUN_TOKENS_H

#include "proxy/run/run.h"

#define TOKEN_EXPIRED "this token has expired"

enum role {
    ROLE_ADMIN,
    ROLE_DEFENCE,
    ROLE_AUDITOR,
    ROLE_AGENT,
};
extern const char *const role_names[];

/* The defence and the auditor belong to a whole line of runs, and an agent to one run. */
static inline bool role_spans_rollovers(int role)
{
    return role == ROLE_DEFENCE || role == ROLE_AUDITOR;
}

enum {
    ROLE_NONE = -1,       /* In an int that otherwise holds a role. */
    TOKEN_TEXT_SIZE = 65, /* Of one that Cordon makes, with the NUL. */
    IDENTITY_FACT = 1,    /* The number of a FACT_TOKEN that is an identity. */
    LONG_AGO = 1,         /* A time of revocation or expiry that no change of the clock can undo. */
};

struct jwt;

/* A token stays where it is for as long as its run is in memory, or if it is a JWT, its request. */
struct token {
    struct digest digest;
    enum role role;
    uint32_t agent;
    int64_t revoked_at;    /* In milliseconds since 1970, or 0. Until then it is in its grace. */
    bool revoked;          /* It no longer works. */
    bool expired;          /* Only its age stopped it, which is held against no agent. */
    int64_t expires_at;    /* As revoked_at. */
    const struct jwt *jwt; /* NULL unless it is one: see identities.h. */
};

/* The digest of a token's text. */
struct digest token_digest(const char *text);
/* Writes a new random token, and returns `text`. */
char *token_make(char text[TOKEN_TEXT_SIZE], struct problem *problem);
/* The text of a token that a request has chosen, or with NULL a new one, which is put in `made`. */
const char *token_choose(struct input in, const cJSON *given, char made[TOKEN_TEXT_SIZE]);
/* Keeps one of the server's own tokens from being chosen. Call it before any thread starts. */
void token_reserve(const struct digest *digest);

/* A hint of which tokens are a defence's, that outlasts their runs' stay in memory. It may forget,
 * and decides only who waits. Any thread may use it. */
void token_note_defence(const struct digest *digest);
bool token_seems_defence(const struct digest *digest);

/* False, with the problem that its role gets, once the token is revoked or has expired. */
MUST_USE bool token_is_valid(const struct token *token, struct problem *problem);

/* Finds one that an earlier run of the line revoked too, unless its agent has left since. */
struct token *tokens_find(const struct run *run, const struct digest *digest);
/* Whether the line has revoked it, or will after its grace, even if its agent has left since. */
bool tokens_ever_revoked(const struct run *run, const struct digest *digest);
/* Takes a copy. NULL with a problem, such as that the run has this token already. */
const struct token *tokens_add(struct run *run, const struct token *token, struct problem *problem);
/* Drops an agent's tokens from a successor that is still being planned. */
void tokens_forget(struct run *next, uint32_t agent);
void tokens_save(struct run *run, const struct token *token);

/* Revokes, after the grace, each token with the model's role and agent. */
void tokens_revoke(struct run *run, const struct token *model, int64_t grace_ms);
/* Works out which tokens and agents are revoked now: after a load, and after any change. */
void tokens_refresh(struct run *run);
/* Has tokens_expire look again at this time, unless it is 0. */
void tokens_review_at(struct run *run, int64_t at);
/* If a grace has ended or a token has expired, refreshes the tokens and wakes the run's requests.
 */
void tokens_expire(struct run *run);

/* Whether the agent has no token left that is valid or has only expired. A store needs none, so it
 * is never revoked. */
bool tokens_agent_is_revoked(const struct run *run, uint32_t agent);

/* Has the team remember, from this rollover on, that a contained agent of `old` had an identity. */
void tokens_retire_identity(struct run *next, struct run *old, const struct digest *holder,
                            uint32_t agent);
/* The name of that agent, or NULL. */
const char *tokens_identity_retired_from(const struct run *run, const struct digest *holder);

/* Reads the role of a stored token, or gives ROLE_NONE for a fact that makes no sense. */
int token_stored_role(const cJSON *fact);

#endif
