#include "proxy/run/tokens.h"

#include "journal/emit.h"
#include "journal/store/stored.h"
#include "proxy/base/text.h"
#include "proxy/base/tree.h"
#include "proxy/run/children.h"
#include "proxy/run/component.h"
#include "proxy/run/declarations.h"
#include "proxy/run/identities.h"
#include "proxy/run/members.h"
#include "proxy/run/quotas.h"
#include "proxy/run/roster.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    HINTS = 1 << 16,
    TOKEN_MIN = 32,
    TOKEN_MAX = 1024,
};

/* A revoked token belongs to the team, so that no later run has to store it. */
struct old_token {
    struct digest digest;
    enum role role;
    const struct teammate *agent; /* NULL for another role. */
    int64_t departures;           /* The agent's, then. */
};

struct tokens {
    void *old;           /* Of struct old_token. */
    void *tree;          /* Of struct token. */
    int64_t next_expiry; /* When the next token stops working, as token.revoked_at. */
    bool revoked[];      /* By agent: as tokens_agent_is_revoked. */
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

static struct {
    struct digest digests[2]; /* The admin's, and the one for metrics. */
    size_t count;
} reserved;

void token_reserve(const struct digest *digest)
{
    reserved.digests[reserved.count++ % COUNT_OF(reserved.digests)] = *digest;
}

const char *token_choose(struct input in, const cJSON *given, char made[TOKEN_TEXT_SIZE])
{
    const char *text = input_string(in, given, token_make(made, in.problem));
    const struct digest digest = token_digest(text);

    if (given != NULL && (!text_is_printable(text, TOKEN_MIN, TOKEN_MAX) || strchr(text, ' ')))
        input_reject(in, given, "32 to 1024 printable ASCII characters, with no spaces");
    for (size_t i = 0; given != NULL && i < COUNT_OF(reserved.digests); i++) {
        if (digest_equal(&digest, &reserved.digests[i]))
            input_reject(in, given, "one that no one else has");
    }
    return text;
}

static _Atomic uint64_t defence_hints[HINTS];

static uint64_t hint_of(const struct digest *digest)
{
    uint64_t hint;

    memcpy(&hint, digest, sizeof hint);
    return hint;
}

void token_note_defence(const struct digest *digest)
{
    defence_hints[hint_of(digest) % HINTS] = hint_of(digest);
}

bool token_seems_defence(const struct digest *digest)
{
    return defence_hints[hint_of(digest) % HINTS] == hint_of(digest);
}

bool token_is_valid(const struct token *token, struct problem *problem)
{
    if (token->expired)
        return PROBLEM(problem, PROBLEM_UNAUTHENTICATED, TOKEN_EXPIRED);
    return !token->revoked ||
           PROBLEM(problem,
                   token->role == ROLE_AGENT ? PROBLEM_PERMIT_REVOKED : PROBLEM_UNAUTHENTICATED,
                   "this token has been revoked");
}

struct token *tokens_find(const struct run *run, const struct digest *digest)
{
    struct token *token = tree_find(&run->tokens->tree, digest, digest_compare);
    const struct old_token *old =
        token == NULL ? tree_find(&run->tokens->old, digest, digest_compare) : NULL;
    uint32_t agent = 0;

    if (old == NULL)
        return token;
    if (old->agent != NULL && (old->departures != old->agent->departures ||
                               !names_find(run_names(run), old->agent->name, &agent)))
        return NULL;
    if ((token = malloc(sizeof *token)) == NULL)
        return NULL;
    *token = (struct token){*digest, old->role, agent, LONG_AGO, .revoked = true};
    if (tree_add(&run->tokens->tree, token, digest_compare) != NULL)
        return token;
    free(token);
    return NULL;
}

bool tokens_ever_revoked(const struct run *run, const struct digest *digest)
{
    const struct token *token = tree_find(&run->tokens->tree, digest, digest_compare);

    return token != NULL ? token->revoked_at != 0
                         : tree_find(&run->tokens->old, digest, digest_compare) != NULL;
}

/* Adds the token to the run's old ones, or brings the one that is there up to date. */
static bool keep_old(struct run *run, const struct old_token *model)
{
    struct old_token *old = tree_find(&run->tokens->old, model, digest_compare);

    if ((model->role == ROLE_AGENT && model->agent == NULL) ||
        (old == NULL && (old = malloc(sizeof *old)) == NULL))
        return false;
    *old = *model;
    if (tree_add(&run->tokens->old, old, digest_compare) != NULL)
        return true;
    free(old);
    return false;
}

/* Gives one of the run's revoked tokens to the team, and has `writer` store that. `has_left` means
 * that the roster has counted its agent's departure already. */
static void retire(struct run *run, const struct token *token, bool has_left, struct run *writer)
{
    const struct old_token *known = tree_find(&run->tokens->old, token, digest_compare);
    struct old_token old = {token->digest, .role = token->role};
    char name[DIGEST_TEXT_SIZE];
    struct buf value = {0};

    if (token->role == ROLE_AGENT &&
        (old.agent = roster_get(run, run_agent_name(run, token->agent))) != NULL)
        old.departures = old.agent->departures - has_left;
    if (known != NULL && known->agent == old.agent && known->departures == old.departures)
        return;
    value.failed = !keep_old(run, &old);
    emit_open(&value, NULL, '{');
    emit_string(&value, "role", role_names[token->role]);
    emit_string(&value, "agent", old.agent != NULL ? old.agent->name : NULL);
    emit_int(&value, "revokedAt", LONG_AGO);
    emit_int(&value, "departures", old.departures);
    emit_close(&value, '}');
    queue_put(run_queue(writer),
              (struct fact_key){FACT_OLD_TOKEN, digest_format(&token->digest, name), 0}, &value);
}

void tokens_retire_identity(struct run *next, struct run *old, const struct digest *holder,
                            uint32_t agent)
{
    retire(old, &(struct token){*holder, ROLE_AGENT, .agent = agent}, false, next);
}

const char *tokens_identity_retired_from(const struct run *run, const struct digest *holder)
{
    const struct old_token *old = tree_find(&run->tokens->old, holder, digest_compare);

    return old != NULL && old->agent != NULL ? old->agent->name : NULL;
}

const struct token *tokens_add(struct run *run, const struct token *token, struct problem *problem)
{
    struct token *copy = malloc(sizeof *copy);
    const struct token *found = NULL;

    if (token->role == ROLE_DEFENCE)
        token_note_defence(&token->digest);
    if (copy != NULL) {
        *copy = *token;
        found = tree_add(&run->tokens->tree, copy, digest_compare);
    }
    if (found != NULL && found == copy)
        return copy;
    if (found != NULL)
        problem_set(problem, PROBLEM_INVALID_REQUEST, "each agent needs a \"token\" of its own");
    problem_no_memory(problem);
    free(copy);
    return NULL;
}

struct search {
    uint32_t agent;
    struct token *found;
};

static void find_agents_item(void *item, void *context)
{
    struct search *search = context;
    struct token *token = item;

    if (token->role == ROLE_AGENT && token->agent == search->agent)
        search->found = token;
}

void tokens_forget(struct run *next, uint32_t agent)
{
    for (;;) {
        struct search search = {agent, NULL};

        tree_each(&next->tokens->tree, find_agents_item, &search);
        if (search.found == NULL)
            return;
        tree_remove(&next->tokens->tree, search.found, digest_compare);
        free(search.found);
    }
}

void tokens_save(struct run *run, const struct token *token)
{
    char name[DIGEST_TEXT_SIZE];
    struct buf value = {0};

    emit_open(&value, NULL, '{');
    emit_string(&value, "role", role_names[token->role]);
    if (token->role == ROLE_AGENT)
        emit_string(&value, "agent", run_agent_name(run, token->agent));
    if (token->revoked_at != 0)
        emit_int(&value, "revokedAt", token->revoked_at);
    if (token->expires_at != 0)
        emit_int(&value, "expiresAt", token->expires_at);
    emit_close(&value, '}');
    queue_put(run_queue(run), (struct fact_key){FACT_TOKEN, digest_format(&token->digest, name), 0},
              &value);
    if (token->revoked_at == LONG_AGO && !run_row(run)->sealed)
        retire(run, token, false, run);
}

static void save_item(void *token, void *run)
{
    tokens_save(run, token);
}

static void create(struct run *run)
{
    tree_each(&run->tokens->tree, save_item, run);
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
        &run->tokens->tree, revoke_item,
        &(struct revocation){run, model, grace_ms > 0 ? journal_clock_ms() + grace_ms : LONG_AGO});
}

static bool has_passed(int64_t at)
{
    return at != 0 && at <= journal_clock_ms();
}

void tokens_review_at(struct run *run, int64_t at)
{
    struct tokens *tokens = run->tokens;

    if (at != 0 && (tokens->next_expiry == 0 || at < tokens->next_expiry))
        tokens->next_expiry = at;
}

static bool is_withdrawn(const struct token *token)
{
    return token->revoked && !token->expired;
}

static void refresh_item(void *item, void *context)
{
    struct token *token = item;
    struct run *run = context;

    if (has_passed(token->revoked_at)) {
        token->revoked = true;
        token->expired = false;
    } else if (!token->revoked && has_passed(token->expires_at)) {
        token->revoked = token->expired = true;
    }
    if (is_withdrawn(token))
        return;
    if (token->role == ROLE_AGENT)
        run->tokens->revoked[token->agent] = false;
    tokens_review_at(run, token->revoked_at);
    /* An expiry that has passed stays due until tokens_expire has made it final. */
    if (token->expires_at != LONG_AGO)
        tokens_review_at(run, token->expires_at);
}

void tokens_refresh(struct run *run)
{
    run->tokens->next_expiry = 0;
    for (uint32_t i = 0; i < run_names(run)->count; i++)
        run->tokens->revoked[i] = !member_is_store(run, i);
    tree_each(&run->tokens->tree, refresh_item, run);
    identities_refresh(run);
}

static void finalize_item(void *item, void *run)
{
    struct token *token = item;
    int64_t *end = token->expired ? &token->expires_at : &token->revoked_at;

    if (token->revoked && *end != LONG_AGO) {
        *end = LONG_AGO;
        tokens_save(run, token);
    }
}

void tokens_expire(struct run *run)
{
    if (!has_passed(run->tokens->next_expiry))
        return;
    tokens_refresh(run);
    tree_each(&run->tokens->tree, finalize_item, run);
    quotas_review(run, true);
    run_wake_all(run);
}

int token_stored_role(const cJSON *fact)
{
    const char *name = stored_string(fact, "role");
    const int role = name != NULL ? vocabulary_find(role_names, name) : ROLE_NONE;

    return role > ROLE_ADMIN ? role : ROLE_NONE;
}

static bool load_token(void *context, const struct fact_key *key, const cJSON *value)
{
    const char *agent = stored_string(value, "agent");
    struct run *run = context;
    struct problem problem = {0};
    struct token token = {.revoked_at = stored_int(value, "revokedAt", 0),
                          .expires_at = stored_int(value, "expiresAt", 0)};
    const int role = token_stored_role(value);

    if (key->number == IDENTITY_FACT)
        return true;
    if (role == ROLE_NONE || !digest_parse(key->name, strlen(key->name), &token.digest))
        return false;
    token.role = (enum role)role;
    if (role == ROLE_AGENT && (agent == NULL || !names_find(run_names(run), agent, &token.agent)))
        return false;
    return tokens_add(run, &token, &problem) != NULL;
}

static bool load_old_token(void *run, const struct fact_key *key, const cJSON *value)
{
    const char *agent = stored_string(value, "agent");
    const int role = token_stored_role(value);
    struct old_token old = {.role = (enum role)role,
                            .agent = agent != NULL ? roster_get(run, agent) : NULL,
                            .departures = stored_int(value, "departures", 0)};

    return role != ROLE_NONE && digest_parse(key->name, strlen(key->name), &old.digest) &&
           keep_old(run, &old);
}

bool tokens_agent_is_revoked(const struct run *run, uint32_t agent)
{
    return run->tokens->revoked[agent];
}

static bool load(struct run *run, struct store *store, struct fault *fault)
{
    if (!component_load_facts(run, store, FACT_TOKEN, load_token, fault) ||
        (!run_takes_over(run) &&
         !component_load_facts(run, store, FACT_OLD_TOKEN, load_old_token, fault)))
        return false;
    tokens_refresh(run);
    return true;
}

struct inheritance {
    struct run *next;
    const struct run *old;
    struct problem *problem;
};

static void take_token(void *item, void *context)
{
    const struct inheritance *runs = context;
    struct token token = *(const struct token *)item;

    if (!is_withdrawn(&token) &&
        (token.role != ROLE_AGENT ||
         successor_agent(runs->next, runs->old, token.agent, &token.agent)))
        tokens_add(runs->next, &token, runs->problem);
}

/* The tokens are taken this early so that a newcomer cannot be given one of them. `create` stores
 * them. */
static void plan_inheritance(struct run *next, const struct run *old, struct problem *problem)
{
    tree_each(&old->tokens->tree, take_token, &(struct inheritance){next, old, problem});
}

/* Only a token that the release revoked, or whose grace has just ended, is not the team's yet. The
 * grace or the limited life of a token whose agent leaves ends here, and so do the tokens of an
 * agent that leaves contained. */
static void retire_item(void *item, void *context)
{
    struct run **runs = context;
    const struct token *token = item;
    const bool has_left = token->role == ROLE_AGENT && !agent_stays(runs[0], runs[1], token->agent);

    if (is_withdrawn(token) ||
        (has_left && (token->revoked_at != 0 || token->expires_at != 0 ||
                      left_the_team(runs[0], run_agent_name(runs[1], token->agent), "isolated"))))
        retire(runs[1], token, has_left, runs[0]);
}

static void take_over(struct run *next, struct run *old)
{
    next->tokens->old = old->tokens->old;
    old->tokens->old = NULL;
}

static void inherit(struct run *next, struct run *old)
{
    tree_each(&old->tokens->tree, retire_item, (struct run *[]){next, old});
    children_end_for_rollover(next, old);
    account_rename_team(quotas_team(run_row(old)), quotas_team(run_row(next)));
}

static void free_state(struct run *run)
{
    tree_free(&run->tokens->tree);
    tree_free(&run->tokens->old);
}

const struct component tokens_component = {
    .size = sizeof(struct tokens),
    .agent_size = sizeof(bool),
    .create = create,
    .load = load,
    .sweep = tokens_expire,
    .plan_inheritance = plan_inheritance,
    .inherit = inherit,
    .take_over = take_over,
    .free = free_state,
};
