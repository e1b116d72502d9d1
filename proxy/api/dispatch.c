#include "proxy/api/dispatch.h"

#include "proxy/api/admission.h"
#include "proxy/api/lookup_queue.h"
#include "proxy/api/metrics.h"
#include "proxy/api/pass_on.h"
#include "proxy/api/stopping.h"
#include "proxy/http/cors.h"
#include "proxy/run/lease.h"
#include "proxy/run/quotas.h"
#include "proxy/run/registry.h"
#include "proxy/run/token_lookup.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    /* A request whose run is on the move is repeated, more and more slowly, for longer than it
     * takes the lease of a dead owner to end. */
    MOST_PAUSE_MS = 100,
    PATIENCE_MS = 8000,
};

/* Asks the store about a run and a token, when memory cannot answer for both. */
struct lookup {
    struct admission *admission;
    struct queued_lookup queued;
    struct run_row row;
    struct stored_token token;
    struct run_waiter waiter;
};

static void locate(struct admission *admission);

static struct token admin = {.role = ROLE_ADMIN};

void dispatch_set_admin_token(const char *text)
{
    admin.digest = token_digest(text);
    token_reserve(&admin.digest);
}

static void release(struct request *request)
{
    struct admission *admission = request->owner;

    admission_leave(admission, false);
    free(admission->jwt);
    free(admission);
}

static void refuse_untouched(struct request *request, enum problem_kind kind, const char *why)
{
    struct admission *admission = request->owner;
    struct problem problem = {0};

    timer_stop(&admission->pause);
    problem_set(&problem, kind, "%s, and nothing was done: try again", why);
    request_add_header(request, UNTOUCHED_HEADER, "true");
    request_fail(request, &problem);
}

static void stop_repeating(struct request *request)
{
    refuse_untouched(request, PROBLEM_SHUTTING_DOWN, "the proxy is stopping");
}

static void start_over(struct timer *pause)
{
    struct admission *admission = CONTAINER_OF(pause, struct admission, pause);
    struct call *call = &admission->call;

    request_wait(call->request, NULL, false);
    admission_leave(admission, true);
    admission->remote = NULL;
    *call = (struct call){call->request, call->path, .token = call->token == &admin ? &admin : NULL,
                          .repeat = call->repeat};
    locate(admission);
}

static void repeat(struct call *call)
{
    struct admission *admission = CONTAINER_OF(call, struct admission, call);
    int64_t waited;

    if (admission->first_repeat == 0)
        admission->first_repeat = loop_now();
    waited = loop_now() - admission->first_repeat;
    request_clear_headers(call->request);
    if (waited >= PATIENCE_MS) {
        refuse_untouched(call->request, PROBLEM_OWNER_UNAVAILABLE,
                         lease_is_needed() ? "no node that owns this run can be reached (see the "
                                             "log, and --node-url)"
                                           : "the run's rollover is slow to commit");
        return;
    }
    admission->pause.fire = start_over;
    timer_start(&admission->pause, waited / 2 < MOST_PAUSE_MS ? 1 + waited / 2 : MOST_PAUSE_MS);
    request_wait(call->request, stop_repeating, false);
}

static void fail(struct admission *admission, const struct fault *fault)
{
    if (fault != NULL)
        problem_of_fault(&admission->call.problem, fault);
    request_fail(admission->call.request, &admission->call.problem);
}

static void refuse_jwt(struct admission *admission, const char *why)
{
    presented_jwt_refuse(admission->jwt, why, &admission->call.problem);
    fail(admission, NULL);
}

/* The run may have changed meanwhile, so it is located again. */
static void jwt_checked(struct presented_jwt *jwt, const char *why_not)
{
    if (why_not != NULL)
        refuse_jwt(jwt->request->owner, why_not);
    else
        locate(jwt->request->owner);
}

static bool was_passed_on(const struct admission *admission)
{
    return request_header(admission->call.request, PASSED_ON_HEADER) != NULL;
}

/* Handles a request for a run that this node cannot take. A request is passed on only once: a node
 * that passed it here is told to look for the owner again. */
static void send_elsewhere(struct admission *admission, const struct lookup *lookup)
{
    if (was_passed_on(admission))
        refuse_untouched(admission->call.request, PROBLEM_OWNER_UNAVAILABLE,
                         "this node does not own the run");
    else if (lease_url_of(lookup->row.owner) == NULL)
        call_repeat(&admission->call);
    else
        admit_remote(admission,
                     remote_callers_note(admission->call.path.parameters[0], &admission->bearer,
                                         &lookup->token, &lookup->row));
}

/* Gives the call a token that another run of the line knows, unless its agent is not in this one.
 */
static void borrow_token(struct admission *admission, const struct run *run,
                         const struct stored_token *stored)
{
    struct token *token = &admission->successors_token;

    *token = (struct token){admission->bearer, (enum role)stored->role, .revoked = stored->revoked};
    if (token->role != ROLE_AGENT || names_find(run_names(run), stored->agent, &token->agent))
        admission->call.token = token;
}

static void run_loaded(struct run_waiter *waiter, struct run *run, const struct fault *fault)
{
    struct lookup *lookup = CONTAINER_OF(waiter, struct lookup, waiter);

    if (run != NULL && lookup->token.by_successor)
        borrow_token(lookup->admission, run, &lookup->token);
    if (run != NULL)
        admit_to_run(lookup->admission, run);
    else if (fault->kind == FAULT_ELSEWHERE)
        call_repeat(&lookup->admission->call);
    else
        fail(lookup->admission, fault);
    free(lookup);
}

/* Finds the latest run that has the token or the identity. */
static bool find_run_with(struct store *store, const struct digest *digest, struct lookup *lookup)
{
    char name[DIGEST_TEXT_SIZE];

    return store_find_token(store, digest_format(digest, name), &lookup->row,
                            &lookup->queued.job.fault) &&
           lookup->row.key != 0;
}

/* A token of the run's own may look like a JWT, so that is asked first. */
static void look_up(struct job *job, struct store *store)
{
    struct lookup *lookup = CONTAINER_OF(job, struct lookup, queued.job);
    const struct admission *admission = lookup->admission;
    const struct presented_jwt *jwt = admission->jwt;
    const bool is_global = admission->route->kind == ROUTE_GLOBAL;
    const bool found = is_global ? find_run_with(store, &admission->bearer, lookup)
                                 : store_find_run(store, admission->call.path.parameters[0],
                                                  &lookup->row, &job->fault);

    if (found && lookup->token.role != ROLE_ADMIN)
        (void)!token_look_up(store, &lookup->row, &admission->bearer, &lookup->token, &job->fault);
    if (jwt != NULL && jwt->wrong == NULL && lookup->token.role == ROLE_NONE &&
        job->fault.kind == FAULT_NONE &&
        (!is_global || find_run_with(store, &jwt->claims.holder, lookup)))
        (void)!token_look_up_identity(store, &lookup->row, &jwt->claims, &lookup->token,
                                      &job->fault);
}

/* Only a run in memory can store that an expiry is final. */
static void refuse_expired(struct lookup *lookup)
{
    if (lookup->token.expired_at != LONG_AGO && !lookup->token.by_successor && lease_holds() &&
        !lease_is_foreign(lookup->row.owner))
        registry_load(&lookup->row, NULL);
    problem_set(&lookup->admission->call.problem, PROBLEM_UNAUTHENTICATED, TOKEN_EXPIRED);
    fail(lookup->admission, NULL);
}

static void looked_up(struct job *job)
{
    struct lookup *lookup = CONTAINER_OF(job, struct lookup, queued.job);
    struct admission *admission = lookup->admission;
    const bool is_identity = lookup->token.issuer[0] != '\0';

    lookup_queue_done(&lookup->queued);
    if (is_identity && admission->jwt->is_verified)
        admission->call.jwt = &admission->jwt->claims;
    if (lookup->token.role == ROLE_DEFENCE && (!is_identity || admission->jwt->is_verified))
        token_note_defence(&admission->bearer);
    /* Only the admin learns that a run does not exist. */
    if (job->fault.kind != FAULT_NONE &&
        (job->fault.kind != FAULT_NOT_FOUND || lookup->token.role == ROLE_ADMIN)) {
        fail(admission, &job->fault);
    } else if (lookup->token.expired_at != 0) {
        refuse_expired(lookup);
    } else if (admission->jwt != NULL && lookup->token.role == ROLE_NONE) {
        refuse_jwt(admission, is_identity ? JWT_WRONG_AUDIENCE : JWT_WRONG_HOLDER);
    } else if (is_identity && !admission->jwt->is_verified) {
        presented_jwt_check(admission->jwt, lookup->token.issuer, (enum role)lookup->token.role,
                            jwt_checked);
    } else if (!admission_permits(admission, lookup->token.role)) {
        fail(admission, NULL);
    } else if (admission->route->kind < ROUTE_COLD &&
               (!lease_holds() || lease_is_foreign(lookup->row.owner))) {
        send_elsewhere(admission, lookup);
    } else if (admission->route->kind >= ROUTE_OWNED) {
        if (admission->route->kind == ROUTE_GLOBAL)
            memcpy(admission->call.path.parameters[0], lookup->row.run_id,
                   sizeof lookup->row.run_id);
        admit(admission, lookup->token.role, quotas_open_stored(&lookup->row, &lookup->token));
    } else {
        registry_load(&lookup->row, &lookup->waiter);
        return;
    }
    free(lookup);
}

static enum lookup_lane lane_of(const struct admission *admission)
{
    if (admission->call.token == &admin || token_seems_defence(&admission->bearer))
        return LANE_KNOWN;
    return (admission->route->roles & ROLE_BIT(ROLE_DEFENCE)) != 0 &&
                   strcmp(admission->call.request->method, "GET") != 0
               ? LANE_WRITES
               : LANE_OTHERS;
}

static void start_lookup(struct admission *admission)
{
    struct lookup *lookup = calloc(1, sizeof *lookup);

    if (lookup == NULL) {
        problem_no_memory(&admission->call.problem);
        fail(admission, NULL);
        return;
    }
    lookup->admission = admission;
    lookup->queued.job = (struct job){.work = look_up, .done = looked_up};
    lookup->queued.is_for_jwt = admission->jwt != NULL && admission->jwt->wrong == NULL;
    lookup->token.role = admission->call.token == &admin ? ROLE_ADMIN : ROLE_NONE;
    lookup->waiter.done = run_loaded;
    lookup_queue_add(&lookup->queued, lane_of(admission), admission->call.request);
}

/* Goes on with a request whose run is in memory, and decides on its token. */
static void enter(struct admission *admission, struct run *run)
{
    struct presented_jwt *jwt = admission->jwt;
    const bool by_jwt = jwt != NULL && tokens_find(run, &admission->bearer) == NULL;
    const struct identity *identity =
        by_jwt && jwt->wrong == NULL ? identities_match(run, &jwt->claims) : NULL;

    if (by_jwt && identity == NULL)
        refuse_jwt(admission, identities_mismatch(run, &jwt->claims));
    else if (by_jwt && !jwt->is_verified)
        presented_jwt_check(jwt, identity->issuer, identity->role, jwt_checked);
    else
        admit_to_run(admission, run);
}

static void locate(struct admission *admission)
{
    const struct route *route = admission->route;
    const char *name = admission->call.path.parameters[0];
    struct remote_caller *caller;
    struct run *run;

    lease_check();
    if (route->kind != ROUTE_GLOBAL && (run = registry_find(name)) != NULL &&
        (admission->call.token == &admin || !token_needs_lookup(run, &admission->bearer)))
        enter(admission, run);
    else if (route->kind < ROUTE_COLD && !was_passed_on(admission) &&
             (caller = remote_callers_find(name, &admission->bearer, route->roles)) != NULL)
        admit_remote(admission, caller);
    else
        start_lookup(admission);
}

/* False when memory runs out. */
static bool read_jwt(struct admission *admission, const char *text)
{
    const size_t len = strcspn(text, " \t");

    if (admission->call.token != NULL || !jwt_is_meant(text, len))
        return true;
    admission->jwt = presented_jwt_read(admission->call.request, text, len, &admission->bearer);
    if (admission->jwt == NULL)
        problem_no_memory(&admission->call.problem);
    return admission->jwt != NULL;
}

/* The SDKs of model APIs send their key in one of these headers. */
static const char *read_api_key(struct admission *admission)
{
    const char *key = request_header(admission->call.request, "X-Api-Key");

    if (key == NULL && (key = request_header(admission->call.request, "X-Goog-Api-Key")) == NULL)
        return NULL;
    admission->bearer = digest_of(key, strcspn(key, " \t"));
    admission->by_api_key = true;
    return key;
}

static bool read_bearer(struct admission *admission)
{
    const char *value = request_header(admission->call.request, "Authorization");
    const char *key = value == NULL ? read_api_key(admission) : NULL;

    if (key != NULL)
        return read_jwt(admission, key);
    if (value == NULL || strncasecmp(value, "Bearer ", 7) != 0)
        return PROBLEM(&admission->call.problem, PROBLEM_UNAUTHENTICATED,
                       "send the header \"Authorization: Bearer TOKEN\"");
    value += 7 + strspn(value + 7, " ");
    admission->bearer = digest_of(value, strcspn(value, " \t"));
    if (digest_equal(&admission->bearer, &admin.digest) ||
        metrics_token_opens(admission->route, &admission->bearer))
        admission->call.token = &admin;
    return read_jwt(admission, value);
}

void dispatch(struct request *request)
{
    struct admission *admission;
    const struct route *route;

    if (cors_is_preflight(request)) {
        cors_answer_preflight(request);
        return;
    }
    if ((admission = calloc(1, sizeof *admission)) == NULL) {
        struct problem problem = {0};

        problem_no_memory(&problem);
        request_fail(request, &problem);
        return;
    }
    request->owner = admission;
    request->release = release;
    admission->call.request = request;
    admission->call.repeat = repeat;
    route = admission->route = routes_find(&admission->call);
    /* The caller may be the defence. Admission asks again when it knows the role. */
    if (route == NULL || stopping_refuses(&admission->call, route, ROLE_DEFENCE) ||
        (route->roles != 0 && !read_bearer(admission)))
        fail(admission, NULL);
    else if (route->kind == ROUTE_GLOBAL && (route->roles == 0 || admission->call.token != NULL))
        admit(admission, route->roles != 0 ? ROLE_ADMIN : ROLE_NONE,
              route->roles != 0 ? account_of_defence() : quotas_open_for_strangers());
    else
        locate(admission);
}
