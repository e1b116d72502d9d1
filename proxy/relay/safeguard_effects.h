/* What follows for an agent's safeguards once the gates have judged its attempt. */
#ifndef CORDON_PROXY_RELAY_SAFEGUARD_EFFECTS_H
#define CORDON_PROXY_RELAY_SAFEGUARD_EFFECTS_H

#include "proxy/gate/gate.h"
#include "proxy/gate/safeguards.h"

/* Counts the attempt towards each checkpoint, and uses up its approval. */
void safeguards_after_pass(struct run *run, const struct proposal *proposal);
/* After judgement->safeguard has refused the attempt. */
void safeguard_after_refusal(struct run *run, const struct proposal *proposal,
                             const struct judgement *judgement);
/* Opens the one hold on which all actions past a checkpoint wait, and returns its id. */
int64_t safeguard_open_checkpoint(struct run *run, const struct safeguard *safeguard);

#endif
