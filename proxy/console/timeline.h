/* A page of a stored run's entries, each with its sentence. */
#ifndef CORDON_PROXY_CONSOLE_TIMELINE_H
#define CORDON_PROXY_CONSOLE_TIMELINE_H

#include "journal/store/store.h"

struct timeline_request {
    int64_t from;
    int64_t limit;
    /* A fallback's sentence needs the graph before it, which may lie any number of entries back.
     * Without leave to search for it, timeline_write sets `must_search` and writes nothing. */
    bool may_search;
    bool must_search;
};

/* Fills an empty buffer with the answer to GET R/timeline. A page of large entries ends early. */
MUST_USE bool timeline_write(struct store *store, const struct run_row *row,
                             struct timeline_request *request, struct buf *out,
                             struct fault *fault);

#endif
