/* Answers about a run's kept content. All are for a worker. */
#ifndef CORDON_PROXY_CONTENT_READING_H
#define CORDON_PROXY_CONTENT_READING_H

#include "proxy/base/problem.h"
#include "proxy/content/vault.h"

/* Writes the answer to GET R/entries/{seq}/content, or sets a problem or a fault. If it
 * `is_verbatim`, arguments and results are strings even where they are JSON. */
void content_show(struct vault *vault, int64_t seq, bool is_verbatim, struct buf *out,
                  struct problem *problem, struct fault *fault);

/* Adds the member "parts": each piece's digest and size, and whether it can still be read. */
MUST_USE bool content_list_parts(const struct vault *vault, int64_t seq, struct buf *out,
                                 struct fault *fault);

/* Tests a piece as it is, and then with each layer of JSON's escapes undone, until the test holds.
 * The bytes are changed. */
bool content_try_readings(struct buf *bytes, bool (*test)(void *context, const struct buf *text),
                          void *context);

struct content_query {
    const char *text;
    int64_t from, to; /* `to` is the first entry that is left out. */
    int64_t limit;
    bool is_verbatim; /* Only for content_show. */
};

/* Writes the answer to GET R/entries?text=. */
MUST_USE bool content_search(struct vault *vault, const struct content_query *query,
                             struct buf *out, struct fault *fault);

#endif
