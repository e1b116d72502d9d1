/* What an attempt changes under the flow rule: exposure, taint, what vouches, and holds. */
#ifndef CORDON_PROXY_RELAY_FLOW_EFFECTS_H
#define CORDON_PROXY_RELAY_FLOW_EFFECTS_H

#include "proxy/gate/gate.h"

/* For a call that waits for a person. Opens its hold, if that is the flow rule's and is not open.
 */
void flow_after_holding(struct run *run, const struct proposal *proposal,
                        struct judgement *judgement);
/* After the entries of a pass, a drop or a refusal. `seq` is that of the attempt's own, or 0.
 * Returns whether it has queued something that must be on disk before the attempt is released. */
bool flow_after_outcome(struct run *run, const struct proposal *proposal,
                        const struct judgement *judgement, int64_t seq);

#endif
