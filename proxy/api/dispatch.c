#include "proxy/api/dispatch.h"

#include "proxy/api/detour.h"
#include "proxy/api/guests.h"
#include "proxy/api/metrics.h"
#include "proxy/base/limits.h"
#include "proxy/run/lease.h"
#include "proxy/run/pools.h"
#include "proxy/run/registry.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    ROLE_NONE = -1,
    /* A request whose run is on the move is repeated, more and more slowly, for longer than it
     * takes the lease of a dead owner to end. */
    MOST_PAUSE_MS = 100,
    PATIENCE_MS = 8000,
};

/* Asks the store about a run that is not in memory, and about the token. */
struct lookup {
    struct admission *admission;
    struct job job;
    struct run_row row;
    int role;
    struct run_waiter waiter;
};

struct admission {
    struct call call; /* First: a handler takes the request's owner for its call. */
    const struct route *route;
    struct digest bearer;
    bool counted;        /* Among its token's open requests. */
    struct guest *guest; /* Held, when another node owns the run. */
    struct timer pause;
    int64_t first_repeat; /* Or 0. */
};

static void locate(struct admission *admission);

static struct token admin = {.role = ROLE_ADMIN};

void dispatch_set_admin_token(const char *text)
{
    admin.digest = token_digest(text);
}

/* Lets go of all that the request was admitted to. */
static void leave(struct admission *admission, bool moved)
{
    struct call *call = &admission->call;

    call_release(call);
    request_charge(call->request, NULL);
    call->request->logged.run = NULL;
    if (admission->counted)
        call->token->open_requests--;
    if (admission->guest != NULL)
        guests_release(admission->guest, moved);
    if (call->run != NULL)
        registry_release(call->run);
}

static void release(struct request *request)
{
    leave(request->owner, false);
    free(request->owner);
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
    leave(admission, true);
    admission->counted = false;
    admission->guest = NULL;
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
                         "no node that owns this run can be reached (see --node-url)");
        return;
    }
    admission->pause.fire = start_over;
    timer_start(&admission->pause, waited / 2 < MOST_PAUSE_MS ? 1 + waited / 2 : MOST_PAUSE_MS);
    request_wait(call->request, stop_repeating, false);
}

static bool permits(struct admission *admission, int role)
{
    struct problem *problem = &admission->call.problem;

    if (role == ROLE_NONE)
        return PROBLEM(problem, PROBLEM_UNAUTHENTICATED, "this token is not known here");
    if (admission->route->roles == ROLE_BIT(ROLE_ADMIN) && role != ROLE_ADMIN)
        return PROBLEM(problem, PROBLEM_FORBIDDEN, "this route needs the admin token");
    return (admission->route->roles & ROLE_BIT(role)) != 0 ||
           PROBLEM(problem, PROBLEM_FORBIDDEN, "this route is not open to the role %s",
                   role_names[role]);
}

static bool within_agent_limits(struct admission *admission)
{
    struct call *call = &admission->call;
    struct token *token = call->token;

    if (!pools_disk_has_room())
        return PROBLEM(&call->problem, PROBLEM_DISK_FULL,
                       "the proxy's disk has under %zu bytes free (--min-free-disk)",
                       limits.free_disk_bytes);
    if (token->open_requests >= limits.open_requests)
        return PROBLEM(&call->problem, PROBLEM_TOO_MANY_OPEN,
                       "an agent may have %zu requests open (--max-open-requests): wait for one "
                       "to end",
                       limits.open_requests);
    token->open_requests++;
    request_charge(call->request, &token->open_bytes);
    admission->counted = true;
    return true;
}

static bool is_not_revoked(struct admission *admission, struct run *run)
{
    bool gated = admission->route->kind == ROUTE_GATED || admission->route->kind == ROUTE_RELAYED;
    struct call *call = &admission->call;

    tokens_expire(run);
    return call->token == NULL || (call->token->role == ROLE_AGENT && gated) ||
           token_stands(call->token, &call->problem);
}

/* An alias passes to the run's successor. */
static bool is_named(const struct call *call, const struct run *run)
{
    return strcmp(call->path.parameters[0], run_id(run)) == 0 ||
           strcmp(call->path.parameters[0], run->journal.ledger.row.alias) == 0;
}

static void handle(struct request *request)
{
    struct admission *admission = request->owner;
    struct call *call = &admission->call;

    /* All again, since a body can take as long as its sender likes. */
    lease_check();
    if (call->run != NULL)
        admission->first_repeat = 0; /* It has found its run. A wait may see many rollovers. */
    if (admission->guest != NULL)
        detour_start(call, admission->guest->owner,
                     admission->route->kind == ROUTE_HOT && strcmp(request->method, "GET") == 0);
    else if (call->run != NULL && !is_named(call, call->run))
        call_repeat(call);
    else if (call->run == NULL || is_not_revoked(admission, call->run))
        admission->route->handle(call);
    else
        call_fail(call);
}

static void admit(struct admission *admission, int role)
{
    const struct route *route = admission->route;
    struct call *call = &admission->call;

    call->role = role != ROLE_NONE ? (enum role)role : ROLE_AUDITOR;
    if ((route->roles == 0 || permits(admission, role)) &&
        (route->kind == ROUTE_RELAYED ||
         request_knows_parameters(call->request, route->query, &call->problem)) &&
        (role != ROLE_AGENT || call->token == NULL || within_agent_limits(admission)))
        request_accept(call->request, handle, role == ROLE_ADMIN || role == ROLE_DEFENCE);
    else
        request_fail(call->request, &call->problem);
}

static void admit_to_run(struct admission *admission, struct run *run)
{
    struct call *call = &admission->call;

    if (!is_named(call, run)) {
        call_repeat(call);
        return;
    }
    if (call->token == NULL)
        call->token = tokens_find(run, &admission->bearer);
    if (admission->route->kind < ROUTE_OWNED) {
        registry_hold(run);
        call->run = run;
        call->request->logged.run = run_id(run);
        if ((call->by_alias = strcmp(call->path.parameters[0], run_id(run)) != 0))
            request_add_header(call->request, "Cordon-Run", run_id(run));
    }
    if (is_not_revoked(admission, run))
        admit(admission, call->token != NULL ? (int)call->token->role : ROLE_NONE);
    else
        request_fail(call->request, &call->problem);
}

static void fail(struct admission *admission, const struct fault *fault)
{
    if (fault != NULL)
        problem_of_fault(&admission->call.problem, fault);
    request_fail(admission->call.request, &admission->call.problem);
}

/* Takes the guest, which is NULL for want of memory. */
static void admit_as_guest(struct admission *admission, struct guest *guest)
{
    if ((admission->guest = guest) == NULL) {
        problem_no_memory(&admission->call.problem);
        fail(admission, NULL);
        return;
    }
    if (admission->call.token == NULL)
        admission->call.token = &guest->token;
    admit(admission, (int)guest->token.role);
}

static bool has_hopped(const struct admission *admission)
{
    return request_header(admission->call.request, HOP_HEADER) != NULL;
}

/* For a run that this node cannot take. A node that passed the request here looks for itself. */
static void send_elsewhere(struct admission *admission, int role, int64_t owner)
{
    if (has_hopped(admission))
        refuse_untouched(admission->call.request, PROBLEM_OWNER_UNAVAILABLE,
                         "this node does not own the run");
    else if (lease_url_of(owner) == NULL)
        call_repeat(&admission->call);
    else
        admit_as_guest(admission, guests_note(admission->call.path.parameters[0],
                                              &admission->bearer, (enum role)role, owner));
}

static void run_loaded(struct run_waiter *waiter, struct run *run, const struct fault *fault)
{
    struct lookup *lookup = CONTAINER_OF(waiter, struct lookup, waiter);

    if (run != NULL)
        admit_to_run(lookup->admission, run);
    else if (fault->kind == FAULT_ELSEWHERE)
        call_repeat(&lookup->admission->call);
    else
        fail(lookup->admission, fault);
    free(lookup);
}

static void look_up(struct job *job, struct store *store)
{
    struct lookup *lookup = CONTAINER_OF(job, struct lookup, job);
    const struct admission *admission = lookup->admission;
    char name[DIGEST_TEXT_SIZE];
    bool found =
        admission->route->kind == ROUTE_GLOBAL
            ? store_find_token(store, digest_format(&admission->bearer, name), &lookup->row,
                               &job->fault) &&
                  lookup->row.key != 0
            : store_find_run(store, admission->call.path.parameters[0], &lookup->row, &job->fault);

    if (found && lookup->role != ROLE_ADMIN)
        (void)!tokens_stored_role(store, lookup->row.key, &admission->bearer, &lookup->role,
                                  &job->fault);
}

static void looked_up(struct job *job)
{
    struct lookup *lookup = CONTAINER_OF(job, struct lookup, job);
    struct admission *admission = lookup->admission;

    /* Only the admin learns that a run does not exist. */
    if (job->fault.kind != FAULT_NONE &&
        (job->fault.kind != FAULT_NOT_FOUND || lookup->role == ROLE_ADMIN)) {
        fail(admission, &job->fault);
    } else if (!permits(admission, lookup->role)) {
        fail(admission, NULL);
    } else if (admission->route->kind < ROUTE_COLD &&
               (!lease_holds() || lease_is_foreign(lookup->row.owner))) {
        send_elsewhere(admission, lookup->role, lookup->row.owner);
    } else if (admission->route->kind >= ROUTE_OWNED) {
        if (admission->route->kind == ROUTE_GLOBAL)
            memcpy(admission->call.path.parameters[0], lookup->row.run_id,
                   sizeof lookup->row.run_id);
        admit(admission, lookup->role);
    } else {
        registry_load(&lookup->row, &lookup->waiter);
        return;
    }
    free(lookup);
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
    lookup->job = (struct job){.work = look_up, .done = looked_up};
    lookup->role = admission->call.token == &admin ? ROLE_ADMIN : ROLE_NONE;
    lookup->waiter.done = run_loaded;
    pools_submit(POOL_QUICK, &lookup->job);
}

static void locate(struct admission *admission)
{
    const struct route *route = admission->route;
    const char *name = admission->call.path.parameters[0];
    struct guest *guest;
    struct run *run;

    lease_check();
    if (route->kind != ROUTE_GLOBAL && (run = registry_find(name)) != NULL)
        admit_to_run(admission, run);
    else if (route->kind < ROUTE_COLD && !has_hopped(admission) &&
             (guest = guests_find(name, &admission->bearer, route->roles)) != NULL)
        admit_as_guest(admission, guest);
    else
        start_lookup(admission);
}

static bool read_bearer(struct admission *admission)
{
    const char *value = request_header(admission->call.request, "Authorization");

    if (value == NULL || strncasecmp(value, "Bearer ", 7) != 0)
        return PROBLEM(&admission->call.problem, PROBLEM_UNAUTHENTICATED,
                       "send the header \"Authorization: Bearer TOKEN\"");
    value += 7 + strspn(value + 7, " ");
    admission->bearer = digest_of(value, strcspn(value, " \t"));
    if (digest_equal(&admission->bearer, &admin.digest) ||
        metrics_token_opens(admission->route, &admission->bearer))
        admission->call.token = &admin;
    return true;
}

void dispatch(struct request *request)
{
    struct admission *admission = calloc(1, sizeof *admission);
    const struct route *route;

    if (admission == NULL) {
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
    if (route == NULL || (route->roles != 0 && !read_bearer(admission)))
        fail(admission, NULL);
    else if (route->kind == ROUTE_GLOBAL && (route->roles == 0 || admission->call.token != NULL))
        admit(admission, route->roles != 0 ? ROLE_ADMIN : ROLE_NONE);
    else
        locate(admission);
}
