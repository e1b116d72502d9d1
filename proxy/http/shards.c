#include "proxy/http/shards.h"

#include "proxy/http/loop.h"

#include <stdlib.h>

enum {
    /* Newcomers go where there is this much room, so that one turn's are in few shards. */
    LEAST_ROOM = SHARD_CONNECTIONS / 4,
};

TAILQ_HEAD(shard_queue, shard);

struct shard {
    struct MHD_Daemon *daemon;
    struct watch watch;
    struct timer timeout;
    uint64_t runs;
    struct shard_queue *queue; /* NULL unless it is due. */
    TAILQ_ENTRY(shard) queue_link;
    LIST_ENTRY(shard) link;
};

static struct {
    struct MHD_Daemon *(*start)(struct shard *shard);
    LIST_HEAD(, shard) all;
    struct shard *filling; /* It gets the next connection, and stays even when it is empty. */
    struct shard_queue urgent, due;
} shards = {.urgent = TAILQ_HEAD_INITIALIZER(shards.urgent),
            .due = TAILQ_HEAD_INITIALIZER(shards.due)};

static size_t connections_of(const struct shard *shard)
{
    return MHD_get_daemon_info(shard->daemon, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)->num_connections;
}

static int epoll_of(const struct shard *shard)
{
    return MHD_get_daemon_info(shard->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

static void enqueue(struct shard *shard, struct shard_queue *queue)
{
    if (shard->queue != NULL)
        TAILQ_REMOVE(shard->queue, shard, queue_link);
    if ((shard->queue = queue) != NULL)
        TAILQ_INSERT_TAIL(queue, shard, queue_link);
}

void shard_wake(struct shard *shard, bool urgent)
{
    if (shard->queue == NULL || (urgent && shard->queue != &shards.urgent))
        enqueue(shard, urgent ? &shards.urgent : &shards.due);
}

static void on_activity(struct watch *watch, uint32_t events)
{
    (void)events;
    shard_wake(CONTAINER_OF(watch, struct shard, watch), false);
}

static void on_timeout(struct timer *timer)
{
    shard_wake(CONTAINER_OF(timer, struct shard, timeout), false);
}

static void stop(struct shard *shard)
{
    loop_unwatch(&shard->watch, epoll_of(shard));
    MHD_stop_daemon(shard->daemon);
    enqueue(shard, NULL);
    timer_stop(&shard->timeout);
    LIST_REMOVE(shard, link);
    free(shard);
}

static struct shard *start(void)
{
    struct shard *shard = calloc(1, sizeof *shard);

    if (shard == NULL || (shard->daemon = shards.start(shard)) == NULL) {
        free(shard);
        return NULL;
    }
    shard->watch.ready = on_activity;
    shard->timeout.fire = on_timeout;
    LIST_INSERT_HEAD(&shards.all, shard, link);
    if (loop_watch(&shard->watch, epoll_of(shard), EPOLLIN))
        return shard;
    stop(shard);
    return NULL;
}

bool shards_open(struct MHD_Daemon *(*start_daemon)(struct shard *shard))
{
    shards.start = start_daemon;
    return (shards.filling = start()) != NULL;
}

void shards_close(void)
{
    for (struct shard *shard = LIST_FIRST(&shards.all), *next; shard != NULL; shard = next) {
        next = LIST_NEXT(shard, link);
        stop(shard);
    }
}

static struct shard *find_room(void)
{
    struct shard *shard, *emptiest = shards.filling;
    size_t fewest = SHARD_CONNECTIONS;

    LIST_FOREACH (shard, &shards.all, link) {
        const size_t count = connections_of(shard);

        if (count < fewest) {
            emptiest = shard;
            fewest = count;
        }
    }
    return fewest + LEAST_ROOM > SHARD_CONNECTIONS && (shard = start()) != NULL ? shard : emptiest;
}

void shards_add(int fd, const struct sockaddr *address, socklen_t len)
{
    if (connections_of(shards.filling) >= SHARD_CONNECTIONS)
        shards.filling = find_room();
    MHD_add_connection(shards.filling->daemon, fd, address, len);
    shard_wake(shards.filling, true);
}

bool shards_are_due(void)
{
    return !TAILQ_EMPTY(&shards.urgent) || !TAILQ_EMPTY(&shards.due);
}

static void run(struct shard *shard)
{
    MHD_UNSIGNED_LONG_LONG timeout;

    enqueue(shard, NULL);
    MHD_run(shard->daemon);
    shard->runs++;
    if (shard != shards.filling && connections_of(shard) == 0)
        stop(shard);
    else if (MHD_get_timeout(shard->daemon, &timeout) != MHD_YES)
        return;
    else if (timeout == 0)
        shard_wake(shard, false);
    else if (!shard->timeout.running) /* All have the same timeout, so none can come sooner. */
        timer_start(&shard->timeout, (int64_t)timeout);
}

/* Each queue gets one run even in a turn that has no time, and no shard gets two. */
static void run_queue(struct shard_queue *queue, const struct shard *last)
{
    for (bool more = last != NULL; more && !TAILQ_EMPTY(queue);) {
        struct shard *shard = TAILQ_FIRST(queue);

        more = shard != last;
        run(shard);
        more = more && loop_has_time();
    }
}

void shards_run(void)
{
    const struct shard *last_due = TAILQ_LAST(&shards.due, shard_queue);

    run_queue(&shards.urgent, TAILQ_LAST(&shards.urgent, shard_queue));
    run_queue(&shards.due, last_due);
}

uint64_t shard_runs(const struct shard *shard)
{
    return shard->runs;
}
