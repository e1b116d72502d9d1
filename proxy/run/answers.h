/* The answers that a run keeps for requests with an Idempotency-Key. Each goes after a day. */
#ifndef CORDON_PROXY_RUN_ANSWERS_H
#define CORDON_PROXY_RUN_ANSWERS_H

#include "proxy/run/run.h"

enum {
    ANSWER_SECONDS = 24 * 60 * 60
};

/* Queues the answer under the digest's text that names its request, and frees the buffer. */
void answers_save(struct run *run, const char *name, struct buf *answer);

#endif
