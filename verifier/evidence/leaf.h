/* A leaf of the store's log: one line of ASCII, which is hashed without a newline.
 *
 *     cordon/v1 EVENT RUNID USE ENTRIES TIME COMMITMENT
 *
 * USE counts, from 1, the runs that have had this id. COMMITMENT is 64 hex digits, the SHA-256 of
 *
 *     "cordon/v1 commitment\n" SALT ORIGIN "\n" ENTRIES "\n" HEAD
 *
 * SALT is the run's 32 secret bytes, ORIGIN the first line of its checkpoint.txt, ENTRIES a decimal
 * and HEAD the 32 bytes of the chain's head after so many entries (zeros after none).
 *
 * A run's first leaf is `made` or `found`, and its last may be `deleted`. No leaf counts more
 * entries than its `sealed` one. A `checkpoint` may count fewer than the leaf before it. Every
 * commitment, a `deleted` leaf's too, is a true one: the verifier holds an export to them all. */
#ifndef CORDON_VERIFIER_EVIDENCE_LEAF_H
#define CORDON_VERIFIER_EVIDENCE_LEAF_H

#include "verifier/base/crypto.h"

#define LEAF_VERSION "cordon/v1"
/* The log's origin is this and 32 lower-case hex digits. */
#define LOG_ORIGIN_PREFIX "cordon-log/"

enum {
    LOG_ORIGIN_SIZE = sizeof LOG_ORIGIN_PREFIX + 32, /* With the NUL, as the next. */
    LEAF_RUN_ID_SIZE = 129,
    LEAF_SALT_BYTES = 32,
    MOST_LEAF_BYTES = 280,
};

enum leaf_event {
    LEAF_MADE,
    LEAF_FOUND, /* The store had the run before it had a log. */
    LEAF_CHECKPOINT,
    LEAF_SEALED,
    LEAF_DELETED,
    LEAF_EVENT_COUNT
};

struct leaf {
    enum leaf_event event;
    char run_id[LEAF_RUN_ID_SIZE];
    uint64_t use;
    uint64_t entries;
    int64_t time; /* Seconds since 1970. */
    struct digest commitment;
};

bool log_origin_is_valid(const char *text, size_t len);

const char *leaf_event_name(enum leaf_event event);
/* checkpoint_write_origin gives the origin. */
struct digest leaf_commitment(const uint8_t salt[LEAF_SALT_BYTES], const char *origin,
                              uint64_t entries, const struct digest *head);
/* Adds the line, with no newline. */
void leaf_write(struct buf *out, const struct leaf *leaf);
/* False unless the text is exactly what leaf_write gives for a valid leaf. */
MUST_USE bool leaf_read(struct leaf *out, const char *text, size_t len);

#endif
