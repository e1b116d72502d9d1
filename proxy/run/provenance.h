/* Which entries are data: tool calls and retrievals, which have no authority to instruct. */
#ifndef CORDON_PROXY_RUN_PROVENANCE_H
#define CORDON_PROXY_RUN_PROVENANCE_H

#include "proxy/run/run.h"

bool provenance_is_data(const struct run *run, int64_t seq);
/* Whether the entry is an admitted tool call or retrieval of this agent's. At least the agent's
 * latest 1024 are remembered. */
bool provenance_is_evidence_of(const struct run *run, uint32_t agent, int64_t seq);

/* A bit for each entry, set for data, and the reader of one bit of such a list. */
const struct buf *provenance_bits(const struct run *run);
bool provenance_bit(const struct buf *bits, int64_t seq);

#endif
