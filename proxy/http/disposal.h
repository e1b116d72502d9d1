/* Giving a large buffer back to the system takes about a millisecond, and hundreds can end in one
 * turn. So they wait here for turns that have time. */
#ifndef CORDON_PROXY_HTTP_DISPOSAL_H
#define CORDON_PROXY_HTTP_DISPOSAL_H

#include "verifier/base/buf.h"

/* As buf_free. */
void dispose_of(struct buf *buf);
/* Frees all that waits. */
void disposal_finish(void);

#endif
