#include "proxy/http/buffered.h"

#include "proxy/base/limits.h"

static size_t total;

bool buffered_fits(size_t more, struct problem *problem)
{
    return more == 0 || total + more <= limits.buffered_bytes ||
           PROBLEM(problem, PROBLEM_BUFFERS_FULL,
                   "the proxy holds as many bodies as it may, %zu bytes (--max-buffered-bytes): "
                   "try again later",
                   limits.buffered_bytes);
}

bool buffered_fits_sender(size_t held, size_t more, struct problem *problem)
{
    return buffered_fits(more, problem) &&
           (held + more <= limits.buffered_bytes / 4 || held + more <= limits.body_bytes ||
            PROBLEM(problem, PROBLEM_BUFFERS_FULL,
                    "one agent's open requests may hold a quarter of %zu bytes "
                    "(--max-buffered-bytes): wait for one to end",
                    limits.buffered_bytes));
}

void buffered_hold(size_t *share, size_t bytes)
{
    total = total - *share + bytes;
    *share = bytes;
}

size_t buffered_total(void)
{
    return total;
}
