#include "proxy/relay/inbox/collect.h"

#include "journal/emit.h"
#include "proxy/relay/attempt.h"
#include "proxy/relay/inbox/handover.h"
#include "proxy/run/inbox.h"
#include "proxy/run/inbox_drain.h"

enum {
    DEFAULT_LIMIT = 100,
    MOST_MESSAGES = 10000,
    MOST_WAIT_SECONDS = 300,
    MOST_SKIPPED = 128,
};

struct collection {
    struct attempt look;
    int64_t after; /* The messages up to this id are acknowledged. 0 once they are gone. */
    size_t limit;
    int64_t deadline;
    struct timer timer;
    struct listener reader;
};

static struct inbox *inbox_in(const struct call *call)
{
    return inbox_of(call->run, call->token->agent);
}

static void stop_waiting(struct collection *collection)
{
    timer_stop(&collection->timer);
    listener_remove(&collection->reader);
    request_wait(collection->look.call->request, NULL, false);
}

static void answer(struct call *call)
{
    stop_waiting(call->state);
    emit_close(&call->answer, ']');
    emit_close(&call->answer, '}');
    call_reply(call, 200);
}

/* Behind a long acknowledgement it does not see a repeat, which the hand-over then rations. */
static void look(struct collection *collection)
{
    struct inbox *inbox = inbox_in(collection->look.call);
    const struct inbox_message *message = inbox_first(inbox);

    for (int skipped = 0; message != NULL && message->id <= collection->after; skipped++)
        message = skipped < MOST_SKIPPED ? inbox_next(inbox) : NULL;
    collection->look.proposal.repeats = message != NULL && message->handed_over;
    attempt_start(&collection->look);
}

static void look_again(struct collection *collection)
{
    stop_waiting(collection);
    attempt_renew(&collection->look);
    collection->look.proposal.continues = true;
    look(collection);
}

static void handed_over(struct call *call, bool any)
{
    if (any || call->problem.kind != PROBLEM_NONE)
        answer(call);
    else
        look_again(call->state);
}

static void interrupted(struct request *request)
{
    answer(request->owner);
}

static void looked(struct attempt *attempt)
{
    struct collection *collection = CONTAINER_OF(attempt, struct collection, look);
    struct call *call = attempt->call;
    struct inbox *inbox = inbox_in(call);

    if (attempt->followed) {
        request_clear_headers(call->request);
        request_add_header(call->request, "Cordon-Run", run_id(call->run));
    }
    if (!attempt_passed(attempt)) {
        attempt_answer(attempt, 0);
        return;
    }
    /* An id that is not yet given out must not take the messages that come meanwhile. */
    if (collection->after > inbox_last_id(call->run))
        collection->after = inbox_last_id(call->run);
    if (!inbox_acknowledge(call->run, call->token->agent, collection->after, &collection->reader,
                           &call->problem)) {
        if (call->problem.kind != PROBLEM_NONE)
            call_fail(call);
        return;
    }
    collection->after = 0;
    if (inbox_first(inbox) != NULL) {
        if (!handover_start(call, collection->limit, handed_over))
            call_fail(call);
    } else if (loop_now() < collection->deadline) {
        listener_add(inbox_readers(inbox), &collection->reader);
        request_wait(call->request, interrupted, false);
        timer_start(&collection->timer, collection->deadline - loop_now());
    } else {
        answer(call);
    }
}

static void heard(struct listener *reader, const struct change *change)
{
    (void)change;
    look_again(CONTAINER_OF(reader, struct collection, reader));
}

static void waited(struct timer *timer)
{
    look_again(CONTAINER_OF(timer, struct collection, timer));
}

void collect_messages(struct call *call)
{
    int64_t after = request_count(call->request, "after", 0, &call->problem);
    int64_t limit = request_count(call->request, "limit", DEFAULT_LIMIT, &call->problem);
    int64_t wait = request_count(call->request, "wait", 0, &call->problem);
    struct collection *collection;

    if (limit == 0)
        problem_set(&call->problem, PROBLEM_INVALID_REQUEST, "limit must be 1 or more");
    if (call->problem.kind != PROBLEM_NONE) {
        call_fail(call);
        return;
    }
    if ((collection = call_keep(call, sizeof *collection, NULL)) == NULL)
        return;
    *collection = (struct collection){
        .after = after,
        .limit = (size_t)(limit < MOST_MESSAGES ? limit : MOST_MESSAGES),
        .deadline = loop_now() + (wait < MOST_WAIT_SECONDS ? wait : MOST_WAIT_SECONDS) * 1000,
        .timer.fire = waited,
        .reader.hear = heard,
    };
    attempt_prepare(&collection->look, call, ATTEMPT_COLLECT, looked);
    /* It follows its alias and is not repeated, which would make it wait all over again. */
    collection->look.follows = call->by_alias;
    emit_open(&call->answer, NULL, '{');
    emit_open(&call->answer, "messages", '[');
    look(collection);
}
