/* Durations, counted in fixed buckets. */
#ifndef CORDON_JOURNAL_HISTOGRAM_H
#define CORDON_JOURNAL_HISTOGRAM_H

#include "verifier/base/base.h"

enum {
    HISTOGRAM_BOUNDS = 15
};

/* Starts zeroed. */
struct histogram {
    uint64_t counts[HISTOGRAM_BOUNDS + 1]; /* Each in one bucket only. The last has no bound. */
    double seconds;
};

/* The longest duration that each bucket takes, in seconds. */
extern const double histogram_bounds[HISTOGRAM_BOUNDS];

/* Seconds on a clock that never jumps. */
double histogram_clock(void);
void histogram_add(struct histogram *histogram, double seconds);

#endif
