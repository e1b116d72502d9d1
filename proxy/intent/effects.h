/* What follows from a ruling: its record, the sensor, lineage and swarm analysis. Each of these may
 * leave agents in `violators`, whom the caller must then isolate. */
#ifndef CORDON_PROXY_INTENT_EFFECTS_H
#define CORDON_PROXY_INTENT_EFFECTS_H

#include "proxy/intent/ruling.h"

/* Records a ruling, once its action is journaled as allowed by every gate or denied by intent.
 * Returns how the action moves data. */
struct movement ruling_record(struct intents *intents, const struct proposed_action *proposed,
                              const struct ruling *ruling);
/* Applies a ruling that has been recorded. */
void ruling_apply(struct intents *intents, const struct proposed_action *proposed,
                  const struct ruling *ruling, const struct movement *movement);
/* Opens a hold on the action, and returns its id. */
int64_t ruling_open_hold(struct intents *intents, const struct proposed_action *proposed,
                         const struct ruling *ruling, enum hold_kind kind);
/* Applies a person's answer to a hold that was pending. */
void hold_answer(struct intents *intents, struct hold *hold, bool approved, struct hold_answerer by,
                 int64_t now);
/* A copy, only to be read, of what the rejection of a hold on its scope would make of an intent. */
struct intent intent_after_rejection(const struct rules *rules, const struct intent *intent,
                                     int64_t now);
/* Lifts the cap that an emergency put on the agent's tier, for an operator. */
void intent_lift_cap(struct intents *intents, struct intent *intent, int64_t now);

#endif
