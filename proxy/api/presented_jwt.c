#include "proxy/api/presented_jwt.h"

#include "proxy/base/log.h"
#include "proxy/base/text.h"
#include "proxy/http/loop.h"
#include "proxy/identity/verified.h"

#include <stdlib.h>
#include <string.h>

enum {
    QUIET_MS = 1000 /* Anyone can be refused, so not every refusal is logged. */
};

struct presented_jwt *presented_jwt_read(const struct request *request, const char *text,
                                         size_t len, const struct digest *bearer)
{
    const struct jwt *known = verified_find(bearer);
    struct presented_jwt *jwt = malloc(sizeof *jwt);

    if (jwt == NULL)
        return NULL;
    *jwt = (struct presented_jwt){.request = request, .text = text, .len = len, .bearer = *bearer};
    if ((jwt->is_verified = known != NULL))
        jwt->claims = *known;
    else
        jwt->wrong = jwt_read(text, len, &jwt->claims);
    if (jwt->wrong == NULL)
        jwt->wrong = jwt_check_time(&jwt->claims, journal_clock_ms());
    return jwt;
}

static void verify(struct job *job, struct store *store)
{
    struct presented_jwt *jwt = CONTAINER_OF(job, struct presented_jwt, queued.job);

    (void)store;
    jwt->is_verified = jwt_is_signed_by(jwt->text, jwt->len, jwt->key);
}

static void verified(struct job *job)
{
    static const enum verified_group groups[] = {[ROLE_DEFENCE] = VERIFIED_DEFENCE,
                                                 [ROLE_AUDITOR] = VERIFIED_AUDITORS,
                                                 [ROLE_AGENT] = VERIFIED_AGENTS};
    struct presented_jwt *jwt = CONTAINER_OF(job, struct presented_jwt, queued.job);

    lookup_queue_done(&jwt->queued);
    free(jwt->key);
    if (jwt->is_verified)
        verified_add(&jwt->bearer, &jwt->claims, &jwt->key_digest, groups[jwt->role]);
    if (jwt->is_verified && jwt->role == ROLE_DEFENCE)
        token_note_defence(&jwt->bearer);
    jwt->checked(jwt, jwt->is_verified ? NULL : "its signature is wrong");
}

/* False if the issuer is not known to have the token's key. */
static bool start_verifying(struct presented_jwt *jwt)
{
    const struct issuer_key *key = key_set_find(issuers_keys(&jwt->claims.issuer), &jwt->claims);

    if (key == NULL || (jwt->key = strdup(key->text)) == NULL)
        return false;
    jwt->key_digest = key->digest;
    jwt->queued = (struct queued_lookup){{.work = verify, .done = verified}, .is_for_jwt = true};
    lookup_queue_add(&jwt->queued, jwt->role == ROLE_DEFENCE ? LANE_WRITES : LANE_OTHERS,
                     jwt->request);
    return true;
}

static void keys_fetched(struct issuer_waiter *waiter)
{
    struct presented_jwt *jwt = CONTAINER_OF(waiter, struct presented_jwt, waiter);

    if (!start_verifying(jwt))
        jwt->checked(jwt,
                     issuers_keys(&jwt->claims.issuer)->count == 0
                         ? "no keys of its issuer are at hand"
                         : "its issuer has no signing key with its \"kid\" and for its \"alg\"");
}

void presented_jwt_check(struct presented_jwt *jwt, const char *issuer, enum role role,
                         void (*checked)(struct presented_jwt *jwt, const char *why_not))
{
    jwt->role = role;
    jwt->checked = checked;
    jwt->waiter.done = keys_fetched;
    issuers_want(issuer);
    if (!start_verifying(jwt) && !issuers_await(&jwt->claims.issuer, &jwt->waiter))
        keys_fetched(&jwt->waiter);
}

void presented_jwt_refuse(const struct presented_jwt *jwt, const char *why, struct problem *problem)
{
    static int64_t quiet_until;
    char subject[ENTRY_TEXT_MAX + 1];

    if (jwt->wrong != NULL) {
        problem_set(problem, PROBLEM_UNAUTHENTICATED, "this JWT is refused: %s", jwt->wrong);
        return;
    }
    problem_set(problem, PROBLEM_UNAUTHENTICATED,
                "this JWT is not known here: its issuer, audience, subject or signature is wrong, "
                "or its issuer cannot be reached. The server's log says which");
    if (loop_now() < quiet_until)
        return;
    quiet_until = loop_now() + QUIET_MS;
    log_with(LOG_WARNING,
             LOG_FIELDS(LOG_FIELD("subject", text_for_journal(jwt->claims.subject, subject))),
             "refused a JWT: %s", why);
}
