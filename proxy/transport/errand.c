#include "proxy/transport/errand.h"

#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

static void *work(void *argument)
{
    struct errand *errand = argument;
    const int fd = errand->fd;

    errand->work(errand);
    errand->worked = true;
    eventfd_write(fd, 1);
    return NULL;
}

static void end(struct errand *errand)
{
    loop_unwatch(&errand->watch, errand->fd);
    close(errand->fd);
    errand->running = false;
}

static void returned(struct watch *watch, uint32_t events)
{
    struct errand *errand = CONTAINER_OF(watch, struct errand, watch);
    eventfd_t count;

    (void)events;
    if (!errand->worked || eventfd_read(errand->fd, &count) != 0)
        return;
    end(errand);
    errand->done(errand);
}

bool errand_start(struct errand *errand)
{
    pthread_t thread;

    errand->watch.ready = returned;
    errand->worked = false;
    if ((errand->fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) < 0)
        return false;
    errand->running = loop_watch(&errand->watch, errand->fd, EPOLLIN) &&
                      pthread_create(&thread, NULL, work, errand) == 0;
    if (errand->running)
        pthread_detach(thread);
    else
        end(errand);
    return errand->running;
}
