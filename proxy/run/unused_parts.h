/* Removes the snapshot parts whose last run has been deleted.
 *
 * A part gets a FACT_UNUSED_PART when a run uses it, and loses that when it is posted again. A part
 * without one waits for its first run, and stays. A survey notes the time when the last run is
 * gone. An hour later no new run may name the part, and a later survey removes it. The time between
 * those two lets a run that is being made, on any node, reach the store. */
#ifndef CORDON_PROXY_RUN_UNUSED_PARTS_H
#define CORDON_PROXY_RUN_UNUSED_PARTS_H

#include "journal/store/store.h"

/* Starts a survey, unless one is under way. `removed` is called if it removes anything. */
void unused_parts_survey(void (*removed)(void));
/* Notes that a run uses the parts that its FACT_SNAPSHOT names. */
void unused_parts_keep(const struct buf *snapshot);
/* A part that is too old for a new run is FAULT_NOT_FOUND. On a worker. */
MUST_USE bool unused_parts_admit(struct store *store, const char *name, struct fault *fault);

#endif
