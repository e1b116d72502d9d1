/* The way of kept content to the disk, apart from the journal's commits: a bounded queue, and one
 * small commit at a time. Nothing here fails. What cannot be kept is counted. */
#ifndef CORDON_PROXY_CONTENT_QUEUE_H
#define CORDON_PROXY_CONTENT_QUEUE_H

#include "journal/kept.h"
#include "proxy/run/run.h"

struct task;

/* Keeps a piece of the run with the key `home`, once all that `run` has queued is committed. The
 * piece has its seq, part, size and is_mcp. If `bytes` is NULL, it has instead the digest of a
 * message that was kept while it waited. Large bytes are borrowed: see content_take_loan. */
void content_keep(struct run *run, int64_t home, const struct kept_piece *piece, const char *bytes);
/* Sets *loan if content_keep has borrowed bytes since the last call. The lender calls this before
 * anything else can lend, and then content_await_return in the same turn of the loop. The bytes are
 * copied a slice at a time. */
void content_take_loan(struct task **loan);
void content_await_return(struct task *loan, struct waiter *waiter);

/* Has the store count pieces that never came into the queue. False if there is no room for that. */
bool content_count_missed(const struct run *run, int64_t count);
/* Calls the waiter when all that is queued is written or given up, which may be at once. */
void content_await(struct waiter *waiter);
/* Destroys the run's key, after what is queued, and calls the waiter. The pieces are then swept. */
void content_erase(const struct run_row *row, struct waiter *waiter);
/* Erases, a little at a time, what has expired in the run or has lost its key. */
void content_sweep(const struct run_row *row);

struct content_counts {
    uint64_t kept, missed; /* Pieces, since the start. */
    size_t queued_bytes;
};

const struct content_counts *content_counts(void);

#endif
