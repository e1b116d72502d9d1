/* One item of a run's "alerts": its settings, and the sending of its outbox, one alert at a time.
 */
#ifndef CORDON_PROXY_ALERT_ENDPOINT_H
#define CORDON_PROXY_ALERT_ENDPOINT_H

#include "proxy/alert/outbox.h"
#include "proxy/run/run.h"
#include "proxy/transport/fetch.h"

/* Starts zeroed, and must not move. The URL is as secret as the key, so the log and the API know an
 * endpoint by its index. */
struct endpoint {
    struct run *run;
    size_t index;
    void (*emptied)(struct run *run); /* Called when the last pending alert has gone. */
    struct buf url;
    struct buf key; /* Empty for alerts that are not signed. */
    bool takes[ALERT_TYPE_COUNT];
    struct outbox outbox;

    enum {
        ENDPOINT_STOPPED,
        ENDPOINT_IDLE,
        ENDPOINT_SYNCING, /* What it will send is not known to be committed yet. */
        ENDPOINT_SENDING,
        ENDPOINT_BACKING_OFF,
    } state;
    int64_t failures; /* In a row. */
    char error[256];
    struct timer timer;
    struct waiter waiter;
    struct buf body;
    struct fetch fetch;
};

/* Of this process. */
extern struct alert_counts {
    uint64_t sent, failures, dropped;
} alert_counts;

/* Reads the settings of an endpoint that has its run and its index. */
void endpoint_configure(struct endpoint *endpoint, struct input in, const cJSON *settings);
/* These three are for the loop's thread. The run must be one of the registry's. */
void endpoint_start(struct endpoint *endpoint);
/* Has a started endpoint look at its outbox again. */
void endpoint_wake(struct endpoint *endpoint);
void endpoint_stop(struct endpoint *endpoint);
/* Gives up a pending alert, and says so in the log. */
void endpoint_drop(struct endpoint *endpoint, struct pending_alert *pending, const char *why);
void endpoint_emit(struct buf *out, const struct endpoint *endpoint);
void endpoint_free(struct endpoint *endpoint);

#endif
