/* The wall clock is the number in the file that CORDON_TEST_CLOCK names: milliseconds since 1970.
 * While there is no such file, it is the real one. */
#include "test/faults/faults.h"

#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

WRAPPED(int, clock_gettime, (clockid_t clock, struct timespec *now));
WRAPPED(time_t, time, (time_t * out));

int wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
    const char *path = clock == CLOCK_REALTIME ? getenv("CORDON_TEST_CLOCK") : NULL;
    int file = path != NULL ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    char text[32] = "";
    long long ms;

    if (file < 0) {
        const int result = real_clock_gettime(clock, now);

        now->tv_sec += clock == CLOCK_MONOTONIC ? plan_skipped_seconds() : 0;
        return result;
    }
    if (read(file, text, sizeof text - 1) <= 0)
        abort();
    close(file);
    ms = strtoll(text, NULL, 10);
    *now = (struct timespec){.tv_sec = ms / 1000, .tv_nsec = ms % 1000 * 1000000};
    return 0;
}

time_t wrap_time(time_t *out)
{
    struct timespec now;

    wrap_clock_gettime(CLOCK_REALTIME, &now);
    if (out != NULL)
        *out = now.tv_sec;
    return now.tv_sec;
}
