/* Writes the log's lines to standard error. In a server a thread does that, so that a full pipe or
 * a slow disk never holds up the event loop. */
#ifndef CORDON_PROXY_BASE_LOG_WRITER_H
#define CORDON_PROXY_BASE_LOG_WRITER_H

#include "verifier/base/base.h"

/* Until this succeeds, each line is written by its caller. */
MUST_USE bool log_writer_start(void);
/* On any thread. A line is dropped if too much is waiting already. */
void log_write(const char *line, size_t len);
/* Waits up to a second for the lines so far to be written. Nothing is logged after it. */
void log_writer_stop(void);
uint64_t log_dropped_lines(void);

#endif
