/* Retention as a whole: it finds the runs that have the setting, and hands the open ones to
 * rolling.h and the sealed ones to archiving.h. It reads the store's list only at the start and
 * when a node comes or goes, and otherwise hears of each run from its owner. */
#ifndef CORDON_PROXY_RETENTION_RETAINING_H
#define CORDON_PROXY_RETENTION_RETAINING_H

#include "proxy/run/run.h"

/* Before any request is read. Borrows the archive's folder, which may be NULL, and the data folder.
 */
MUST_USE bool retaining_open(const char *archive, const char *data, struct fault *fault);
void retaining_start(void);
void retaining_stop(void);

/* The member "retention", if the run has the setting. A failure's cause may name the server's
 * files. */
void retaining_emit(struct buf *out, const struct run *run, bool with_cause);

#endif
