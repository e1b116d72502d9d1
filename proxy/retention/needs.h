/* What can still need a sealed run whose "keepDays" are over, and so puts off its deletion. */
#ifndef CORDON_PROXY_RETENTION_NEEDS_H
#define CORDON_PROXY_RETENTION_NEEDS_H

#include "proxy/run/retention.h"

struct need {
    const char *what; /* It completes "waits for". NULL if nothing needs the run. */
    int64_t until; /* When to ask again, or RETENTION_NEVER for when its predecessor is deleted. */
};

/* On a worker. A store `is_shared` if other nodes may delete its runs. */
MUST_USE bool needs_find(struct store *store, const struct run_row *row,
                         const struct retention *retention, bool is_shared, struct need *out,
                         struct fault *fault);

#endif
