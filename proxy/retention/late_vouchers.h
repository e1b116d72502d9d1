/* A witness or a timestamp authority may be away when a run is archived, and vouch for it later. */
#ifndef CORDON_PROXY_RETENTION_LATE_VOUCHERS_H
#define CORDON_PROXY_RETENTION_LATE_VOUCHERS_H

#include "journal/store/store.h"

/* Gives the run's folder the store's timestamp unless it has that, and the store's proof if that
 * has more cosignatures. It is best done just before the deletion, after which no proof can be
 * made. */
MUST_USE bool late_vouchers_add(struct store *store, const struct run_row *row, const char *folder,
                                struct fault *fault);

#endif
