/* The receipt's default subject, worked out from a record alone: the first agent that a decision
 * set out to isolate, or else the one that reached the most others. */
#ifndef CORDON_PROXY_CONSOLE_FIGURES_SUBJECT_H
#define CORDON_PROXY_CONSOLE_FIGURES_SUBJECT_H

#include "verifier/rules/reach.h"

/* Starts zeroed. */
struct default_subject {
    bool was_isolated;

    /* The rest is private. */
    uint32_t agent;
    size_t agents;
    struct reach *reach_of_all;
};

/* These two are false when memory runs out. `before` is the graph that the entry met. */
MUST_USE bool default_subject_begin(struct default_subject *subject, const struct header *header);
MUST_USE bool default_subject_feed(struct default_subject *subject, const struct entry *entry,
                                   const struct graph *before);
uint32_t default_subject_of(const struct default_subject *subject);
void default_subject_free(struct default_subject *subject);

#endif
