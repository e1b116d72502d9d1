/* Whether the wall clock can be trusted to say that a run is old enough to delete. */
#ifndef CORDON_PROXY_RETENTION_CLOCK_H
#define CORDON_PROXY_RETENTION_CLOCK_H

#include "verifier/base/base.h"

/* When the server starts. */
void clock_watch_start(void);
/* For how many milliseconds more to doubt that a deletion is due which has been since `due`: after
 * the clock has jumped ahead, or after a start at which the deletion is long overdue. Otherwise 0.
 */
int64_t clock_doubt_ms(int64_t due);

#endif
