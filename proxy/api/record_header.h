/* The header of a new run's record, from the request that makes the run. */
#ifndef CORDON_PROXY_API_RECORD_HEADER_H
#define CORDON_PROXY_API_RECORD_HEADER_H

#include "proxy/base/input.h"
#include "proxy/run/members.h"

/* `snapshot_root` is NULL for a run with no snapshot. */
void record_header_write(struct buf *out, const cJSON *body, const char *run_id,
                         const struct digest *snapshot_root, struct problem *problem);

#endif
