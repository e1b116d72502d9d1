/* The witnesses of --witness, which cosign the log as it grows, off the message path.
 *
 * They are asked in rounds, all for the same size, so that one checkpoint bears every cosignature.
 * A round waits for each witness that has not stalled. Every node has rounds of its own: one that
 * finds a witness further on takes that size for its next round, so the nodes come to agree. */
#ifndef CORDON_PROXY_LOG_WITNESSES_H
#define CORDON_PROXY_LOG_WITNESSES_H

#include "proxy/log/witness.h"

/* Embedded in whatever waits for cosignatures. */
struct witnesses_waiter {
    void (*done)(struct witnesses_waiter *waiter);
    int64_t size;   /* A size that the log has reached. */
    int64_t agreed; /* The result: the size that they all cosigned, or 0. */

    /* The rest is private. */
    bool has_round; /* One has begun since it came. */
    struct timer timer;
    LIST_ENTRY(witnesses_waiter) link;
};

/* Before the start. Returns NULL, or else what is wrong. */
MUST_USE const char *witnesses_add(const char *url, const char *vkey);
void witnesses_start(void);
void witnesses_stop(void);

/* Calls the waiter, never at once, when the store has the cosignature of every reachable witness
 * for one size that is at least the waiter's. It is called anyway after two slow rounds, and at a
 * stop. */
void witnesses_await(struct witnesses_waiter *waiter);

/* NULL past the last. */
const struct log_witness *witnesses_get(size_t index);
/* Adds the member "witnesses" of GET /v1/log. */
void witnesses_emit(struct buf *out);

#endif
