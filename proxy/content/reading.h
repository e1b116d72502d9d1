/* Answers about a run's kept content. Both are for a worker. */
#ifndef CORDON_PROXY_CONTENT_READING_H
#define CORDON_PROXY_CONTENT_READING_H

#include "proxy/base/problem.h"
#include "proxy/content/vault.h"

/* Writes the answer to GET R/entries/{seq}/content, or sets a problem or a fault. */
void content_show(struct vault *vault, int64_t seq, struct buf *out, struct problem *problem,
                  struct fault *fault);

struct content_query {
    const char *text;
    int64_t from, to; /* `to` is the first entry that is left out. */
    int64_t limit;
};

/* Writes the answer to GET R/entries?text=. */
MUST_USE bool content_search(struct vault *vault, const struct content_query *query,
                             struct buf *out, struct fault *fault);

#endif
