/* The count of bodies held in memory, across all requests. */
#ifndef CORDON_PROXY_HTTP_BUFFERED_H
#define CORDON_PROXY_HTTP_BUFFERED_H

#include "proxy/base/problem.h"

/* Whether this many more bytes stay within the limit. */
MUST_USE bool buffered_fits(size_t more, struct problem *problem);
/* The same for one sender that holds `held` already. It may have a quarter, or one whole body. */
MUST_USE bool buffered_fits_sender(size_t held, size_t more, struct problem *problem);
/* Makes *share, one holder's part of the count, `bytes`. A holder ends by making it 0. */
void buffered_hold(size_t *share, size_t bytes);
size_t buffered_total(void);

#endif
