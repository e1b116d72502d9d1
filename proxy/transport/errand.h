/* A call that may block for as long as it likes, on a thread that nobody waits for. */
#ifndef CORDON_PROXY_TRANSPORT_ERRAND_H
#define CORDON_PROXY_TRANSPORT_ERRAND_H

#include "proxy/http/loop.h"

/* Embedded in its owner, which leaves all that `work` uses alone while it is `running`. That holds
 * at the end of the process too. */
struct errand {
    void (*work)(struct errand *errand); /* On its own thread. */
    void (*done)(struct errand *errand); /* From the loop. */
    bool running;
    int fd;
    struct watch watch;
    _Atomic bool worked;
};

/* False when there is no thread or descriptor to be had. */
MUST_USE bool errand_start(struct errand *errand);

#endif
