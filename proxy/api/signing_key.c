/* GET /v1/key. Anyone may ask, so all who wait share one reading: it takes at most one thread of
 * the quick pool, and stands behind no export. */
#include "proxy/api/signing_key.h"
#include "proxy/api/handlers.h"
#include "proxy/base/log.h"
#include "proxy/run/pools.h"

struct asker {
    struct call *call;
    STAILQ_ENTRY(asker) link;
};

STAILQ_HEAD(askers, asker);

static struct {
    struct job job;
    struct buf pem;
    struct askers served;  /* By the reading that is under way. */
    struct askers waiting; /* These came after it began, and the key may have changed since. */
} reading = {.served = STAILQ_HEAD_INITIALIZER(reading.served),
             .waiting = STAILQ_HEAD_INITIALIZER(reading.waiting)};

bool signing_key_load(struct key *key, struct store *store, struct fault *fault)
{
    struct fault cause = {0};

    if (signer_load(key, store, &cause))
        return true;
    log_line(LOG_ERROR, "%s", cause.detail);
    return FAULT(fault, FAULT_UNAVAILABLE, "the signing key cannot be read: see the proxy's log");
}

static void read_key(struct job *job, struct store *store)
{
    struct key key = {0};

    if (signing_key_load(&key, store, &job->fault))
        key_write(&key, false, &reading.pem);
    key_free(&key);
}

static void start_reading(void);

static void answer_all(struct job *job)
{
    const struct asker *asker;

    while ((asker = STAILQ_FIRST(&reading.served)) != NULL) {
        struct call *call = asker->call;

        STAILQ_REMOVE_HEAD(&reading.served, link);
        buf_add_text(&call->answer, buf_text(&reading.pem));
        call->answer.failed |= reading.pem.failed;
        if (job->fault.kind == FAULT_NONE) {
            request_reply(call->request, 200, "application/x-pem-file", &call->answer);
        } else {
            problem_of_fault(&call->problem, &job->fault);
            call_fail(call);
        }
    }
    buf_free(&reading.pem);
    start_reading();
}

static void start_reading(void)
{
    if (!STAILQ_EMPTY(&reading.served) || STAILQ_EMPTY(&reading.waiting))
        return;
    STAILQ_CONCAT(&reading.served, &reading.waiting);
    reading.job = (struct job){.work = read_key, .done = answer_all};
    pools_submit(POOL_QUICK, &reading.job);
}

void send_key(struct call *call)
{
    struct asker *asker = call_keep(call, sizeof *asker, NULL);

    if (asker == NULL)
        return;
    asker->call = call;
    STAILQ_INSERT_TAIL(&reading.waiting, asker, link);
    start_reading();
}
