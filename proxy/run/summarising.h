/* Keeps a run's stored summary true. A change of state is stored in the commit that makes it, and
 * so is the first refusal or breach of each second. The count of the others follows with the next
 * sweep, so that a flood of them costs two small writes a second. */
#ifndef CORDON_PROXY_RUN_SUMMARISING_H
#define CORDON_PROXY_RUN_SUMMARISING_H

#include "proxy/run/run.h"

/* Queues the summary, unless that is what is stored. Call it after the load. */
void summarising_save(struct run *run);
/* The `before_commit` of a run's write queue. */
void summarising_complete(struct write_queue *queue, const struct change *change, size_t cursor);
/* Emits the member "summary", as it is now. */
void summarising_emit(struct buf *out, const struct run *run);

#endif
