/* The threads behind the loop, and the disk that they share. */
#ifndef CORDON_PROXY_RUN_POOLS_H
#define CORDON_PROXY_RUN_POOLS_H

#include "journal/writer.h"
#include "proxy/base/problem.h"

/* Jobs of one size share a pool, so that a long one never stands before a short one. */
enum pool {
    POOL_QUICK,
    POOL_LOADS,
    POOL_EXPORTS,
    POOL_BODIES,  /* Hashes, parses, encodes and reads agents' large bodies. */
    POOL_CONTENT, /* Hashes and encrypts what runs keep. */
    POOL_WRITER,  /* The one that may write. Each of its jobs holds up the commits. */
};

enum {
    LOOP_ENCODE_BYTES = 64 * 1024 /* More than this is written as JSON in POOL_BODIES. */
};

/* Needs the loop. Borrows the store's place. Call pools_close whether this succeeds or not. */
MUST_USE bool pools_open(const char *place, struct fault *fault);
void pools_close(void);

void pools_submit(enum pool pool, struct job *job);
struct writer *pools_writer(void);
bool pools_busy(void);
/* False while free space is below the reserve that is kept for the defence. A database
 * server minds its own. */
MUST_USE bool pools_disk_has_room(struct problem *problem);
/* False when that is not known, as on a shared store. */
MUST_USE bool pools_disk_free(uint64_t *bytes);

#endif
