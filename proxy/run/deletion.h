/* The commit that deletes a run, whether a request or retention asks for it. */
#ifndef CORDON_PROXY_RUN_DELETION_H
#define CORDON_PROXY_RUN_DELETION_H

#include "journal/writer.h"

enum deletion_outcome {
    DELETION_DONE,
    DELETION_OUTDATED, /* The run is not as the row has it, or is not this node's to delete. */
    DELETION_FAILED,   /* The commit may have been made all the same. */
};

/* Embedded in its owner, which sets `done`. */
struct deletion {
    void (*done)(struct deletion *deletion, enum deletion_outcome outcome);

    /* The rest is private. */
    struct write_queue queue;
    struct waiter waiter;
    LIST_ENTRY(deletion) link;
};

/* Deletes the run only if the store still has it as the row says. `done` may be called at once. */
void deletion_start(struct deletion *deletion, const struct run_row *row);

#endif
