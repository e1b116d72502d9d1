/* Has each sealed run timestamped unasked, so that an export from the store alone has its token. */
#ifndef CORDON_PROXY_LOG_STAMPING_H
#define CORDON_PROXY_LOG_STAMPING_H

/* It does nothing without an authority. */
void stamping_start(void);
void stamping_stop(void);

#endif
