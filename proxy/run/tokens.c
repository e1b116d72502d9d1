#include "proxy/run/tokens.h"

#include "journal/emit.h"
#include "journal/store/stored.h"
#include "proxy/base/text.h"
#include "proxy/base/tree.h"

#include <stdlib.h>
#include <string.h>

enum {
    LONG_AGO = 1 /* A time of revocation that no change of the clock can undo. */
};

const char *const role_names[] = {"admin", "defence", "auditor", "agent", NULL};

struct digest token_digest(const char *text)
{
    return digest_of(text, strlen(text));
}

char *token_make(char text[TOKEN_TEXT_SIZE], struct problem *problem)
{
    text[0] = '\0';
    if (!text_random(text, TOKEN_TEXT_SIZE / 2))
        problem_no_memory(problem);
    return text;
}

bool token_is_valid(const struct token *token, struct problem *problem)
{
    return !token->revoked ||
           PROBLEM(problem,
                   token->role == ROLE_AGENT ? PROBLEM_PERMIT_REVOKED : PROBLEM_UNAUTHENTICATED,
                   "this token has been revoked");
}

struct token *tokens_find(const struct run *run, const struct digest *digest)
{
    return tree_find(&run->tokens, digest, digest_compare);
}

const struct token *tokens_add(struct run *run, const struct token *token, struct problem *problem)
{
    struct token *copy = malloc(sizeof *copy);
    const struct token *found = NULL;

    if (copy != NULL) {
        *copy = *token;
        found = tree_add(&run->tokens, copy, digest_compare);
    }
    if (found != NULL && found == copy)
        return copy;
    if (found != NULL)
        problem_set(problem, PROBLEM_INVALID_REQUEST, "each agent needs a \"token\" of its own");
    problem_no_memory(problem);
    free(copy);
    return NULL;
}

void tokens_save(struct run *run, const struct token *token)
{
    char name[DIGEST_TEXT_SIZE];
    struct buf value = {0};

    emit_open(&value, NULL, '{');
    emit_string(&value, "role", role_names[token->role]);
    if (token->role == ROLE_AGENT)
        emit_string(&value, "agent", run->agents[token->agent].name);
    if (token->revoked_at != 0)
        emit_int(&value, "revokedAt", token->revoked_at);
    emit_close(&value, '}');
    queue_put(&run->journal.queue,
              (struct fact_key){FACT_TOKEN, digest_format(&token->digest, name), 0}, &value);
}

static void save_item(void *token, void *run)
{
    tokens_save(run, token);
}

void tokens_save_all(struct run *run)
{
    tree_each(&run->tokens, save_item, run);
}

void tokens_free(struct run *run)
{
    tree_free(&run->tokens);
}

struct revocation {
    struct run *run;
    const struct token *model;
    int64_t at;
};

static void revoke_item(void *item, void *context)
{
    const struct revocation *revocation = context;
    struct token *token = item;

    if (token->role != revocation->model->role || token->agent != revocation->model->agent ||
        (token->revoked_at != 0 && token->revoked_at <= revocation->at))
        return;
    token->revoked_at = revocation->at;
    tokens_save(revocation->run, token);
}

void tokens_revoke(struct run *run, const struct token *model, int64_t grace_ms)
{
    tree_each(
        &run->tokens, revoke_item,
        &(struct revocation){run, model, grace_ms > 0 ? journal_clock_ms() + grace_ms : LONG_AGO});
}

static void settle_item(void *item, void *context)
{
    struct token *token = item;
    struct run *run = context;

    token->revoked |= token->revoked_at != 0 && token->revoked_at <= journal_clock_ms();
    if (token->revoked)
        return;
    if (token->role == ROLE_AGENT)
        run->agents[token->agent].revoked = false;
    if (token->revoked_at != 0 && (run->next_expiry == 0 || token->revoked_at < run->next_expiry))
        run->next_expiry = token->revoked_at;
}

void tokens_settle(struct run *run)
{
    run->next_expiry = 0;
    for (size_t i = 0; i < run_names(run)->count; i++)
        run->agents[i].revoked = true;
    tree_each(&run->tokens, settle_item, run);
}

static void finalize_item(void *item, void *run)
{
    struct token *token = item;

    if (token->revoked && token->revoked_at != LONG_AGO) {
        token->revoked_at = LONG_AGO;
        tokens_save(run, token);
    }
}

void tokens_expire(struct run *run)
{
    if (run->next_expiry == 0 || run->next_expiry > journal_clock_ms())
        return;
    tokens_settle(run);
    tree_each(&run->tokens, finalize_item, run);
    run_wake_all(run);
}

static bool read_role(void *role, const struct fact_key *key, const cJSON *value)
{
    const char *name = stored_string(value, "role");

    (void)key;
    return name != NULL && (*(int *)role = vocabulary_find(role_names, name)) > ROLE_ADMIN;
}

bool tokens_load(void *context, const struct fact_key *key, const cJSON *value)
{
    const char *agent = stored_string(value, "agent");
    struct run *run = context;
    struct problem problem = {0};
    struct token token = {.revoked_at = stored_int(value, "revokedAt", 0)};
    int role;

    if (!read_role(&role, key, value) || !digest_parse(key->name, strlen(key->name), &token.digest))
        return false;
    token.role = role;
    if (role == ROLE_AGENT && (agent == NULL || !names_find(run_names(run), agent, &token.agent)))
        return false;
    return tokens_add(run, &token, &problem) != NULL;
}

static bool read_standing_role(void *role, const struct fact_key *key, const cJSON *value)
{
    return (stored_int(value, "revokedAt", INT64_MAX) <= journal_clock_ms() &&
            stored_string(value, "agent") == NULL) ||
           read_role(role, key, value);
}

bool tokens_stored_role(struct store *store, int64_t run, const struct digest *digest, int *role,
                        struct fault *fault)
{
    char name[DIGEST_TEXT_SIZE];

    return stored_objects(store, run, (struct fact_key){FACT_TOKEN, digest_format(digest, name), 0},
                          read_standing_role, role, fault);
}

bool tokens_agent_is_revoked(const struct run *run, uint32_t agent)
{
    return run->agents[agent].revoked;
}
