/* What one node has seen of all nodes' renewals. A lease ends when another node has seen none for
 * long enough on its own steady clock, so a step of any wall clock changes nothing. */
#ifndef CORDON_JOURNAL_STORE_POSTGRES_ROSTER_H
#define CORDON_JOURNAL_STORE_POSTGRES_ROSTER_H

#include "verifier/base/buf.h"

#include <stdint.h>

struct sighting {
    int64_t node;
    int64_t renewals;
    int64_t since; /* When this count was first seen. */
};

/* Starts zeroed. */
struct roster {
    struct buf sightings;
};

/* Takes an array of the sightings that have just been made, and fills in their `since`. */
void roster_replace(struct roster *roster, struct buf *sightings);
/* 0 for a node that has not been seen. */
int64_t roster_renewals_of(const struct roster *roster, int64_t node);
/* Adds a PostgreSQL array of each silent node and its count of renewals: {{7,12},{9,3}}. */
void roster_list_silent(const struct roster *roster, int64_t silent_ms, struct buf *out);

#endif
