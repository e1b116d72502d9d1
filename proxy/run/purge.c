#include "proxy/run/purge.h"

#include "proxy/base/log.h"
#include "proxy/http/loop.h"
#include "proxy/run/lease.h"
#include "proxy/run/pools.h"

enum {
    PAUSE_MS = 2, /* It also leaves the pools idle, so that the server can stop. */
    RETRY_MS = 5000,
};

static struct {
    struct job job;
    struct timer timer;
    struct listener nodes;
    bool running;
    bool wanted; /* Since the job was submitted. */
    bool more;   /* The worker's. */
} purge;

static void remove_some(struct job *job, struct store *store)
{
    (void)!store_purge(store, &purge.more, &job->fault);
}

static void removed(struct job *job)
{
    purge.running = false;
    if (job->fault.kind != FAULT_NONE) {
        log_line(LOG_WARNING, "cannot purge deleted runs yet: %s", job->fault.detail);
        timer_start(&purge.timer, RETRY_MS);
    } else if (purge.more || purge.wanted) {
        timer_start(&purge.timer, PAUSE_MS);
    }
}

static void submit(struct timer *timer)
{
    timer_stop(timer);
    purge.running = true;
    purge.wanted = false;
    purge.job = (struct job){.work = remove_some, .done = removed};
    pools_submit(POOL_WRITER, &purge.job);
}

/* A node that has gone may have left a purge half done. */
static void nodes_changed(struct listener *listener, const struct change *change)
{
    (void)listener;
    (void)change;
    if (lease_holds())
        purge_start();
}

void purge_start(void)
{
    purge.nodes.hear = nodes_changed;
    lease_listen(&purge.nodes);
    purge.wanted = true;
    purge.timer.fire = submit;
    if (!purge.running)
        submit(&purge.timer);
}
