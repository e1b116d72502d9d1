/* The members of a ta_attestation block, for whichever record holds them. */
#ifndef CORDON_PROXY_INTENT_ATTESTATION_H
#define CORDON_PROXY_INTENT_ATTESTATION_H

#include "proxy/intent/ruling.h"

/* Emits the members of the block's intent_eval. */
void attestation_emit_scope(struct buf *out, const struct intents *intents,
                            const struct proposed_action *proposed, const struct ruling *ruling);
/* "normative_signals" and "composite_signals". `movement` is NULL when no data could move. */
void attestation_emit_signals(struct buf *out, const struct intents *intents,
                              const struct proposed_action *proposed, const struct ruling *ruling,
                              const struct movement *movement);
/* "enforcement_event", "code", "a_score" and "e_trust_at_denial". */
void attestation_emit_denial(struct buf *out, const struct ruling *ruling);

#endif
