/* Bounds the wait for a client's bytes where the library does not: its timeout starts again with
 * each byte of a head, and it misses a close that arrives together with the last bytes. */
#ifndef CORDON_PROXY_HTTP_WAITING_H
#define CORDON_PROXY_HTTP_WAITING_H

#include "proxy/http/loop.h"

struct waiting {
    int fd;
    int64_t head_due; /* 0 while no head is awaited. */
    TAILQ_ENTRY(waiting) link;
    struct timer reminder;
};

/* Cuts the connection unless a whole head comes within the client timeout. */
void waiting_for_head(struct waiting *waiting, int fd);
void waiting_got_head(struct waiting *waiting);
/* The client will send no more. */
void waiting_in_vain(struct waiting *waiting);
void waiting_end(struct waiting *waiting);

#endif
