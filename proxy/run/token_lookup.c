#include "proxy/run/token_lookup.h"

#include "proxy/run/succession.h"

#include <stdio.h>

static bool copy_token(void *context, const struct fact_key *key, const cJSON *value)
{
    struct stored_token *token = context;
    const char *agent = stored_string(value, "agent");

    (void)key;
    snprintf(token->agent, sizeof token->agent, "%s", agent != NULL ? agent : "");
    token->role = token_stored_role(value);
    token->revoked = stored_int(value, "revokedAt", INT64_MAX) <= journal_clock_ms();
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

static bool copy_shared_name(void *name, const struct fact_key *key, const cJSON *value)
{
    if (role_spans_rollovers(token_stored_role(value)))
        snprintf(name, DIGEST_TEXT_SIZE, "%s", key->name);
    return true;
}

/* Whether `last` comes after the run in one line. */
static bool is_of_line(struct store *store, int64_t run, int64_t last, bool *out,
                       struct fault *fault)
{
    char name[DIGEST_TEXT_SIZE] = "";
    struct stored_token shared;

    if (!stored_objects(store, run, (struct fact_key){.kind = FACT_TOKEN}, copy_shared_name, name,
                        fault) ||
        !read_token(store, last, name, &shared, fault))
        return false;
    *out = role_spans_rollovers(shared.role);
    return true;
}

/* Replaces what a superseded run has of a token with what the last run of its line has. */
static bool ask_last_run(struct store *store, int64_t run, const char *name,
                         struct stored_token *token, struct fault *fault)
{
    bool of_line = token->role != ROLE_NONE, superseded;
    struct run_row last;

    token->role = ROLE_NONE;
    if (!store_find_token(store, name, &last, fault))
        return false;
    if (last.key == 0)
        return true;
    if (!read_token(store, last.key, name, token, fault) ||
        !succession_is_stored(store, &last, &superseded, fault))
        return false;
    if (!of_line && role_spans_rollovers(token->role) &&
        !is_of_line(store, run, last.key, &of_line, fault))
        return false;
    if (superseded || !of_line || !role_spans_rollovers(token->role))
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
    if (token.role == ROLE_AGENT || !token.revoked)
        *out = token;
    return true;
}

bool token_needs_lookup(const struct run *run, const struct digest *digest)
{
    const struct token *token;

    return run_is_superseded(run) &&
           ((token = tokens_find(run, digest)) == NULL || token->role != ROLE_AGENT);
}
