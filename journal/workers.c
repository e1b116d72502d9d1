#include "journal/workers.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

STAILQ_HEAD(jobs, job);

struct worker {
    struct workers *pool;
    struct store *store;
    pthread_t thread;
};

struct workers {
    pthread_mutex_t lock; /* Guards waiting, finished and stopping. */
    pthread_cond_t wake;
    struct jobs waiting;
    struct jobs finished;
    bool stopping;
    int fd;
    int niceness;
    size_t uncollected;
    unsigned count;
    struct worker threads[];
};

static struct job *take_job(struct workers *pool)
{
    struct job *job;

    pthread_mutex_lock(&pool->lock);
    while ((job = STAILQ_FIRST(&pool->waiting)) == NULL && !pool->stopping)
        pthread_cond_wait(&pool->wake, &pool->lock);
    if (job != NULL)
        STAILQ_REMOVE_HEAD(&pool->waiting, link);
    pthread_mutex_unlock(&pool->lock);
    return job;
}

static void *serve_jobs(void *argument)
{
    struct worker *worker = argument;
    struct workers *pool = worker->pool;
    struct job *job;

    if (pool->niceness > 0)
        setpriority(PRIO_PROCESS, (id_t)gettid(), pool->niceness);
    while ((job = take_job(pool)) != NULL) {
        store_heed(worker->store, &job->cancelled);
        if (store_goes_on(worker->store, &job->fault))
            job->work(job, worker->store);
        pthread_mutex_lock(&pool->lock);
        STAILQ_INSERT_TAIL(&pool->finished, job, link);
        pthread_mutex_unlock(&pool->lock);
        eventfd_write(pool->fd, 1);
    }
    return NULL;
}

struct workers *workers_start(struct workers_plan plan, struct fault *fault)
{
    struct workers *pool = calloc(1, sizeof *pool + plan.threads * sizeof pool->threads[0]);

    if (pool == NULL) {
        (void)FAULT_NO_MEMORY(fault);
        return NULL;
    }
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->wake, NULL);
    STAILQ_INIT(&pool->waiting);
    STAILQ_INIT(&pool->finished);
    pool->niceness = plan.niceness;
    pool->fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    while (pool->fd >= 0 && pool->count < plan.threads) {
        struct worker *worker = &pool->threads[pool->count];

        worker->pool = pool;
        if ((worker->store = store_open(plan.place, plan.mode, fault)) == NULL)
            break;
        if ((errno = pthread_create(&worker->thread, NULL, serve_jobs, worker)) != 0) {
            store_close(worker->store);
            break;
        }
        pool->count++;
    }
    if (pool->count == plan.threads)
        return pool;
    fault_set(fault, FAULT_UNAVAILABLE, "cannot start a thread: %s", strerror(errno));
    workers_stop(pool);
    return NULL;
}

void workers_stop(struct workers *workers)
{
    if (workers == NULL)
        return;
    pthread_mutex_lock(&workers->lock);
    workers->stopping = true;
    pthread_cond_broadcast(&workers->wake);
    pthread_mutex_unlock(&workers->lock);
    for (unsigned i = 0; i < workers->count; i++) {
        pthread_join(workers->threads[i].thread, NULL);
        store_close(workers->threads[i].store);
    }
    if (workers->fd >= 0)
        close(workers->fd);
    pthread_cond_destroy(&workers->wake);
    pthread_mutex_destroy(&workers->lock);
    free(workers);
}

void workers_submit(struct workers *workers, struct job *job)
{
    job->fault.kind = FAULT_NONE;
    workers->uncollected++;
    pthread_mutex_lock(&workers->lock);
    STAILQ_INSERT_TAIL(&workers->waiting, job, link);
    pthread_mutex_unlock(&workers->lock);
    pthread_cond_signal(&workers->wake);
}

int workers_fd(const struct workers *workers)
{
    return workers->fd;
}

void workers_collect(struct workers *workers)
{
    struct jobs finished = STAILQ_HEAD_INITIALIZER(finished);
    eventfd_t ignored;
    struct job *job;

    eventfd_read(workers->fd, &ignored);
    pthread_mutex_lock(&workers->lock);
    STAILQ_CONCAT(&finished, &workers->finished);
    pthread_mutex_unlock(&workers->lock);
    while ((job = STAILQ_FIRST(&finished)) != NULL) {
        STAILQ_REMOVE_HEAD(&finished, link);
        workers->uncollected--;
        job->done(job);
    }
}

bool workers_busy(const struct workers *workers)
{
    return workers->uncollected > 0;
}
