/* Rolls each open run over when its retention says so, whether or not it is in memory. */
#ifndef CORDON_PROXY_RETENTION_ROLLING_H
#define CORDON_PROXY_RETENTION_ROLLING_H

#include "proxy/retention/agenda.h"
#include "proxy/run/run.h"

/* Takes on a run that the store has, unless it has been taken on already. */
void rolling_adopt(const char *run_id);
/* Takes note of a run in memory, which may have grown or been sealed. */
void rolling_note(const struct run *run);
/* Forgets a run if the store no longer has it open. */
void rolling_review(const char *run_id);
/* No rollover begins after this. */
void rolling_stop(void);
bool rolling_is_busy(void);

/* NULL if the run has not been taken on. */
const struct duty *rolling_duty(const char *run_id);
const struct agenda_counts *rolling_counts(void);

#endif
