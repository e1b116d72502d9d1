/* GET /healthz and /readyz: whether the node is up, and whether it can take work. */
#include "journal/commits.h"
#include "proxy/api/handlers.h"
#include "proxy/run/lease.h"
#include "proxy/run/pools.h"

enum {
    STALL_SECONDS = 5
};

struct inquiry {
    struct call *call;
    struct waiter waiter;
};

static bool is_stalled(void)
{
    return commits_blocked_seconds() >= STALL_SECONDS;
}

/* A server that is stopping refuses every request before it gets here. A disk that is nearly full
 * is no reason: its reserve is for the defence, which has to be able to reach the node. */
static bool is_ready(struct problem *why)
{
    if (!lease_holds())
        return PROBLEM(why, PROBLEM_JOURNAL_UNAVAILABLE,
                       "this node has no lease, since it cannot reach the store: see its log");
    if (is_stalled())
        return PROBLEM(why, PROBLEM_JOURNAL_UNAVAILABLE,
                       "a commit has waited for the store for over %d seconds", STALL_SECONDS);
    return !commits_so_far()->last_failed ||
           PROBLEM(why, PROBLEM_JOURNAL_UNAVAILABLE, "the store cannot be written: see the log");
}

void show_health(struct call *call)
{
    buf_add_text(&call->answer, "{\"status\":\"ok\"}");
    call_reply(call, 200);
}

static void answer(struct call *call)
{
    if (is_ready(&call->problem))
        show_health(call);
    else
        call_fail(call);
}

static void probed(struct waiter *waiter, bool committed)
{
    (void)committed;
    answer(CONTAINER_OF(waiter, struct inquiry, waiter)->call);
}

/* A node that is not ready is sent nothing to commit, so it has to try the store by itself. */
static void probe(struct call *call)
{
    static struct write_queue queue;
    struct inquiry *inquiry = call_keep(call, sizeof *inquiry, NULL);
    struct buf value = {0};

    if (inquiry == NULL)
        return;
    *inquiry = (struct inquiry){call, {.done = probed}};
    if (!queue_busy(&queue)) {
        queue = (struct write_queue){.writer = pools_writer(), .row.key = SHARED_RUN};
        buf_printf(&value, "%f", histogram_clock()); /* SQLite would skip an unchanged value. */
        queue_put(&queue, (struct fact_key){.kind = FACT_PROBE}, &value);
    }
    queue_sync(&queue, &inquiry->waiter);
}

void show_readiness(struct call *call)
{
    if (commits_so_far()->last_failed && lease_holds() && !is_stalled())
        probe(call);
    else
        answer(call);
}
