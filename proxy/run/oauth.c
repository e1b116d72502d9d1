#include "proxy/run/oauth.h"

#include "proxy/base/back_off.h"
#include "proxy/base/log.h"
#include "verifier/format/vocabulary.h"

#include <stdlib.h>

#define NO_TOKEN "Cordon has no access token for the upstream, and sent it nothing. "

enum {
    BUCKETS = 256,
    MOST_ANSWER_BYTES = 64 * 1024,
    FIRST_PAUSE_MS = 1000,
    LONGEST_PAUSE_MS = 30000,
    MOST_MARGIN_MS = 10000, /* A token is not sent in the last tenth of its life, up to this. */
    KEPT_IDLE_MS = 300000,  /* How long a grant without a token remembers its failures. */
    /* An upstream, which may be hostile, can have a few tokens dropped at once, and then one in
     * each period. */
    DROPS_AT_ONCE = 3,
    DROP_PERIOD_MS = 10000,
};

/* One client's token, and the request for the next. Times are by loop_now. */
struct grant {
    struct oauth_client *client; /* That of the upstream which wanted a token last. */
    struct buf authorization;
    uint64_t number;
    int64_t renew_at, usable_until;
    bool wanted; /* The token has been used, or a first one is asked for. */

    bool asking;
    bool in_form; /* The secret goes in the form, and not in a header. */
    bool proven;  /* That way has got a token. */
    struct fetch fetch;
    struct buf form;
    struct problem first_refusal; /* Of the secret in a header, while the form is tried. */

    struct problem failure;
    int64_t pause_ms; /* 0 unless the last request failed. */
    int64_t paused_until;
    int64_t drops_repaid_at;

    struct timer timer; /* The request's deadline, or else the next renewal or the grant's end. */
    LIST_HEAD(, oauth_wait) waits;
    LIST_ENTRY(grant) link;
};

static LIST_HEAD(grants, grant) buckets[BUCKETS];
static struct oauth_counts counts;

static struct grants *bucket_of(const struct oauth_client *client)
{
    return &buckets[client->key.bytes[0]];
}

static struct grant *find(const struct oauth_client *client)
{
    struct grant *grant;

    LIST_FOREACH (grant, bucket_of(client), link) {
        if (digest_equal(&grant->client->key, &client->key))
            break;
    }
    return grant;
}

static bool has_token_for(const struct grant *grant, const struct oauth_client *client)
{
    return loop_now() < grant->usable_until && client->refused_token != grant->number;
}

static bool is_paused(const struct grant *grant)
{
    return loop_now() < grant->paused_until;
}

static void forget(struct grant *grant)
{
    counts.failing -= grant->pause_ms > 0;
    LIST_REMOVE(grant, link);
    timer_stop(&grant->timer);
    fetch_end(&grant->fetch);
    buf_free(&grant->form);
    buf_free(&grant->authorization);
    oauth_client_release(grant->client);
    free(grant);
}

static int64_t later_of(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* Only a token that has been used is renewed, so an idle run soon asks for no more. */
static void schedule(struct grant *grant)
{
    const int64_t due = grant->wanted ? later_of(grant->renew_at, grant->paused_until)
                                      : later_of(grant->usable_until, loop_now()) + KEPT_IDLE_MS;

    if (!grant->asking)
        timer_start(&grant->timer, later_of(due - loop_now(), 0));
}

static void want(struct grant *grant, struct oauth_client *client)
{
    oauth_client_hold(client);
    oauth_client_release(grant->client);
    grant->client = client;
    if (grant->wanted)
        return;
    grant->wanted = true;
    schedule(grant);
}

/* Each wait ends by its own timer, since the loop bounds those in each turn. */
static void finish(struct grant *grant)
{
    struct oauth_wait *wait;

    grant->asking = false;
    grant->first_refusal.kind = PROBLEM_NONE;
    fetch_end(&grant->fetch);
    while ((wait = LIST_FIRST(&grant->waits)) != NULL) {
        LIST_REMOVE(wait, link);
        wait->overdue = false;
        timer_start(&wait->timer, 0);
    }
    schedule(grant);
}

static void fail(struct grant *grant, const struct problem *why)
{
    const bool keeps_kind =
        why->kind == PROBLEM_UPSTREAM_TIMEOUT || problem_cause(why) == CAUSE_PROXY;

    counts.failures++;
    counts.failing += grant->pause_ms == 0;
    grant->pause_ms = back_off_next(grant->pause_ms, FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
    grant->paused_until = loop_now() + grant->pause_ms;
    grant->failure.kind = PROBLEM_NONE;
    problem_set(&grant->failure, keeps_kind ? why->kind : PROBLEM_UPSTREAM_FAILED,
                NO_TOKEN "Asking its OAuth provider failed: %.400s", why->detail);
    log_with(LOG_WARNING, LOG_FIELDS(LOG_FIELD("clientId", grant->client->id)),
             "got no access token from an OAuth provider: %s", why->detail);
    grant->in_form &= grant->proven;
    grant->wanted &= grant->paused_until < grant->usable_until;
    finish(grant);
}

static void succeed(struct grant *grant, const struct oauth_answer *answer)
{
    const int64_t life = answer->lifetime_ms;

    if (grant->pause_ms > 0) {
        counts.failing--;
        log_with(LOG_INFO, LOG_FIELDS(LOG_FIELD("clientId", grant->client->id)),
                 "an OAuth provider gives access tokens again");
    }
    buf_free(&grant->authorization);
    grant->authorization = answer->authorization;
    grant->number = ++counts.tokens;
    grant->renew_at = loop_now() + life * 2 / 3;
    grant->usable_until = loop_now() + later_of(life - life / 10, life - MOST_MARGIN_MS);
    grant->pause_ms = 0;
    grant->proven = true;
    grant->wanted = false;
    finish(grant);
}

static void ask(struct grant *grant);

/* Whether a provider that takes the secret only in the form might answer so. */
static bool refuses_client(unsigned status, const char *error)
{
    return (status == 400 || status == 401) &&
           vocabulary_find(WORDS("", "invalid_client", "invalid_request", "access_denied"),
                           error) >= 0;
}

static void answered(struct fetch *fetch)
{
    struct grant *grant = CONTAINER_OF(fetch, struct grant, fetch);
    struct problem problem = fetch->problem;
    struct oauth_answer answer = {0};

    if (problem.kind == PROBLEM_NONE &&
        oauth_answer_read(fetch->status, &fetch->body, grant->client->secret, &answer, &problem)) {
        succeed(grant, &answer);
        return;
    }
    buf_free(&answer.authorization);
    if (grant->proven || !refuses_client(fetch->status, answer.error)) {
        grant->proven &= !refuses_client(fetch->status, answer.error);
        fail(grant, &problem);
    } else if (grant->in_form) {
        fail(grant, &grant->first_refusal);
    } else {
        grant->first_refusal = problem;
        grant->in_form = true;
        ask(grant);
    }
}

static void ask(struct grant *grant)
{
    struct fetch *fetch = &grant->fetch;
    struct buf basic = {0};

    fetch_end(fetch);
    buf_clear(&grant->form);
    oauth_client_ask(grant->client, &grant->form, grant->in_form ? NULL : &basic);
    if (!grant->in_form)
        fetch_add_header(fetch, "Authorization", buf_text(&basic));
    fetch_add_header(fetch, "Content-Type", "application/x-www-form-urlencoded");
    fetch_add_header(fetch, "Accept", "application/json");
    /* The grant's own deadline comes first, and holds for an answer that trickles in too. */
    fetch_start(fetch, &(struct fetch_plan){"POST",
                                            &(struct buf){.data = (char *)grant->client->token_url},
                                            &grant->form, INT64_C(2) * OAUTH_REQUEST_MS, answered,
                                            .repeatable = true, .most_bytes = MOST_ANSWER_BYTES});
    buf_free(&basic);
}

/* Whether the upstream that used the token last is gone or changed, so that the secret may be void.
 * A first token is still fetched, since a new run leaves memory until its first request. */
static bool is_abandoned(const struct grant *grant)
{
    return grant->number != 0 && grant->client->holders == 1 && LIST_EMPTY(&grant->waits);
}

static void fall_due(struct timer *timer)
{
    struct grant *grant = CONTAINER_OF(timer, struct grant, timer);
    struct problem late = {0};

    if (grant->asking) {
        problem_set(&late, PROBLEM_UPSTREAM_TIMEOUT, "it did not answer within %d ms",
                    OAUTH_REQUEST_MS);
        fail(grant, &late);
    } else if (grant->wanted && is_abandoned(grant)) {
        grant->wanted = false;
        schedule(grant);
    } else if (grant->wanted) {
        grant->asking = true;
        timer_start(timer, OAUTH_REQUEST_MS);
        ask(grant);
    } else {
        forget(grant);
    }
}

/* NULL when memory runs out. The caller has a new grant's timer started, by wanting it. */
static struct grant *find_or_add(struct oauth_client *client)
{
    struct grant *grant = find(client);

    if (grant == NULL && (grant = calloc(1, sizeof *grant)) != NULL) {
        grant->client = oauth_client_hold(client);
        grant->timer.fire = fall_due;
        LIST_INSERT_HEAD(bucket_of(client), grant, link);
    }
    return grant;
}

bool oauth_is_ready(const struct oauth_client *client, struct problem *problem)
{
    const struct grant *grant = client != NULL ? find(client) : NULL;

    if (grant == NULL)
        return client == NULL;
    if (!has_token_for(grant, client) && is_paused(grant))
        *problem = grant->failure;
    return has_token_for(grant, client);
}

void oauth_prepare(struct oauth_client *client)
{
    struct grant *grant = client != NULL && find(client) == NULL ? find_or_add(client) : NULL;

    if (grant != NULL)
        want(grant, client);
}

static void end_wait(struct timer *timer)
{
    struct oauth_wait *wait = CONTAINER_OF(timer, struct oauth_wait, timer);

    if (wait->overdue)
        LIST_REMOVE(wait, link);
    wait->done(wait);
}

bool oauth_await(struct oauth_client *client, struct oauth_wait *wait, int64_t timeout_ms,
                 struct problem *problem)
{
    struct grant *grant = find_or_add(client);

    if (grant == NULL) {
        problem_no_memory(problem);
        return false;
    }
    wait->timer.fire = end_wait;
    wait->overdue = !is_paused(grant); /* It stays so unless the request ends in time. */
    timer_start(&wait->timer, wait->overdue ? timeout_ms : 0);
    if (wait->overdue) {
        LIST_INSERT_HEAD(&grant->waits, wait, link);
        want(grant, client);
    }
    return true;
}

void oauth_overdue(struct problem *problem)
{
    problem_set(problem, PROBLEM_UPSTREAM_TIMEOUT,
                NO_TOKEN "Its OAuth provider did not answer within the upstream's timeoutMs");
}

uint64_t oauth_authorize(struct oauth_client *client, struct fetch *fetch)
{
    struct grant *grant = client != NULL ? find(client) : NULL;

    if (grant == NULL || grant->number == 0)
        return 0;
    fetch_add_header(fetch, "Authorization", buf_text(&grant->authorization));
    want(grant, client);
    return grant->number;
}

void oauth_note_answer(struct oauth_client *client, uint64_t number, const struct fetch *fetch)
{
    struct grant *grant = client != NULL && fetch->status == 401 ? find(client) : NULL;

    if (grant == NULL || grant->number != number || !has_token_for(grant, client))
        return;
    if (loop_now() < grant->renew_at) {
        if (grant->drops_repaid_at - loop_now() > (DROPS_AT_ONCE - 1) * (int64_t)DROP_PERIOD_MS)
            return;
        grant->drops_repaid_at = later_of(grant->drops_repaid_at, loop_now()) + DROP_PERIOD_MS;
        grant->renew_at = 0;
    }
    client->refused_token = number;
    counts.dropped++;
    log_with(LOG_WARNING, LOG_FIELDS(LOG_FIELD("clientId", client->id)),
             "an upstream answered 401, so its access token is replaced");
    schedule(grant);
}

const struct oauth_counts *oauth_counts(void)
{
    return &counts;
}

void oauth_close(void)
{
    for (size_t i = 0; i < BUCKETS; i++) {
        for (struct grant *grant = LIST_FIRST(&buckets[i]), *next; grant != NULL; grant = next) {
            next = LIST_NEXT(grant, link);
            forget(grant);
        }
    }
}
