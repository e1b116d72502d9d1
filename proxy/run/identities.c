#include "proxy/run/identities.h"

#include "journal/emit.h"
#include "proxy/base/edit.h"
#include "proxy/base/tree.h"
#include "proxy/identity/issuers.h"
#include "proxy/run/component.h"
#include "proxy/run/declarations.h"
#include "proxy/run/isolation.h"
#include "proxy/run/roster.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_ISSUERS = 16,
    MOST_SUBJECTS = 1000, /* Of one role. */
};

struct identities {
    void *tree;   /* Of struct identity. */
    cJSON *roles; /* The setting, or NULL. */
    char *issuers[MOST_ISSUERS];
    size_t issuer_count;
    LIST_HEAD(, jwt_token) watched;
    cJSON *settings[]; /* By agent. */
};

static const struct identity *find(const struct run *run, const struct digest *holder)
{
    return tree_find(&run->identities->tree, holder, digest_compare);
}

const struct identity *identities_match(const struct run *run, const struct jwt *jwt)
{
    const struct identity *identity = find(run, &jwt->holder);

    return identity != NULL && jwt_has_audience(jwt, &identity->audience) ? identity : NULL;
}

const char *identities_mismatch(const struct run *run, const struct jwt *jwt)
{
    return find(run, &jwt->holder) != NULL ? JWT_WRONG_AUDIENCE : JWT_WRONG_HOLDER;
}

/* The keys are fetched ahead of need, so that no request waits for them. */
static void want_keys(struct run *run)
{
    for (size_t i = 0; i < run->identities->issuer_count && !run_row(run)->sealed; i++)
        issuers_want(run->identities->issuers[i]);
}

size_t identities_failing_issuers(const struct run *run)
{
    size_t count = 0;

    for (size_t i = 0; i < run->identities->issuer_count && !run_row(run)->sealed; i++)
        count += issuers_is_failing(run->identities->issuers[i]);
    return count;
}

bool identities_has_roles(const struct run *run)
{
    return run->identities->roles != NULL;
}

static struct identity *of_agent(const struct run *run, uint32_t agent)
{
    const cJSON *setting = identity_setting(run, agent);
    struct digest holder;

    if (setting == NULL)
        return NULL;
    holder = jwt_holder_digest(stored_string(setting, "issuer"), stored_string(setting, "subject"));
    return tree_find(&run->identities->tree, &holder, digest_compare);
}

void identities_forget(struct run *next, uint32_t agent)
{
    struct identity *identity = of_agent(next, agent);

    tree_remove(&next->identities->tree, identity, digest_compare);
    free(identity);
    cJSON_Delete(next->identities->settings[agent]);
    next->identities->settings[agent] = NULL;
}

const cJSON *identity_setting(const struct run *run, uint32_t agent)
{
    return run->identities->settings[agent];
}

void identities_emit(struct buf *out, const struct run *run)
{
    const cJSON *role;

    if (run->identities->tree == NULL)
        return;
    emit_open(out, "identities", '{');
    emit_open(out, "agents", '{');
    for (uint32_t agent = 0; agent < run_names(run)->count; agent++) {
        if (identity_setting(run, agent) != NULL)
            emit_canonical(out, run_agent_name(run, agent), identity_setting(run, agent));
    }
    emit_close(out, '}');
    cJSON_ArrayForEach (role, run->identities->roles) {
        if (input_get(role, "identity") != NULL)
            emit_canonical(out, role->string, input_get(role, "identity"));
    }
    emit_close(out, '}');
}

void identities_revoke(struct run *run, uint32_t agent)
{
    const struct identity *identity = of_agent(run, agent);
    char name[DIGEST_TEXT_SIZE];

    if (identity != NULL)
        roster_count_revocation(run, digest_format(&identity->holder, name));
}

static bool predates_revocation(struct run *run, const struct jwt *jwt, const char *name)
{
    const struct teammate *teammate = roster_get(run, name);

    return teammate == NULL ||
           (teammate->revoked_at != 0 && jwt->issued_at <= teammate->revoked_at);
}

/* A JWT that is older than the last revocation of its agent, or of its holder, stays revoked when
 * the agent comes back. */
static bool is_revoked(struct run *run, const struct token *token)
{
    char holder[DIGEST_TEXT_SIZE];

    return token->role == ROLE_AGENT &&
           (tokens_agent_is_revoked(run, token->agent) ||
            predates_revocation(run, token->jwt, run_agent_name(run, token->agent)) ||
            predates_revocation(run, token->jwt, digest_format(&token->jwt->holder, holder)));
}

static void review(struct run *run, struct token *token)
{
    if (token->revoked)
        return;
    token->expired = token->expires_at <= journal_clock_ms();
    token->revoked = token->expired || is_revoked(run, token);
    if (!token->revoked)
        tokens_review_at(run, token->expires_at);
}

/* The token has its holder's digest, so an idempotency key outlasts the JWT that brought it. */
struct token *identities_admit(struct run *run, const struct identity *identity,
                               const struct jwt *jwt, struct jwt_token *out)
{
    out->token = (struct token){jwt->holder, identity->role, identity->agent,
                                .expires_at = jwt->ends_at, .jwt = jwt};
    review(run, &out->token);
    return &out->token;
}

void identities_watch(struct run *run, struct jwt_token *token)
{
    identities_leave(token);
    LIST_INSERT_HEAD(&run->identities->watched, token, link);
    token->is_listed = true;
}

void identities_leave(struct jwt_token *token)
{
    if (token->is_listed)
        LIST_REMOVE(token, link);
    token->is_listed = false;
}

static bool is_same_agent(const struct run *next, const struct identity *identity,
                          const struct run *old, uint32_t agent)
{
    return identity != NULL && identity->role == ROLE_AGENT &&
           strcmp(run_agent_name(next, identity->agent), run_agent_name(old, agent)) == 0;
}

struct token *identities_follow(struct run *next, const struct run *old, struct token *token)
{
    const struct identity *identity = identities_match(next, token->jwt);

    if (!is_same_agent(next, identity, old, token->agent))
        return NULL;
    token->agent = identity->agent;
    review(next, token);
    identities_watch(next, CONTAINER_OF(token, struct jwt_token, token));
    return token;
}

void identities_refresh(struct run *run)
{
    struct jwt_token *each;

    LIST_FOREACH (each, &run->identities->watched, link)
        review(run, &each->token);
}

static const char *read_text(struct input in, const cJSON *value)
{
    const char *text = input_string(in, value, "");
    const size_t len = strlen(text);

    if (input_ok(in) && (len == 0 || len > JWT_TEXT_MAX || (unsigned char)text[0] <= ' ' ||
                         (unsigned char)text[len - 1] <= ' '))
        input_reject(in, value, "1 to 255 bytes, with no space or line break at either end");
    return text;
}

/* The run's own copy of the URL, or NULL with a problem. */
static const char *read_issuer(struct identities *all, struct input in, const cJSON *value)
{
    const char *url = read_text(in, value);

    if (input_ok(in) && (!issuer_url_is_safe(url) || strpbrk(url, "?@") != NULL))
        input_reject(in, value, "an https URL, or an http one on loopback, with no user or query");
    for (size_t i = 0; i < all->issuer_count; i++) {
        if (strcmp(all->issuers[i], url) == 0)
            return all->issuers[i];
    }
    if (all->issuer_count == MOST_ISSUERS)
        problem_set(in.problem, in.invalid, "a run may have %d issuers", MOST_ISSUERS);
    if (input_ok(in) && (all->issuers[all->issuer_count] = strdup(url)) == NULL)
        problem_no_memory(in.problem);
    return input_ok(in) ? all->issuers[all->issuer_count++] : NULL;
}

static const char *name_of(const struct run *run, const struct identity *identity)
{
    return identity->role == ROLE_AGENT ? run_agent_name(run, identity->agent)
                                        : role_names[identity->role];
}

static void add_subject(struct run *run, struct input in, const struct identity *model,
                        const cJSON *value)
{
    const char *subject = read_text(in, value);
    const struct identity *found = NULL;
    struct identity *identity;

    if (!input_ok(in))
        return;
    if ((identity = malloc(sizeof *identity)) != NULL) {
        *identity = *model;
        identity->holder = jwt_holder_digest(model->issuer, subject);
        found = tree_add(&run->identities->tree, identity, digest_compare);
    }
    if (found == NULL)
        problem_no_memory(in.problem);
    else if (found == identity)
        return;
    else if (found->role != model->role || found->agent != model->agent)
        problem_set(in.problem, in.invalid,
                    "\"%s\" and \"%s\" have the same issuer and subject, so one JWT could be "
                    "either's: give each a \"subject\" of its own",
                    name_of(run, found), name_of(run, model));
    free(identity);
}

static void read_identity(struct run *run, struct input in, struct identity model,
                          const cJSON *value)
{
    const cJSON *subject, *each;
    const char *audience;

    if (input_object(in, value, WORDS("issuer", "audience", "subject")) == NULL)
        return;
    model.issuer = read_issuer(run->identities, in, input_need(in, value, "issuer"));
    audience = read_text(in, input_need(in, value, "audience"));
    model.audience = digest_of(audience, strlen(audience));
    subject = input_need(in, value, "subject");
    if (model.role == ROLE_AGENT || !cJSON_IsArray(subject)) {
        add_subject(run, in, &model, subject);
        return;
    }
    if (subject->child == NULL || cJSON_GetArraySize(subject) > MOST_SUBJECTS)
        input_reject(in, subject, "a string, or a list of 1 to 1000");
    cJSON_ArrayForEach (each, subject)
        add_subject(run, in, &model, each);
}

static cJSON *copy_setting(struct input in, const cJSON *value)
{
    cJSON *copy = value != NULL ? cJSON_Duplicate(value, true) : NULL;

    if (value != NULL && copy == NULL)
        problem_no_memory(in.problem);
    return copy;
}

static void configure(struct run *run, struct input in, const cJSON *settings)
{
    const cJSON *roles =
        input_object(in, input_get(settings, "roles"), WORDS("defence", "auditor"));
    const cJSON *own = NULL;
    uint32_t agent;

    while ((own = component_agent_settings(settings, own, run, &agent)) != NULL) {
        read_identity(run, in, (struct identity){.role = ROLE_AGENT, .agent = agent},
                      input_get(own, "identity"));
        run->identities->settings[agent] = copy_setting(in, input_get(own, "identity"));
    }
    for (enum role role = ROLE_DEFENCE; role <= ROLE_AUDITOR; role++) {
        own = input_object(in, input_get(roles, role_names[role]), WORDS("identity"));
        read_identity(run, in, (struct identity){.role = role}, input_get(own, "identity"));
    }
    run->identities->roles = copy_setting(in, roles);
}

static struct fact_key key_of(const struct identity *identity, char name[DIGEST_TEXT_SIZE])
{
    return (struct fact_key){FACT_TOKEN, digest_format(&identity->holder, name), IDENTITY_FACT};
}

static void save_item(void *item, void *run)
{
    const struct identity *identity = item;
    char name[DIGEST_TEXT_SIZE];
    struct buf value = {0};

    emit_open(&value, NULL, '{');
    emit_string(&value, "role", role_names[identity->role]);
    if (identity->role == ROLE_AGENT)
        emit_string(&value, "agent", name_of(run, identity));
    emit_string(&value, "issuer", identity->issuer);
    emit_digest(&value, "audience", &identity->audience);
    emit_close(&value, '}');
    queue_put(run_queue(run), key_of(identity, name), &value);
}

static void create(struct run *run)
{
    tree_each(&run->identities->tree, save_item, run);
    want_keys(run);
}

static bool is_contained(const struct run *next, const struct run *old,
                         const struct identity *identity)
{
    const struct isolation *isolation = isolation_of(old, identity->agent);

    return tokens_agent_is_revoked(old, identity->agent) || isolation->pinned ||
           isolation->cut_off || isolation->lost.count > 0 ||
           left_the_team(next, name_of(old, identity), "isolated");
}

bool identities_would_free(const struct run *next, const struct run *old, uint32_t agent)
{
    const struct identity *identity = of_agent(next, agent), *before;
    const char *name = NULL;

    if (identity == NULL)
        return false;
    if ((before = find(old, &identity->holder)) == NULL || before->role != ROLE_AGENT)
        name = tokens_identity_retired_from(old, &identity->holder);
    else if (is_contained(next, old, before))
        name = name_of(old, before);
    return name != NULL && strcmp(name, name_of(next, identity)) != 0;
}

/* The last run of a line decides on the roles, so the old run's facts of them go. The team
 * remembers an identity that a contained agent loses, so that it cannot come back under another
 * name. */
static void pass_item(void *item, void *context)
{
    const struct identity *identity = item;
    struct run *next = ((struct run **)context)[0], *old = ((struct run **)context)[1];
    char name[DIGEST_TEXT_SIZE];

    if (identity->role != ROLE_AGENT)
        queue_erase(run_queue(old), key_of(identity, name));
    else if (!is_same_agent(next, find(next, &identity->holder), old, identity->agent) &&
             is_contained(next, old, identity))
        tokens_retire_identity(next, old, &identity->holder, identity->agent);
}

static void inherit(struct run *next, struct run *old)
{
    tree_each(&old->identities->tree, pass_item, (struct run *[]){next, old});
}

static void free_state(struct run *run)
{
    struct identities *all = run->identities;

    while (!LIST_EMPTY(&all->watched))
        identities_leave(LIST_FIRST(&all->watched));
    tree_free(&all->tree);
    cJSON_Delete(all->roles);
    for (size_t i = 0; i < all->issuer_count; i++)
        free(all->issuers[i]);
    for (uint32_t agent = 0; agent < run_names(run)->count; agent++)
        cJSON_Delete(all->settings[agent]);
}

const struct component identities_component = {
    .size = sizeof(struct identities),
    .agent_size = sizeof(cJSON *),
    .configure = configure,
    .create = create,
    .sweep = want_keys,
    .inherit = inherit,
    .free = free_state,
};
