/* The RFC 3161 tokens of runs' checkpoints. Each is a FACT_TIMESTAMP, and is never replaced. */
#ifndef CORDON_JOURNAL_LOG_TIMESTAMPS_H
#define CORDON_JOURNAL_LOG_TIMESTAMPS_H

#include "journal/store/store.h"

/* `checkpoint` is the digest of a checkpoint.txt. The key borrows `name`. */
struct fact_key timestamp_key(const struct digest *checkpoint, char name[DIGEST_TEXT_SIZE]);
/* Adds the token to the buffer, or nothing if there is none. */
MUST_USE bool timestamp_read(struct store *store, const struct digest *checkpoint, struct buf *out,
                             struct fault *fault);

#endif
