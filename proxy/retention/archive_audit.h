/* The audit that a run's archive has to pass before the run may be deleted. */
#ifndef CORDON_PROXY_RETENTION_ARCHIVE_AUDIT_H
#define CORDON_PROXY_RETENTION_ARCHIVE_AUDIT_H

#include "journal/store/store.h"

/* It trusts the signing key, and the retired keys in the data folder. FAULT_DAMAGED says why the
 * folder is not a good export of the row's sealed run. Any other fault says nothing about it. */
MUST_USE bool archive_audit(struct store *store, const struct run_row *row, const char *folder,
                            const char *data, struct fault *fault);

#endif
