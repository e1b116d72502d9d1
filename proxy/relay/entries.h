/* The entries that record an attempt. */
#ifndef CORDON_PROXY_RELAY_ENTRIES_H
#define CORDON_PROXY_RELAY_ENTRIES_H

#include "proxy/gate/gate.h"

/* Appends what a pass, a drop or a refusal calls for. *own is the attempt's own entry, valid until
 * the next append, and is left alone if it makes none. False with a problem. */
MUST_USE bool entries_append(struct run *run, const struct proposal *proposal,
                             const struct judgement *judgement, const struct shaped_entry **own,
                             struct problem *problem);
/* Appends the delivery that follows the entry of a call which writes to a store, if it is one. */
MUST_USE bool entries_append_write(struct run *run, const struct proposal *proposal,
                                   const struct judgement *judgement, struct problem *problem);

#endif
