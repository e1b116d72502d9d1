#include "proxy/api/admission.h"

#include "proxy/api/inflation.h"
#include "proxy/api/pass_on.h"
#include "proxy/api/stopping.h"
#include "proxy/base/limits.h"
#include "proxy/run/lease.h"
#include "proxy/run/pools.h"
#include "proxy/run/quotas.h"
#include "proxy/run/registry.h"
#include "proxy/run/usage.h"

#include <string.h>

void admission_leave(struct admission *admission, bool moved)
{
    struct call *call = &admission->call;

    call_release(call);
    call->request->logged.run = NULL;
    if (admission->jwt != NULL)
        identities_leave(&admission->jwt->token);
    if (admission->remote != NULL)
        remote_callers_release(admission->remote, moved);
    if (call->run != NULL)
        registry_release(call->run);
}

bool admission_permits(struct admission *admission, int role)
{
    struct problem *problem = &admission->call.problem;

    if (role == ROLE_NONE)
        return PROBLEM(problem, PROBLEM_UNAUTHENTICATED, "this token is not known here");
    if (admission->by_api_key && role != ROLE_AGENT)
        return PROBLEM(
            problem, PROBLEM_UNAUTHENTICATED,
            "only an agent's token may come as an API key: send \"Authorization: Bearer TOKEN\"");
    if (admission->route->roles == ROLE_BIT(ROLE_ADMIN) && role != ROLE_ADMIN)
        return PROBLEM(problem, PROBLEM_FORBIDDEN, "this route needs the admin token");
    return (admission->route->roles & ROLE_BIT(role)) != 0 ||
           PROBLEM(problem, PROBLEM_FORBIDDEN, "this route is not open to the role %s",
                   role_names[role]);
}

static bool within_agent_limits(struct call *call, const struct account *account)
{
    /* A request that is repeated has its place already. */
    const size_t others = account->open - (call->request->account == account);

    return pools_disk_has_room(&call->problem) &&
           (others < limits.open_requests ||
            PROBLEM(
                &call->problem, PROBLEM_TOO_MANY_OPEN,
                "an agent may have %zu requests open (--max-open-requests): wait for one to end",
                limits.open_requests));
}

/* A confined agent's large body can only be denied, so it is not read once that would be throttled.
 */
static bool may_be_large(struct request *request, struct problem *problem)
{
    const struct call *call = request->owner;

    if (call->run == NULL || call->role != ROLE_AGENT || !request->account->confined ||
        run_row(call->run)->sealed ||
        usage_has_ration(call->run, call->token->agent, RATION_DENIED, 1, problem))
        return true;
    usage_count_throttled(call->run, call->token->agent);
    return false;
}

static bool is_not_revoked(struct admission *admission, struct run *run)
{
    bool gated = admission->route->kind == ROUTE_GATED || admission->route->kind == ROUTE_RELAYED;
    struct call *call = &admission->call;

    tokens_expire(run);
    return call->token == NULL ||
           (call->token->role == ROLE_AGENT && gated && !call->token->expired) ||
           token_is_valid(call->token, &call->problem);
}

/* An alias passes to the run's successor. */
static bool is_named(const struct call *call, const struct run *run)
{
    return strcmp(call->path.parameters[0], run_id(run)) == 0 ||
           strcmp(call->path.parameters[0], run_row(run)->alias) == 0;
}

/* The gates mind the disk's reserve on the routes that have them. */
static bool may_write(struct admission *admission)
{
    return admission->call.role != ROLE_AGENT || admission->route->kind != ROUTE_HOT ||
           pools_disk_has_room(&admission->call.problem);
}

static void handle(struct request *request);

static void handle_now(struct timer *pause)
{
    struct admission *admission = CONTAINER_OF(pause, struct admission, pause);
    struct call *call = &admission->call;
    const struct request *request = call->request;

    /* The checks are made again, since a body can take as long as its sender likes. */
    lease_check();
    if (call->run != NULL)
        admission->first_repeat = 0; /* A long poll may see many rollovers. */
    if (admission->remote != NULL)
        pass_on_start(call, admission->remote->owner,
                      admission->route->kind == ROUTE_HOT && strcmp(request->method, "GET") == 0);
    else if (call->run != NULL && !is_named(call, call->run))
        call_repeat(call);
    else if (call->run != NULL && !(is_not_revoked(admission, call->run) && may_write(admission)))
        call_fail(call);
    else if (admission->route->kind == ROUTE_RELAYED && inflation_is_needed(request))
        inflation_start(call, handle);
    else
        admission->route->handle(call);
}

/* An agent can have hundreds of bodies arrive at once, and some handlers parse on the loop. */
static void handle(struct request *request)
{
    struct admission *admission = request->owner;

    if (admission->call.role != ROLE_AGENT || loop_has_time()) {
        handle_now(&admission->pause);
        return;
    }
    admission->pause.fire = handle_now;
    timer_start(&admission->pause, 0);
}

void admit(struct admission *admission, int role, struct account *account)
{
    const struct route *route = admission->route;
    struct call *call = &admission->call;
    bool admitted;

    call->role = role != ROLE_NONE ? (enum role)role : ROLE_AUDITOR;
    if (account == NULL)
        problem_no_memory(&call->problem);
    admitted = account != NULL && (route->roles == 0 || admission_permits(admission, role)) &&
               !stopping_refuses(call, route, role) &&
               (route->kind == ROUTE_RELAYED ||
                request_knows_parameters(call->request, route->query, &call->problem)) &&
               (role != ROLE_AGENT || call->token == NULL || within_agent_limits(call, account));
    if (admitted)
        request_charge(call->request, account);
    account_release(account);
    call->request->may_be_large = may_be_large;
    if (admitted)
        request_accept(call->request, handle);
    else
        request_fail(call->request, &call->problem);
}

/* NULL unless the request has a verified JWT that the run takes. */
static struct token *take_jwt(struct admission *admission, struct run *run)
{
    struct presented_jwt *jwt = admission->jwt;
    const struct identity *identity;

    if (jwt == NULL || jwt->wrong != NULL || !jwt->is_verified ||
        (identity = identities_match(run, &jwt->claims)) == NULL)
        return NULL;
    admission->call.jwt = &jwt->claims;
    if (admission->route->kind < ROUTE_OWNED)
        identities_watch(run, &jwt->token);
    return identities_admit(run, identity, &jwt->claims, &jwt->token);
}

void admit_to_run(struct admission *admission, struct run *run)
{
    struct call *call = &admission->call;

    if (!is_named(call, run)) {
        call_repeat(call);
        return;
    }
    if (call->token == NULL && (call->token = tokens_find(run, &admission->bearer)) == NULL)
        call->token = take_jwt(admission, run);
    if (admission->route->kind < ROUTE_OWNED) {
        registry_hold(run);
        call->run = run;
        call->request->logged.run = run_id(run);
        if ((call->by_alias = strcmp(call->path.parameters[0], run_id(run)) != 0))
            request_add_header(call->request, "Cordon-Run", run_id(run));
    }
    if (is_not_revoked(admission, run))
        admit(admission, call->token != NULL ? (int)call->token->role : ROLE_NONE,
              quotas_open(call, run));
    else
        request_fail(call->request, &call->problem);
}

void admit_remote(struct admission *admission, struct remote_caller *caller)
{
    if ((admission->remote = caller) == NULL) {
        problem_no_memory(&admission->call.problem);
        request_fail(admission->call.request, &admission->call.problem);
        return;
    }
    if (admission->call.token == NULL)
        admission->call.token = &caller->token;
    admit(admission, (int)caller->token.role, account_hold(caller->account));
}
