/* What an attempt changes under the flow rule: exposure, taint, what vouches, and holds. */
#ifndef CORDON_PROXY_RELAY_FLOW_EFFECTS_H
#define CORDON_PROXY_RELAY_FLOW_EFFECTS_H

#include "proxy/gate/gate.h"

/* For a call that waits for a person. Opens its hold, if that is the flow rule's and is not open.
 */
void flow_after_holding(struct run *run, const struct proposal *proposal,
                        struct judgement *judgement);
/* After the entries of a pass, a drop or a refusal. `seq` is that of the attempt's own, or 0. */
void flow_after_outcome(struct run *run, const struct proposal *proposal,
                        const struct judgement *judgement, int64_t seq);
/* Takes in what an attempt that passed brings from outside the team: exposure at the entry `seq`,
 * or words that vouch. Returns whether it has queued something that must be on disk first. */
bool flow_after_pass(struct run *run, const struct proposal *proposal, int64_t seq);

#endif
