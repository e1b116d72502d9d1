/* What follows for an agent's safeguards once the gates have judged its attempt. */
#ifndef CORDON_PROXY_RELAY_SAFEGUARDED_H
#define CORDON_PROXY_RELAY_SAFEGUARDED_H

#include "proxy/gate/safeguards.h"

/* Counts it towards each checkpoint, and uses up its approval. */
void safeguarded_pass(struct run *run, const struct attempt *attempt);
/* After verdict->safeguard has refused it. */
void safeguarded_refusal(struct run *run, const struct attempt *attempt,
                         const struct verdict *verdict);
/* Opens the one hold on which all actions past a checkpoint wait, and returns its id. */
int64_t safeguarded_checkpoint(struct run *run, const struct safeguard *safeguard);

#endif
