/* A part of a snapshot: a list of digests, stored once under its own digest for any run to use.
 * It is written a piece to a commit, so that other runs never wait long for the disk. */
#ifndef CORDON_PROXY_RUN_PART_H
#define CORDON_PROXY_RUN_PART_H

#include "journal/writer.h"
#include "proxy/base/input.h"

/* Starts zeroed, embedded in its owner, who frees `documents`. */
struct part {
    struct buf documents;
    char name[DIGEST_TEXT_SIZE];

    /* The rest is private. */
    void (*done)(struct part *part, bool stored);
    size_t written;
    struct write_queue queue;
    struct waiter waiter;
};

/* Reads a list of digests. On a worker. */
void part_read(struct part *part, struct input in, const cJSON *list);
/* Calls `done` when all of it is on disk: at once, if it is empty. */
void part_store(struct part *part, void (*done)(struct part *part, bool stored));
/* Whether a new run may name each of these parts. One that is about to go is FAULT_NOT_FOUND. */
MUST_USE bool parts_admit(struct store *store, const cJSON *names, struct fault *fault);
/* Adds the digests of each part in a list of names. A part that is not whole is FAULT_NOT_FOUND. */
MUST_USE bool parts_fetch(struct store *store, const cJSON *names, struct buf *documents,
                          struct fault *fault);

#endif
