/* A page of a stored run's entries, each with its sentence. This is for a worker. */
#ifndef CORDON_PROXY_CONSOLE_TIMELINE_H
#define CORDON_PROXY_CONSOLE_TIMELINE_H

#include "journal/store/store.h"
#include "proxy/base/problem.h"

/* A message or a call that was stopped passes two of these. */
enum timeline_filter {
    FILTER_NONE,
    FILTER_MESSAGE,
    FILTER_STOPPED,
    FILTER_TOOL,
    FILTER_DEFENCE,
};
extern const char *const timeline_filter_names[];

struct timeline_query {
    int64_t from, to; /* `to` is the first entry that is left out. */
    int64_t limit;
    bool is_backward; /* The page is taken from the end of that range, and is still in order. */
    bool is_single;   /* The answer is the one item, with what is known of its content. */
    enum timeline_filter filter;
    const char *agent;  /* Or NULL. */
    const char *search; /* Or NULL. */
    bool may_see_content;
};

/* Fills an empty buffer with the answer, or sets a problem or a fault. The work is bounded however
 * long the journal is: the answer says where to go on. */
void timeline_write(struct store *store, const struct run_row *row,
                    const struct timeline_query *query, struct buf *out, struct problem *problem,
                    struct fault *fault);

#endif
