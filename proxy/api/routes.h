/* The route table. */
#ifndef CORDON_PROXY_API_ROUTES_H
#define CORDON_PROXY_API_ROUTES_H

#include "proxy/run/call.h"

#define ROLE_BIT(role) (1U << (role))

struct route {
    const char *method;  /* NULL for any. */
    const char *pattern; /* As path_matches takes it. A run is always the first parameter. */
    unsigned roles;      /* ROLE_BITs. 0 needs no token. */
    call_step *handle;
    const char *const *query; /* The query parameters that it takes. */
    enum {
        ROUTE_HOT,     /* It needs its run in memory. */
        ROUTE_GATED,   /* The same, and a revoked token is left to the gates, which journal it. */
        ROUTE_RELAYED, /* The same, and its query is the upstream's. */
        ROUTE_OWNED,   /* It is for the run's owner, who need not load the run. */
        ROUTE_COLD,    /* It reads its run from the store. */
        ROUTE_GLOBAL,  /* It names no run. A run's token makes that run its first parameter. */
    } kind;
};

/* Also fills in the call's path. NULL with a problem. */
const struct route *routes_find(struct call *call);

#endif
