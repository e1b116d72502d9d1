#include "proxy/run/lease.h"

#include "journal/workers.h"
#include "proxy/base/log.h"
#include "proxy/base/signer.h"
#include "proxy/transport/fetch.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
    BEAT_MS = 500,
    /* The other nodes count LEASE_MS from when they see a renewal, and this one counts TRUSTED_MS
     * from before it sent that. None reads another's clock, or the database's. */
    LEASE_MS = 5000,
    TRUSTED_MS = 4000,
};

/* A renewal. The worker has all of it while the job runs. */
static struct {
    struct job job;
    struct peer self;
    struct buf peers;
    struct key signer;
    int64_t sent_at;
} beat;

static struct {
    struct workers *workers; /* A pool apart, so that no commit or load delays a renewal. */
    struct watch watch;
    struct timer timer;
    void (*lost)(void);
    int64_t node;
    int64_t trusted_until;
    struct fault logged; /* Why renewals fail, while they do. */
    struct buf peers;
    struct listeners listeners;
} lease;

/* Unlike the loop's clock, this one goes on while the machine is suspended. */
static int64_t now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool is_trusted(void)
{
    return now_ms() < lease.trusted_until;
}

static void lose(void)
{
    log_line(LOG_ERROR, "lost the lease of node %" PRId64 ", and its runs with it", lease.node);
    lease.node = 0;
    buf_clear(&lease.peers);
    lease.lost();
    listeners_tell(&lease.listeners, NULL);
}

void lease_check(void)
{
    if (lease.node != 0 && !is_trusted())
        lose();
}

static void renew(struct job *job, struct store *store)
{
    if (store_renew(store, &beat.self, LEASE_MS, &beat.peers, &job->fault) && signer_is_stored())
        (void)!signer_load(&beat.signer, store, &(struct fault){0});
}

static void adopt_peers(void)
{
    if (lease.peers.len == beat.peers.len &&
        memcmp(lease.peers.data, beat.peers.data, beat.peers.len) == 0)
        return;
    buf_free(&lease.peers);
    lease.peers = beat.peers;
    beat.peers = (struct buf){0};
    log_line(LOG_INFO, "node %" PRId64 " is one of %zu", lease.node,
             lease.peers.len / sizeof(struct peer));
    listeners_tell(&lease.listeners, NULL);
}

static void renewed(struct job *job)
{
    if (job->fault.kind == FAULT_NONE) {
        if (lease.node != 0 && lease.node != beat.self.id)
            lose();
        lease.trusted_until = beat.sent_at + TRUSTED_MS;
        if (is_trusted()) {
            lease.node = beat.self.id;
            adopt_peers();
        }
        lease.logged.detail[0] = '\0';
    } else if (beat.self.id != 0 && strcmp(lease.logged.detail, job->fault.detail) != 0) {
        log_line(LOG_WARNING, "cannot renew the lease: %s", job->fault.detail);
        lease.logged = job->fault;
    }
    signer_adopt(&beat.signer);
    buf_free(&beat.peers);
    timer_start(&lease.timer, BEAT_MS);
}

static void start_beat(struct timer *timer)
{
    (void)timer;
    beat.job = (struct job){.work = renew, .done = renewed};
    beat.sent_at = now_ms();
    workers_submit(lease.workers, &beat.job);
}

static void collect(struct watch *watch, uint32_t events)
{
    (void)watch;
    (void)events;
    workers_collect(lease.workers);
}

static void await_worker(void)
{
    while (workers_busy(lease.workers)) {
        poll(&(struct pollfd){workers_fd(lease.workers), POLLIN, 0}, 1, -1);
        workers_collect(lease.workers);
    }
}

bool lease_open(const char *place, const char *url, void (*lost)(void), struct fault *fault)
{
    if (strlen(url) > NODE_URL_MAX)
        return FAULT(fault, FAULT_UNAVAILABLE, "--node-url is limited to %d bytes", NODE_URL_MAX);
    snprintf(beat.self.url, sizeof beat.self.url, "%s", url);
    lease.lost = lost;
    lease.timer.fire = start_beat;
    lease.watch.ready = collect;
    lease.workers = workers_start((struct workers_plan){place, STORE_WRITE, .threads = 1}, fault);
    if (lease.workers == NULL)
        return false;
    if (!loop_watch(&lease.watch, workers_fd(lease.workers), EPOLLIN))
        return FAULT_NO_MEMORY(fault);
    loop_guard(lease_check);
    fetch_guard(is_trusted);
    start_beat(&lease.timer);
    await_worker();
    *fault = beat.job.fault;
    return fault->kind == FAULT_NONE;
}

static void resign(struct job *job, struct store *store)
{
    (void)!store_resign(store, beat.self.id, &job->fault);
}

static void resigned(struct job *job)
{
    if (job->fault.kind != FAULT_NONE)
        log_line(LOG_WARNING, "the lease is left to run out: %s", job->fault.detail);
}

void lease_close(void)
{
    if (lease.workers == NULL)
        return;
    lease.node = 0;
    LIST_INIT(&lease.listeners);
    await_worker();
    timer_stop(&lease.timer);
    beat.job = (struct job){.work = resign, .done = resigned};
    workers_submit(lease.workers, &beat.job);
    await_worker();
    workers_stop(lease.workers);
    buf_free(&lease.peers);
}

bool lease_is_needed(void)
{
    return lease.workers != NULL;
}

int64_t lease_node(void)
{
    return lease.node;
}

bool lease_holds(void)
{
    return !lease_is_needed() || lease.node != 0;
}

bool lease_is_foreign(int64_t owner)
{
    return owner != 0 && owner != lease.node;
}

const char *lease_url_of(int64_t node)
{
    const struct peer *peers = (const void *)lease.peers.data;

    for (size_t i = 0; i < lease.peers.len / sizeof *peers; i++) {
        if (peers[i].id == node)
            return peers[i].url;
    }
    return NULL;
}

void lease_listen(struct listener *listener)
{
    listener_add(&lease.listeners, listener);
}
