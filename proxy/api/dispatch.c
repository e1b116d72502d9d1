#include "proxy/api/dispatch.h"

#include "proxy/api/routes.h"
#include "proxy/base/limits.h"
#include "proxy/run/pools.h"
#include "proxy/run/registry.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    ROLE_NONE = -1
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
    bool counted; /* Among its token's open requests. */
};

static struct token admin = {.role = ROLE_ADMIN};

void dispatch_set_admin_token(const char *text)
{
    admin.digest = token_digest(text);
}

static void release(struct request *request)
{
    struct admission *admission = request->owner;
    struct call *call = &admission->call;

    call_release(call);
    if (admission->counted)
        call->token->open_requests--;
    if (call->run != NULL)
        registry_release(call->run);
    free(admission);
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
    call->request->account = &token->open_bytes;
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

static void handle(struct request *request)
{
    struct admission *admission = request->owner;

    /* Again, since a body can take as long as its sender likes. */
    if (admission->call.run == NULL || is_not_revoked(admission, admission->call.run))
        admission->route->handle(&admission->call);
    else
        call_fail(&admission->call);
}

static void admit(struct admission *admission, int role)
{
    const struct route *route = admission->route;
    struct call *call = &admission->call;

    call->role = role != ROLE_NONE ? (enum role)role : ROLE_AUDITOR;
    if ((route->roles == 0 || permits(admission, role)) &&
        (route->kind == ROUTE_RELAYED ||
         request_knows_parameters(call->request, route->query, &call->problem)) &&
        (role != ROLE_AGENT || call->run == NULL || within_agent_limits(admission)))
        request_accept(call->request, handle, role == ROLE_ADMIN || role == ROLE_DEFENCE);
    else
        request_fail(call->request, &call->problem);
}

static void admit_to_run(struct admission *admission, struct run *run)
{
    struct call *call = &admission->call;

    if (call->token == NULL)
        call->token = tokens_find(run, &admission->bearer);
    if (admission->route->kind != ROUTE_COLD) {
        registry_hold(run);
        call->run = run;
        call->request->logged.run = run_id(run);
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

static void run_loaded(struct run_waiter *waiter, struct run *run, const struct fault *fault)
{
    struct lookup *lookup = CONTAINER_OF(waiter, struct lookup, waiter);

    if (run != NULL)
        admit_to_run(lookup->admission, run);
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
    } else if (admission->route->kind >= ROUTE_COLD) {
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

static bool read_bearer(struct admission *admission)
{
    const char *value = request_header(admission->call.request, "Authorization");

    if (value == NULL || strncasecmp(value, "Bearer ", 7) != 0)
        return PROBLEM(&admission->call.problem, PROBLEM_UNAUTHENTICATED,
                       "send the header \"Authorization: Bearer TOKEN\"");
    value += 7 + strspn(value + 7, " ");
    admission->bearer = digest_of(value, strcspn(value, " \t"));
    if (digest_equal(&admission->bearer, &admin.digest))
        admission->call.token = &admin;
    return true;
}

void dispatch(struct request *request)
{
    struct admission *admission = calloc(1, sizeof *admission);
    const struct route *route;
    struct run *run;

    if (admission == NULL) {
        struct problem problem = {0};

        problem_no_memory(&problem);
        request_fail(request, &problem);
        return;
    }
    request->owner = admission;
    request->release = release;
    admission->call.request = request;
    route = admission->route = routes_find(&admission->call);
    if (route == NULL || (route->roles != 0 && !read_bearer(admission)))
        fail(admission, NULL);
    else if (route->kind == ROUTE_GLOBAL && (route->roles == 0 || admission->call.token != NULL))
        admit(admission, route->roles != 0 ? ROLE_ADMIN : ROLE_NONE);
    else if (route->kind != ROUTE_GLOBAL &&
             (run = registry_find(admission->call.path.parameters[0])) != NULL)
        admit_to_run(admission, run);
    else
        start_lookup(admission);
}
