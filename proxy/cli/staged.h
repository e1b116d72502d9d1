/* A file that is written under a temporary name, and takes its own only when it is whole. */
#ifndef CORDON_PROXY_CLI_STAGED_H
#define CORDON_PROXY_CLI_STAGED_H

#include "journal/store/fault.h"
#include "verifier/base/buf.h"

#include <stdio.h>

/* Starts zeroed. */
struct staged {
    FILE *file;
    struct buf path;
    struct buf temporary;
};

/* Makes the folder and any parent that is missing. */
MUST_USE bool folder_make(const char *folder, struct fault *fault);

MUST_USE bool staged_open(struct staged *staged, const char *folder, const char *name,
                          struct fault *fault);
/* Puts what was written on disk. */
MUST_USE bool staged_sync(struct staged *staged, struct fault *fault);
/* Removes the file that it is to replace, if there is one. */
MUST_USE bool staged_clear_way(struct staged *staged, struct fault *fault);
MUST_USE bool staged_publish(struct staged *staged, struct fault *fault);
/* Accepts one in any state. One that was not published leaves nothing behind. */
void staged_close(struct staged *staged);

#endif
