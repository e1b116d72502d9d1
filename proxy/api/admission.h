/* Lets a request in, once its run has been located: the role, the limits, the body, the handler. */
#ifndef CORDON_PROXY_API_ADMISSION_H
#define CORDON_PROXY_API_ADMISSION_H

#include "proxy/api/presented_jwt.h"
#include "proxy/api/remote_callers.h"
#include "proxy/api/routes.h"

struct admission {
    struct call call; /* First: a handler takes the request's owner for its call. */
    const struct route *route;
    bool by_api_key; /* The token did not come in Authorization. */
    struct digest bearer;
    struct presented_jwt *jwt; /* NULL unless the bearer token looks like one. */
    /* The call's token, when its run has been rolled over and a later run vouches for it. */
    struct token successors_token;
    struct remote_caller *remote; /* It is held while another node owns the run. */
    struct timer pause;   /* Before it is repeated, or handled in a later turn of the loop. */
    int64_t first_repeat; /* When the request was first repeated, or 0. */
};

/* Whether the route is open to the role. If not, the call has a problem. */
bool admission_permits(struct admission *admission, int role);

/* Each of these takes over the request. The first is for a route that holds no run, and takes over
 * the account too, which is NULL if memory ran out. */
void admit(struct admission *admission, int role, struct account *account);
void admit_to_run(struct admission *admission, struct run *run);
/* Admits a request for another node's run. Takes over the caller, which is NULL if memory ran out.
 */
void admit_remote(struct admission *admission, struct remote_caller *caller);

/* Lets go of all that the request was admitted to. `moved` says that its run was not there. */
void admission_leave(struct admission *admission, bool moved);

#endif
