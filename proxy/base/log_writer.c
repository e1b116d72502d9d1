#include "proxy/base/log_writer.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    WAITING_BYTES = 256 * 1024
};

static struct {
    pthread_mutex_t lock; /* Guards all but the text between `written` and `added`. */
    pthread_cond_t changed;
    pthread_t thread;
    bool started, stopping;
    uint64_t added, written; /* Bytes since the start. The ring holds those between. */
    uint64_t dropped;
    char ring[WAITING_BYTES];
} writer;

static void *write_lines(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&writer.lock);
    for (;;) {
        size_t at, len;
        ssize_t done;

        while (writer.added == writer.written && !writer.stopping)
            pthread_cond_wait(&writer.changed, &writer.lock);
        if (writer.stopping)
            break;
        at = writer.written % WAITING_BYTES;
        len = (size_t)(writer.added - writer.written);
        len = len < WAITING_BYTES - at ? len : WAITING_BYTES - at;
        pthread_mutex_unlock(&writer.lock);
        done = write(STDERR_FILENO, writer.ring + at, len);
        pthread_mutex_lock(&writer.lock);
        writer.written += done > 0 ? (size_t)done : len;
        pthread_cond_broadcast(&writer.changed);
    }
    pthread_mutex_unlock(&writer.lock);
    return NULL;
}

bool log_writer_start(void)
{
    pthread_mutex_init(&writer.lock, NULL);
    pthread_cond_init(&writer.changed, NULL);
    writer.started = pthread_create(&writer.thread, NULL, write_lines, NULL) == 0;
    return writer.started;
}

void log_write(const char *line, size_t len)
{
    if (!writer.started) {
        fwrite(line, 1, len, stderr);
        return;
    }
    pthread_mutex_lock(&writer.lock);
    if (writer.added - writer.written + len > WAITING_BYTES) {
        writer.dropped++;
    } else {
        const size_t at = writer.added % WAITING_BYTES;
        const size_t first = len < WAITING_BYTES - at ? len : WAITING_BYTES - at;

        memcpy(writer.ring + at, line, first);
        memcpy(writer.ring, line + first, len - first);
        writer.added += len;
        pthread_cond_broadcast(&writer.changed);
    }
    pthread_mutex_unlock(&writer.lock);
}

void log_writer_stop(void)
{
    struct timespec deadline;

    if (!writer.started)
        return;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec++;
    pthread_mutex_lock(&writer.lock);
    while (writer.written < writer.added &&
           pthread_cond_clockwait(&writer.changed, &writer.lock, CLOCK_MONOTONIC, &deadline) == 0)
        ;
    writer.stopping = writer.written == writer.added;
    pthread_cond_broadcast(&writer.changed);
    pthread_mutex_unlock(&writer.lock);
    if (writer.stopping) /* Otherwise it is stuck in a write, and ends with the process. */
        pthread_join(writer.thread, NULL);
}

uint64_t log_dropped_lines(void)
{
    uint64_t dropped;

    pthread_mutex_lock(&writer.lock);
    dropped = writer.dropped;
    pthread_mutex_unlock(&writer.lock);
    return dropped;
}
