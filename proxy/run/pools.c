#include "proxy/run/pools.h"

#include "proxy/base/limits.h"
#include "proxy/http/loop.h"

#include <sys/statvfs.h>

enum {
    POOL_SECOND_WRITER = POOL_WRITER + 1, /* Only a shared store has it. */
    POOL_COUNT,
    DISK_CHECK_MS = 20,
};

static const struct workers_plan plans[POOL_COUNT] = {
    [POOL_QUICK] = {.mode = STORE_READ, .threads = 2},
    [POOL_LOADS] = {.mode = STORE_READ, .threads = 2},
    [POOL_EXPORTS] = {.mode = STORE_READ, .threads = 2, .niceness = 10},
    [POOL_BODIES] = {.mode = STORE_READ, .threads = 2, .niceness = 5},
    [POOL_CONTENT] = {.mode = STORE_READ, .threads = 1},
    [POOL_WRITER] = {.mode = STORE_WRITE, .threads = 1},
    [POOL_SECOND_WRITER] = {.mode = STORE_WRITE, .threads = 1},
};

struct watched_pool {
    struct workers *workers;
    struct watch watch;
};

static struct {
    const char *place;
    struct watched_pool pools[POOL_COUNT];
    struct writer *writer;
    int64_t disk_check_due;
    bool disk_has_room;
} state;

static void collect(struct watch *watch, uint32_t events)
{
    (void)events;
    workers_collect(CONTAINER_OF(watch, struct watched_pool, watch)->workers);
}

bool pools_open(const char *place, struct fault *fault)
{
    state.place = place;
    /* The writer comes first: it makes the database that the others read. */
    for (int i = store_is_shared(place) ? POOL_SECOND_WRITER : POOL_WRITER; i >= 0; i--) {
        struct watched_pool *pool = &state.pools[i];
        struct workers_plan plan = plans[i];

        plan.place = place;
        pool->watch.ready = collect;
        if ((pool->workers = workers_start(plan, fault)) == NULL)
            return false;
        if (!loop_watch(&pool->watch, workers_fd(pool->workers), EPOLLIN))
            return FAULT_NO_MEMORY(fault);
    }
    state.writer = writer_new(state.pools[POOL_WRITER].workers);
    if (state.writer != NULL && store_is_shared(place))
        writer_add_lane(state.writer, state.pools[POOL_SECOND_WRITER].workers);
    return state.writer != NULL || FAULT_NO_MEMORY(fault);
}

void pools_close(void)
{
    for (int i = 0; i < POOL_COUNT; i++)
        workers_stop(state.pools[i].workers);
    writer_free(state.writer);
}

void pools_submit(enum pool pool, struct job *job)
{
    workers_submit(state.pools[pool].workers, job);
}

struct writer *pools_writer(void)
{
    return state.writer;
}

bool pools_busy(void)
{
    bool busy = writer_busy(state.writer);

    for (int i = 0; i <= POOL_WRITER; i++)
        busy = busy || workers_busy(state.pools[i].workers);
    return busy;
}

bool pools_disk_free(uint64_t *bytes)
{
    struct statvfs disk;

    if (store_is_shared(state.place) || statvfs(state.place, &disk) != 0)
        return false;
    *bytes = (uint64_t)disk.f_bavail * disk.f_frsize;
    return true;
}

bool pools_disk_has_room(struct problem *problem)
{
    uint64_t bytes;

    if (loop_now() >= state.disk_check_due) {
        state.disk_check_due = loop_now() + DISK_CHECK_MS;
        state.disk_has_room = !pools_disk_free(&bytes) || bytes >= limits.free_disk_bytes;
    }
    return state.disk_has_room ||
           PROBLEM(problem, PROBLEM_DISK_FULL,
                   "the proxy's disk has under %zu bytes free (--min-free-disk)",
                   limits.free_disk_bytes);
}
