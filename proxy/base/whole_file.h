/* Reads a file, or a pipe, into memory. */
#ifndef CORDON_PROXY_BASE_WHOLE_FILE_H
#define CORDON_PROXY_BASE_WHOLE_FILE_H

#include "verifier/base/buf.h"

/* Adds the file's bytes, and returns 0 or an errno. It stops once the buffer holds more than
 * `most`, so the caller can tell a file that is too long. Running out of memory is the buffer's
 * error. */
MUST_USE int whole_file_read(const char *path, size_t most, struct buf *out);

#endif
