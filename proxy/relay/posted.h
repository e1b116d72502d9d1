/* A JSON object that an agent's harness posts. Its payload may be as large as any body, so that is
 * read where it lies. Any thread may call these. */
#ifndef CORDON_PROXY_RELAY_POSTED_H
#define CORDON_PROXY_RELAY_POSTED_H

#include "proxy/base/input.h"
#include "proxy/base/span.h"

/* Sets a span for each name in `payload`, which stays absent for a null. Returns the rest of the
 * object for the caller to delete, or NULL. `members` lists all that the object may have. */
MUST_USE cJSON *posted_read(const struct buf *request, const char *const *members,
                            const char *const *payload, struct span *out, struct problem *problem);
/* The same for a payload of either "body" or "bodyBase64", whose bytes are added to `body`. */
MUST_USE cJSON *posted_read_body(const struct buf *request, const char *const *members,
                                 struct buf *body, struct problem *problem);

#endif
