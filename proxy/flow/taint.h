/* What exposed agents have put in calls' arguments, so that no tool can hand it back as vouched
 * for. Values are kept word by word, in a table of fixed size that forgets nothing. As the table
 * fills, it takes ever more values for tainted, and never one too few. One call with more than
 * about 100,000 different words fills it. */
#ifndef CORDON_PROXY_FLOW_TAINT_H
#define CORDON_PROXY_FLOW_TAINT_H

#include "proxy/base/span.h"
#include "proxy/run/run.h"

/* A time is the number of the next text that will vouch, so it is 1 or more. */
#define NEVER_TAINTED UINT32_MAX

/* The cells of the table that some words fall in. It starts zeroed, and any thread may fill it. */
struct cells {
    struct buf list; /* Of uint32_t. */
    uint8_t *listed; /* A bit for each cell, once the list is long. */
};

/* Adds the words of the text as it stands, and as a tool could decode it. */
void cells_add(struct cells *cells, struct span text);
void cells_free(struct cells *cells);

/* Takes the cells as tainted from this time on, unless they were before. */
void taint_add(struct run *run, const struct cells *cells, uint32_t time);
/* The time by which all the words of a value were tainted. */
uint32_t taint_time(const struct run *run, struct span value);
/* The latest time of any taint, or 0. */
uint32_t taint_last_time(const struct run *run);
/* How much of the table is in use, from 0 to 1. */
double taint_fullness(const struct run *run);

#endif
