#include "proxy/run/purge.h"

#include "proxy/base/log.h"
#include "proxy/http/server.h"
#include "proxy/run/lease.h"
#include "proxy/run/pools.h"
#include "proxy/run/unused_parts.h"

enum {
    PAUSE_MS = 2, /* It also leaves the pools idle, so that the server can stop. */
    BLOCKED_MS = 100,
    RETRY_MS = 5000,
    SURVEY_MS = 10 * 60 * 1000,
};

static struct {
    struct job job;
    struct timer timer;
    struct timer survey;
    struct listener nodes;
    bool running;
    bool wanted; /* Since the job was submitted. */
    bool more;   /* The rest is the worker's. */
    enum reclaiming reclaiming;
} purge;

static void remove_some(struct job *job, struct store *store)
{
    if (!store_purge(store, &purge.more, &job->fault) || purge.more)
        purge.reclaiming = RECLAIMING_DONE;
    else
        (void)!store_reclaim(store, &purge.reclaiming, &job->fault);
}

static void removed(struct job *job)
{
    purge.running = false;
    if (job->fault.kind != FAULT_NONE) {
        log_line(LOG_WARNING, "cannot purge deleted runs yet: %s", job->fault.detail);
        timer_start(&purge.timer, RETRY_MS);
    } else if (purge.reclaiming == RECLAIMING_BLOCKED) {
        timer_start(&purge.timer, BLOCKED_MS);
    } else if (purge.more || purge.wanted || purge.reclaiming == RECLAIMING_MORE) {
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

static void survey(struct timer *timer)
{
    timer_start(timer, SURVEY_MS);
    if (server_is_stopping())
        return;
    unused_parts_survey(purge_start);
    purge_start();
}

void purge_start(void)
{
    if (purge.survey.fire == NULL) {
        purge.survey.fire = survey;
        timer_start(&purge.survey, 0);
    }
    purge.nodes.hear = nodes_changed;
    lease_listen(&purge.nodes);
    purge.wanted = true;
    purge.timer.fire = submit;
    if (!purge.running)
        submit(&purge.timer);
}
