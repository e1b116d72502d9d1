/* The names that a team's facts mention, whether or not they are in the team now. A fact notes the
 * counts of its agent, and is void once those have risen. So an agent loses all its facts at once,
 * however many it has. */
#ifndef CORDON_PROXY_RUN_ROSTER_H
#define CORDON_PROXY_RUN_ROSTER_H

#include "proxy/run/run.h"

/* It passes to each successor in memory, at the same address. */
struct teammate {
    const char *name;
    int64_t departures;  /* How often a rollover has left it out. */
    int64_t revocations; /* How often it has been revoked. */
    int64_t revoked_at;  /* The last time, in milliseconds since 1970, or 0. */
};

/* NULL when memory runs out. */
const struct teammate *roster_get(struct run *run, const char *name);
/* The name is an agent's, or the digest of an identity's holder. */
void roster_count_revocation(struct run *run, const char *name);

#endif
