#include "proxy/http/deadlines.h"

#include "proxy/base/limits.h"
#include "proxy/http/intake.h"
#include "proxy/http/internal.h"

enum {
    BYTES_A_TIMEOUT = 4 * 1024 * 1024, /* Each so many earn one more client timeout. */
    CONFINED_DIVISOR = 12,
    /* A client that is reading a large answer when it is confined gets this long to finish. */
    LAST_READ_MS = 1000,
    SWEEP_MS = 250,
};

static void sweep(struct timer *timer);

/* Nearly every clock is stopped within a moment, so one sweep is cheaper than a timer for each. */
static struct {
    LIST_HEAD(, request) running;
    struct timer timer;
} clocks = {.timer.fire = sweep};

static bool is_overdue(const struct request *request)
{
    const int64_t timeout = (int64_t)limits.client_timeout_seconds * 1000;
    const bool confined = request->account == NULL || request->account->confined;
    const size_t bytes = request->clock.bytes > 0 ? request->clock.bytes : request->body.len;
    int64_t allowed = confined ? timeout / CONFINED_DIVISOR : timeout;

    allowed = allowed > LAST_READ_MS ? allowed : LAST_READ_MS;
    allowed += (int64_t)((double)timeout * (double)bytes / BYTES_A_TIMEOUT);
    return loop_now() - request->clock.since > (request->clock.last ? LAST_READ_MS : allowed);
}

static void sweep(struct timer *timer)
{
    for (struct request *request = LIST_FIRST(&clocks.running), *next; request != NULL;
         request = next) {
        next = LIST_NEXT(request, clock.link);
        if (!is_overdue(request))
            continue;
        deadline_stop(request);
        server_drop(request);
        if (!loop_has_time()) {
            timer_start(timer, 0);
            return;
        }
    }
    if (!LIST_EMPTY(&clocks.running))
        timer_start(timer, SWEEP_MS);
}

void deadline_start(struct request *request, size_t answer_bytes)
{
    deadline_stop(request);
    request->clock.running = true;
    request->clock.since = loop_now();
    request->clock.bytes = answer_bytes;
    LIST_INSERT_HEAD(&clocks.running, request, clock.link);
    if (!clocks.timer.running)
        timer_start(&clocks.timer, SWEEP_MS);
}

void deadline_stop(struct request *request)
{
    if (request->clock.running)
        LIST_REMOVE(request, clock.link);
    request->clock.running = request->clock.last = false;
}

void request_shed(struct request *request)
{
    if (request->connection == NULL)
        return;
    if (request->phase == REQUEST_READING && request->body_charge.bytes > SMALL_BYTES) {
        intake_shed(request);
        deadline_start(request, 0);
    } else if (request->clock.running && !request->clock.last &&
               request->body_charge.bytes + request->answer_charge.bytes > SMALL_BYTES) {
        request->clock.since = loop_now();
        request->clock.last = true;
    }
}
