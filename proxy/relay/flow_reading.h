/* Has the flow rule read an attempt's body, as part of parsing it. */
#ifndef CORDON_PROXY_RELAY_FLOW_READING_H
#define CORDON_PROXY_RELAY_FLOW_READING_H

#include "proxy/relay/consult/consultation.h"

/* On the loop. The run's rules, or NULL if they have nothing to read in such an attempt. */
const struct flow_rules *flow_that_reads(const struct run *run, const struct proposal *proposal);
/* What reading a tool call may cost, as the size of a body that is as slow to parse. */
size_t flow_read_cost(const struct flow_rules *rules, const struct proposal *proposal,
                      const struct message_head *head);
/* On any thread, after the adapter. Gives the proposal its reading or its statement. */
void flow_read(const struct flow_rules *rules, struct proposal *proposal,
               const struct message_head *head, struct problem *problem);

#endif
