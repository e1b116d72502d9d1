/* The snapshot that a request gives a new run. */
#ifndef CORDON_PROXY_API_NEW_SNAPSHOT_H
#define CORDON_PROXY_API_NEW_SNAPSHOT_H

#include "proxy/run/part.h"
#include "proxy/run/run.h"

/* Starts zeroed. Its owner stores `part`, which may be empty, before it queues the run. */
struct new_snapshot {
    struct buf fact; /* The value of its FACT_SNAPSHOT. */
    struct digest root;
    struct part part;
};

/* Reads the member "snapshot". On a worker, or with a NULL store, which leaves parts unread. */
void new_snapshot_read(struct new_snapshot *snapshot, struct input in, const cJSON *value,
                       struct store *store);
/* NULL if none has been read. */
const struct digest *new_snapshot_root(const struct new_snapshot *snapshot);
/* Queues it as that of the run, if one has been read. */
void new_snapshot_queue(struct new_snapshot *snapshot, struct run *run);
void new_snapshot_free(struct new_snapshot *snapshot);

#endif
