/* Lets a walk run before all of the header is known. In canonical order "messageFields" and
 * "snapshotRoot" come after the entries; rather than read such a file twice, the walk is given
 * whatever values its entries need, and these are compared with the real ones at the end. */
#ifndef CORDON_VERIFIER_RULES_PROVISIONAL_H
#define CORDON_VERIFIER_RULES_PROVISIONAL_H

#include "verifier/format/entry.h"

struct provisional_header {
    struct header header; /* The walk's view. It owns nothing. */
    bool fields_unknown;
    bool root_assumed;
    struct buf fields; /* The names assumed, each ended by a NUL. */
};

/* Borrows what `early` owns. */
void provisional_init(struct provisional_header *provisional, const struct header *early);
/* Called before the walk checks the entry, which it borrows until that check is done. */
void provisional_fit(struct provisional_header *provisional, const struct entry *entry);
/* True when a walk under the real header would have ended as this one did, with `outcome`. */
bool provisional_was_right(const struct provisional_header *provisional, const struct header *real,
                           enum rule outcome);
void provisional_free(struct provisional_header *provisional);

#endif
