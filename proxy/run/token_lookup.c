#include "proxy/run/token_lookup.h"

#include "proxy/run/succession.h"

#include <stdio.h>
#include <string.h>

static bool copy_token(void *context, const struct fact_key *key, const cJSON *value)
{
    struct stored_token *token = context;
    const char *agent = stored_string(value, "agent"), *issuer = stored_string(value, "issuer");
    const int64_t expires_at = stored_int(value, "expiresAt", INT64_MAX);

    (void)key;
    snprintf(token->agent, sizeof token->agent, "%s", agent != NULL ? agent : "");
    snprintf(token->issuer, sizeof token->issuer, "%s", issuer != NULL ? issuer : "");
    token->audience = stored_digest(value, "audience");
    token->role = token_stored_role(value);
    token->revoked = stored_int(value, "revokedAt", INT64_MAX) <= journal_clock_ms();
    token->expired_at = !token->revoked && expires_at <= journal_clock_ms() ? expires_at : 0;
    return token->role != ROLE_NONE;
}

static bool read_token(struct store *store, int64_t run, const char *name, struct stored_token *out,
                       struct fault *fault)
{
    *out = (struct stored_token){.role = ROLE_NONE};
    return stored_objects(store, run, (struct fact_key){FACT_TOKEN, name, 0}, copy_token, out,
                          fault) &&
           (out->role != ROLE_NONE ||
            stored_objects(store, run, (struct fact_key){FACT_OLD_TOKEN, name, 0}, copy_token, out,
                           fault));
}

static bool add_shared_name(void *names, const struct fact_key *key, const cJSON *value)
{
    if (key->number != IDENTITY_FACT && role_spans_rollovers(token_stored_role(value)))
        buf_add(names, key->name, strlen(key->name) + 1);
    return !((struct buf *)names)->failed;
}

/* Whether the other run has one of the run's defence or auditor tokens, and so is of its line. */
static bool is_of_line(struct store *store, int64_t run, int64_t other, bool *out,
                       struct fault *fault)
{
    struct buf names = {0};
    struct stored_token shared;
    bool ok = stored_objects(store, run, (struct fact_key){.kind = FACT_TOKEN}, add_shared_name,
                             &names, fault);

    *out = false;
    for (size_t at = 0; ok && !*out && at < names.len; at += strlen(names.data + at) + 1) {
        ok = read_token(store, other, names.data + at, &shared, fault);
        *out = role_spans_rollovers(shared.role);
    }
    buf_free(&names);
    return ok;
}

/* Replaces what a superseded run has of a token with what the last run of its line has. An
 * agent's token that an earlier run revoked is taken from that run. */
static bool ask_last_run(struct store *store, int64_t run, const char *name,
                         struct stored_token *token, struct fault *fault)
{
    bool of_line = token->role != ROLE_NONE, superseded, decides;
    struct run_row last;

    token->role = ROLE_NONE;
    if (!store_find_token(store, name, &last, fault))
        return false;
    if (last.key == 0)
        return true;
    if (!read_token(store, last.key, name, token, fault) ||
        !succession_is_stored(store, &last, &superseded, fault))
        return false;
    decides = token->role == ROLE_AGENT ? token->revoked && last.key < run
                                        : role_spans_rollovers(token->role) && !superseded;
    if (decides && !of_line && !is_of_line(store, run, last.key, &of_line, fault))
        return false;
    if (!decides || !of_line)
        token->role = ROLE_NONE;
    return true;
}

bool token_look_up(struct store *store, const struct run_row *row, const struct digest *digest,
                   struct stored_token *out, struct fault *fault)
{
    char name[DIGEST_TEXT_SIZE];
    struct stored_token token;
    bool by_successor = false;

    out->role = ROLE_NONE;
    if (!read_token(store, row->key, digest_format(digest, name), &token, fault) ||
        (token.role != ROLE_AGENT && !succession_is_stored(store, row, &by_successor, fault)) ||
        (by_successor && !ask_last_run(store, row->key, name, &token, fault)))
        return false;
    token.by_successor = by_successor;
    if (token.role == ROLE_AGENT || (token.role != ROLE_NONE && !token.revoked))
        *out = token;
    return true;
}

/* Moves on to the latest run that has one of this run's defence or auditor tokens. */
static bool step_along_line(struct store *store, struct run_row *row, struct fault *fault)
{
    struct buf names = {0};
    struct stored_token shared;
    struct run_row latest;
    bool ok = stored_objects(store, row->key, (struct fact_key){.kind = FACT_TOKEN},
                             add_shared_name, &names, fault);

    for (size_t at = 0; ok && at < names.len; at += strlen(names.data + at) + 1) {
        ok = store_find_token(store, names.data + at, &latest, fault);
        if (ok && latest.key > row->key &&
            (ok = read_token(store, latest.key, names.data + at, &shared, fault)) &&
            role_spans_rollovers(shared.role))
            *row = latest;
    }
    buf_free(&names);
    return ok;
}

static bool read_identity(struct store *store, int64_t run, const char *name,
                          struct stored_token *out, struct fault *fault)
{
    *out = (struct stored_token){.role = ROLE_NONE};
    return stored_objects(store, run, (struct fact_key){FACT_TOKEN, name, IDENTITY_FACT},
                          copy_token, out, fault);
}

/* Several lines may name one identity, so the line is followed by its tokens. A superseded run has
 * no identities of roles, so a line whose last run is deleted gives none. */
static bool ask_line(struct store *store, struct run_row row, const char *name,
                     struct stored_token *out, struct fault *fault)
{
    struct run_row latest;
    int64_t before = 0;
    bool superseded = false;

    if (!store_find_token(store, name, &latest, fault))
        return false;
    while (row.key != before && row.key < latest.key) {
        before = row.key;
        if (!succession_is_stored(store, &row, &superseded, fault) ||
            (superseded && !step_along_line(store, &row, fault)))
            return false;
    }
    if (!read_identity(store, row.key, name, out, fault))
        return false;
    if (!role_spans_rollovers(out->role))
        *out = (struct stored_token){.role = ROLE_NONE};
    out->by_successor = true;
    return true;
}

bool token_look_up_identity(struct store *store, const struct run_row *row, const struct jwt *jwt,
                            struct stored_token *out, struct fault *fault)
{
    char name[DIGEST_TEXT_SIZE];
    const bool ok = read_identity(store, row->key, digest_format(&jwt->holder, name), out, fault) &&
                    (out->role != ROLE_NONE || ask_line(store, *row, name, out, fault));

    if (!ok || !jwt_has_audience(jwt, &out->audience))
        out->role = ROLE_NONE;
    return ok;
}

bool token_needs_lookup(const struct run *run, const struct digest *digest)
{
    const struct token *token;

    return run_is_superseded(run) &&
           ((token = tokens_find(run, digest)) == NULL || token->role != ROLE_AGENT);
}
