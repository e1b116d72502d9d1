/* What an attempt changes in its run besides the journal. The gates have decided already, so none
 * of this can stop it. */
#ifndef CORDON_PROXY_RELAY_EFFECTS_H
#define CORDON_PROXY_RELAY_EFFECTS_H

#include "proxy/gate/gate.h"

/* After each judgement: takes from the caller's ration, or counts that it was throttled. */
void effects_of_judging(struct run *run, const struct proposal *proposal,
                        const struct judgement *judgement);
/* Opens the hold unless it is open, and gives the judgement its id and its problem. */
void effects_of_holding(struct run *run, const struct proposal *proposal,
                        const struct consulted *consulted, struct judgement *judgement);
/* After the entry of a pass, a drop or a refusal: budgets, ids, safeguards, intents, lineage and
 * the flow rule. `seq` is that of the attempt's own entry, or 0. Returns whether it has queued
 * something that must be on disk before the attempt is released. */
bool effects_of_outcome(struct run *run, const struct proposal *proposal,
                        const struct consulted *consulted, const struct judgement *judgement,
                        int64_t seq);

#endif
