/* Finds the runs that have content to erase, whether or not they are in memory. */
#ifndef CORDON_PROXY_CONTENT_EXPIRY_H
#define CORDON_PROXY_CONTENT_EXPIRY_H

#include "verifier/base/base.h"

/* From now on the store is surveyed once a minute. */
void expiry_start(void);
/* Makes the next survey come sooner, if some content has a shorter life than that. */
void expiry_note_lifetime(int64_t milliseconds);

#endif
