/* Lets a walk run before all of the header is known. In canonical order "messageFields" and
 * "snapshotRoot" come after the entries; rather than read such a file twice, the walk is given
 * whatever values its entries need, and these are compared with the real ones at the end. */
#ifndef CORDON_VERIFIER_RULES_PRESUME_H
#define CORDON_VERIFIER_RULES_PRESUME_H

#include "verifier/format/entry.h"

struct presumption {
    struct header header; /* For the walk. It owns nothing. */
    bool fields_unknown;
    bool root_presumed;
    struct buf fields; /* The names presumed, each ended by a NUL. */
};

/* Borrows what `early` owns. */
void presumption_init(struct presumption *presumption, const struct header *early);
/* Called before the walk checks the entry, which it borrows until that check is done. */
void presumption_meet(struct presumption *presumption, const struct entry *entry);
/* True when a walk under the real header would have ended as this one did, with `outcome`. */
bool presumption_held(const struct presumption *presumption, const struct header *real,
                      enum rule outcome);
void presumption_free(struct presumption *presumption);

#endif
