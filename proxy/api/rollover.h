/* A rollover, whether a request or retention asks for it. In one turn of the loop the successor is
 * planned from what the run then holds, the run is sealed and the successor is queued, so both are
 * in one commit. Requests that are under way wait until the successor is loaded, and then follow.
 */
#ifndef CORDON_PROXY_API_ROLLOVER_H
#define CORDON_PROXY_API_ROLLOVER_H

#include "proxy/api/successor.h"
#include "proxy/run/registry.h"

/* Embedded in its owner, which fills in the first group, holds the old run until `done`, and frees
 * the successor afterwards. A failure is the problem of the successor's input. */
struct rollover {
    struct successor successor;
    bool dry_run;
    bool is_large; /* Its body takes long to read. */
    /* Optional. Sets the successor's body, on a worker. */
    void (*read_body)(struct rollover *rollover);
    /* Says what to do with the planned successor. That is done in the same turn of the loop. */
    enum successor_action (*decide)(struct rollover *rollover);
    /* Is never called at once. `rolled` means that the seal and the successor are committed. */
    void (*done)(struct rollover *rollover, bool rolled);

    /* The rest is private. */
    int64_t run;
    struct job job;
    struct waiter waiter;
    struct run_waiter load;
};

void rollover_start(struct rollover *rollover);

#endif
