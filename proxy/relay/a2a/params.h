/* Finds the tasks, the contexts and the webhooks that an A2A message names. */
#ifndef CORDON_PROXY_RELAY_A2A_PARAMS_H
#define CORDON_PROXY_RELAY_A2A_PARAMS_H

#include "proxy/relay/adapter.h"

void a2a_object_to_push(struct proposal *out);
/* Reads an operation's parameters. With `needs_task`, naming no task is naming an unknown one. */
void a2a_read_params(struct span params, bool needs_task, struct proposal *out,
                     struct problem *problem);
/* Reads the reply to a message, which gives the caller the tasks and contexts that it names. */
void a2a_read_result(struct span result, struct proposal *out, struct problem *problem);

#endif
