/* The folder of an export that holds the run's kept content, a file for each piece. */
#ifndef CORDON_PROXY_EXPORT_CONTENT_H
#define CORDON_PROXY_EXPORT_CONTENT_H

#include "journal/store/store.h"

/* A server writes content a moment after its entry, and this process cannot see its queue. So for
 * an open run that keeps content, this waits up to a second for the writing to pause. */
MUST_USE bool export_content_settle(struct store *store, const struct run_row *row,
                                    struct fault *fault);
/* Writes the pieces under a temporary name. Call it before calls.jsonl is written, so that this
 * has the digest of each. The content key must be loaded. */
MUST_USE bool export_content_draft(struct store *store, const struct run_row *row,
                                   const char *folder, int64_t *count, struct fault *fault);
/* Removes the content of an earlier export, and puts the draft in its place if there is one. */
MUST_USE bool export_content_publish(const char *folder, struct fault *fault);
void export_content_drop_draft(const char *folder);

#endif
