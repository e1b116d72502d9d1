/* Pending leaves. The commit that makes, seals or deletes a run also stores all that its leaf will
 * need, as a FACT_LOG_PENDING: {"runId", "origin", "entries", "head", "at"}. The commit that
 * appends the leaf erases it. So no act lacks its leaf or has two, whatever crashes in between. */
#ifndef CORDON_JOURNAL_LOG_PENDING_H
#define CORDON_JOURNAL_LOG_PENDING_H

#include "journal/journal.h"
#include "journal/log/logged_run.h"

struct pending_leaf {
    struct fact_key key;
    int64_t run; /* The run's key. */
    enum leaf_event event;
    struct run_point point;
};

/* Queues one for LEAF_MADE, LEAF_SEALED or LEAF_DELETED, at the end that the queue's row has. A
 * deletion needs no journal. */
void pending_put(struct write_queue *queue, enum leaf_event event, const struct journal *journal);
/* Adds up to `most` of them to an array. Those of one run id come in the order of their acts. */
MUST_USE bool pending_read(struct store *store, size_t most, struct buf *out, struct fault *fault);

#endif
