/* A file that is written under a temporary name, and takes its own only when it is whole. */
#ifndef CORDON_PROXY_CLI_DRAFT_H
#define CORDON_PROXY_CLI_DRAFT_H

#include "journal/fault.h"
#include "verifier/buf.h"

#include <stdio.h>

/* Starts zeroed. */
struct draft {
    FILE *file;
    struct buf path;
    struct buf temporary;
};

MUST_USE bool draft_open(struct draft *draft, const char *folder, const char *name,
                         struct fault *fault);
/* Puts what was written on disk. */
MUST_USE bool draft_sync(struct draft *draft, struct fault *fault);
/* Removes the file that the draft is to replace, if there is one. */
MUST_USE bool draft_clear_way(struct draft *draft, struct fault *fault);
MUST_USE bool draft_publish(struct draft *draft, struct fault *fault);
/* Accepts a draft in any state. One that was not published leaves nothing behind. */
void draft_close(struct draft *draft);

#endif
