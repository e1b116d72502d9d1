/* Facts that are stored encrypted, under the content key. */
#ifndef CORDON_PROXY_FLOW_SEALED_H
#define CORDON_PROXY_FLOW_SEALED_H

#include "proxy/run/run.h"

void sealed_put(struct run *run, struct fact_key key, const struct buf *value);
/* Adds the fact's value. False if it was altered or moved, or is under another key. */
MUST_USE bool sealed_open(const struct fact *fact, struct buf *out);

#endif
