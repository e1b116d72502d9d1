/* Archives each sealed run that has retention, and deletes it after its "keepDays". It takes one
 * run at a time, and so at most one of the threads that serve exports. */
#ifndef CORDON_PROXY_RETENTION_ARCHIVING_H
#define CORDON_PROXY_RETENTION_ARCHIVING_H

#include "proxy/retention/agenda.h"

/* Takes on a sealed run, unless it has been taken on already. The archive must be open. */
void archiving_adopt(const char *run_id);
/* Takes on a sealed run of this node's, or has another look at it. */
void archiving_wake(const char *run_id);
/* Has another look at a run that it has taken on. If that is gone, its successor gets one too. */
void archiving_review(const char *run_id);
/* Gives up the work under way, and begins no more. */
void archiving_stop(void);

/* NULL if the run has not been taken on. */
const struct duty *archiving_duty(const char *run_id);
/* The name of the run's folder in the archive, or NULL if it has none that has verified. */
const char *archiving_folder(const char *run_id);
const struct agenda_counts *archiving_counts(void);
uint64_t archiving_deletions(void);

#endif
