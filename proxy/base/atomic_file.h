/* A file that is written under a temporary name, and takes its own only when it is whole. */
#ifndef CORDON_PROXY_BASE_ATOMIC_FILE_H
#define CORDON_PROXY_BASE_ATOMIC_FILE_H

#include "journal/store/fault.h"
#include "verifier/base/buf.h"

#include <stdio.h>

/* Starts zeroed. */
struct atomic_file {
    FILE *file;
    struct buf path;
    struct buf temporary;
};

/* Makes the folder and any parent that is missing. */
MUST_USE bool folder_make(const char *folder, struct fault *fault);

MUST_USE bool atomic_file_open(struct atomic_file *output, const char *folder, const char *name,
                               struct fault *fault);
/* Puts what was written on disk. */
MUST_USE bool atomic_file_sync(struct atomic_file *output, struct fault *fault);
/* Removes the file that this one will replace, if there is one. */
MUST_USE bool atomic_file_remove_old(struct atomic_file *output, struct fault *fault);
MUST_USE bool atomic_file_publish(struct atomic_file *output, struct fault *fault);
/* Accepts a file in any state. One that was not published leaves nothing behind. */
void atomic_file_close(struct atomic_file *output);

/* All of those steps, for a text that is in memory. A `private` file is a key, which only its owner
 * may read whatever the umask. */
MUST_USE bool atomic_file_write(const char *folder, const char *name, const struct buf *text,
                                bool private, struct fault *fault);
/* All of those steps, for a file whose bytes are at hand. */
MUST_USE bool atomic_file_put(const char *folder, const char *name, const char *bytes, size_t len,
                              struct fault *fault);

#endif
