/* Asking the run's evaluator whether an action fits a scope that is written in natural language. */
#ifndef CORDON_PROXY_RELAY_EVALUATION_H
#define CORDON_PROXY_RELAY_EVALUATION_H

#include "proxy/gate/gate.h"
#include "proxy/relay/consultation.h"

/* Fills in *opinion before `done` is called. False when there is nothing to wait for: *opinion is
 * then filled in already, or else there is a problem. */
MUST_USE bool evaluation_start(struct run *run, const struct attempt *attempt,
                               struct opinion *opinion, consultation_done *done, void *owner,
                               struct problem *problem);

#endif
