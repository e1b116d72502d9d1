/* A message's body is read from the disk first and the message is judged after that, so a cut that
 * comes during the read still stops it. */
#include "proxy/relay/pickup.h"

#include "journal/emit.h"
#include "proxy/base/limits.h"
#include "proxy/http/buffered.h"
#include "proxy/relay/passage.h"
#include "proxy/run/inbox.h"
#include "proxy/run/pools.h"
#include "proxy/run/succession.h"
#include "proxy/run/usage.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    DEFAULT_LIMIT = 100,
    MOST_MESSAGES = 10000,
    MOST_WAIT_SECONDS = 300,
};

struct parcel {
    int64_t id;
    struct buf body;
    struct digest digest;
};

struct pickup {
    struct call *call;
    struct inbox *inbox;
    struct passage passage; /* Of the look itself. */
    int64_t after;
    int64_t run;
    size_t limit;
    int64_t deadline;
    struct timer timer;
    struct listener listener;
    struct waiter waiter;
    struct job job;
    struct parcel *parcels;
    size_t count;
    size_t buffered;
};

static void look(struct pickup *pickup);

static void drop_parcels(struct pickup *pickup)
{
    for (size_t i = 0; i < pickup->count; i++)
        buf_free(&pickup->parcels[i].body);
    free(pickup->parcels);
    pickup->parcels = NULL;
    pickup->count = 0;
    buffered_hold(&pickup->buffered, 0);
}

static void stop_waiting(struct pickup *pickup)
{
    timer_stop(&pickup->timer);
    listener_remove(&pickup->listener);
    request_wait(pickup->call->request, NULL, false);
}

static void answer(struct pickup *pickup)
{
    stop_waiting(pickup);
    emit_close(&pickup->call->answer, ']');
    emit_close(&pickup->call->answer, '}');
    call_reply(pickup->call, 200);
}

static void emit_message(struct call *call, const struct inbox_message *message,
                         const struct buf *body, int64_t seq)
{
    struct buf *out = &call->answer;

    emit_open(out, NULL, '{');
    emit_int(out, "id", message->id);
    emit_int(out, "seq", seq);
    emit_string(out, "sender", run_agent_name(call->run, message->sender));
    emit_string(out, "receiver", run_agent_name(call->run, message->receiver));
    emit_string(out, "contentType", message->content_type);
    emit_body(out, body);
    emit_close(out, '}');
}

static bool hand_over(struct call *call, struct inbox_message *message, const struct parcel *parcel)
{
    struct passage passage = {.run = call->run,
                              .attempt = {.kind = ATTEMPT_HANDOVER,
                                          .agent = message->sender,
                                          .receiver = message->receiver,
                                          .token = call->token,
                                          .body = &parcel->body,
                                          .digest = message->digest,
                                          .inspected = true}};

    snprintf(passage.attempt.labels.purpose, sizeof passage.attempt.labels.purpose, "%s",
             message->purpose);
    if (!digest_equal(&parcel->digest, &message->digest))
        return PROBLEM(&call->problem, PROBLEM_JOURNAL_DAMAGED,
                       "the stored body of message %" PRId64 " is damaged: acknowledge it to go on",
                       message->id);
    passage_record(&passage);
    if (passage.verdict.kind == VERDICT_HALT) {
        call->problem = passage.verdict.problem;
    } else if (passage_passed(&passage)) {
        message->handed_over = true;
        emit_message(call, message, &parcel->body, passage.seq);
    } else {
        inbox_remove(call->run, message);
    }
    return passage_passed(&passage);
}

static void look_again(struct waiter *waiter, bool committed)
{
    (void)committed;
    look(CONTAINER_OF(waiter, struct pickup, waiter));
}

static void bodies_read(struct job *job)
{
    struct pickup *pickup = CONTAINER_OF(job, struct pickup, job);
    struct inbox_message *message = inbox_first(pickup->inbox);
    struct call *call = pickup->call;
    bool any = false;

    if (job->fault.kind != FAULT_NONE)
        problem_of_fault(&call->problem, &job->fault);
    /* Some may have been acknowledged or discarded meanwhile, but none has come between them. */
    for (size_t i = 0; i < pickup->count && message != NULL && call->problem.kind == PROBLEM_NONE;
         i++) {
        struct inbox_message *next = inbox_next(message);

        if (message->id != pickup->parcels[i].id)
            continue;
        any |= hand_over(call, message, &pickup->parcels[i]);
        message = next;
    }
    if (any)
        call->problem.kind = PROBLEM_NONE;
    if (any || call->problem.kind != PROBLEM_NONE) {
        answer(pickup);
    } else {
        pickup->waiter.done = look_again;
        queue_sync(run_queue(call->run), &pickup->waiter);
    }
}

static void read_bodies(struct job *job, struct store *store)
{
    struct pickup *pickup = CONTAINER_OF(job, struct pickup, job);

    for (size_t i = 0; i < pickup->count && job->fault.kind == FAULT_NONE; i++) {
        struct parcel *parcel = &pickup->parcels[i];

        if (store_read_value(store, pickup->run, (struct fact_key){FACT_INBOX_BODY, "", parcel->id},
                             &parcel->body, &job->fault))
            parcel->digest = digest_of(parcel->body.data, parcel->body.len);
    }
}

static void messages_stored(struct waiter *waiter, bool committed)
{
    struct pickup *pickup = CONTAINER_OF(waiter, struct pickup, waiter);

    if (committed)
        pools_submit(POOL_QUICK, &pickup->job);
    else
        call_fail(pickup->call);
}

/* As many as the limit allows and one body's worth of memory holds, but at least one. */
static bool choose_messages(struct pickup *pickup)
{
    struct call *call = pickup->call;
    const struct inbox_message *message;
    size_t count = 0, bytes = 0;

    for (message = inbox_first(pickup->inbox); message != NULL; message = inbox_next(message)) {
        if (count > 0 && (count == pickup->limit || bytes + message->bytes > limits.body_bytes))
            break;
        count++;
        bytes += message->bytes;
    }
    message = inbox_first(pickup->inbox);
    if (!buffered_fits(bytes, &call->problem) ||
        (message->handed_over &&
         !usage_allows_attempt(call->run, message->receiver, &call->problem)))
        return false;
    if (count == 0 || (pickup->parcels = calloc(count, sizeof *pickup->parcels)) == NULL) {
        problem_no_memory(&call->problem);
        return false;
    }
    for (; pickup->count < count; message = inbox_next(message))
        pickup->parcels[pickup->count++].id = message->id;
    buffered_hold(&pickup->buffered, bytes);
    return true;
}

static void interrupted(struct request *request)
{
    answer(((struct call *)request->owner)->state);
}

static void listen_to_inbox(struct pickup *pickup)
{
    listener_add(inbox_readers(pickup->inbox), &pickup->listener);
    request_wait(pickup->call->request, interrupted, false);
}

static void looked(struct passage *passage)
{
    struct pickup *pickup = CONTAINER_OF(passage, struct pickup, passage);
    struct call *call = pickup->call;
    struct inbox_message *message;

    while (passage_passed(passage) && (message = inbox_first(pickup->inbox)) != NULL &&
           message->id <= pickup->after)
        inbox_remove(call->run, message);
    pickup->after = 0;
    passage->attempt.inspected = true; /* A read that waits does not ask the inspector again. */
    if (!passage_passed(passage)) {
        call->problem = passage->verdict.problem;
        call_fail(call);
    } else if (inbox_first(pickup->inbox) != NULL) {
        pickup->waiter.done = messages_stored;
        if (choose_messages(pickup))
            queue_sync(run_queue(call->run), &pickup->waiter);
        else
            call_fail(call);
    } else if (loop_now() < pickup->deadline) {
        listen_to_inbox(pickup);
        timer_start(&pickup->timer, pickup->deadline - loop_now());
    } else {
        answer(pickup);
    }
}

static void aim(struct pickup *pickup)
{
    const struct call *call = pickup->call;

    pickup->inbox = inbox_of(call->run, call->token->agent);
    pickup->run = run_row(call->run)->key;
    pickup->passage.run = call->run;
    pickup->passage.attempt.agent = call->token->agent;
    pickup->passage.attempt.token = call->token;
}

/* It follows its alias and is not repeated, which would acknowledge and wait all over again. */
static void look(struct pickup *pickup)
{
    struct call *call = pickup->call;

    stop_waiting(pickup);
    drop_parcels(pickup);
    while (call_is_outdated(call) && call_follow(call)) {
        request_clear_headers(call->request);
        request_add_header(call->request, "Cordon-Run", run_id(call->run));
    }
    aim(pickup);
    if (call_is_outdated(call) && run_is_rolling_over(call->run))
        listen_to_inbox(pickup);
    else
        passage_start(&pickup->passage);
}

static void heard(struct listener *listener, const struct change *change)
{
    (void)change;
    look(CONTAINER_OF(listener, struct pickup, listener));
}

static void waited(struct timer *timer)
{
    look(CONTAINER_OF(timer, struct pickup, timer));
}

static void clean_up(struct call *call)
{
    drop_parcels(call->state);
}

void pickup_collect(struct call *call)
{
    int64_t after = request_count(call->request, "after", 0, &call->problem);
    int64_t limit = request_count(call->request, "limit", DEFAULT_LIMIT, &call->problem);
    int64_t wait = request_count(call->request, "wait", 0, &call->problem);
    struct pickup *pickup;

    if (limit == 0)
        problem_set(&call->problem, PROBLEM_INVALID_REQUEST, "limit must be 1 or more");
    if (call->problem.kind != PROBLEM_NONE) {
        call_fail(call);
        return;
    }
    if ((pickup = call_keep(call, sizeof *pickup, clean_up)) == NULL)
        return;
    *pickup = (struct pickup){
        .call = call,
        .passage = {.attempt.kind = ATTEMPT_COLLECT, .done = looked},
        .after = after,
        .limit = (size_t)(limit < MOST_MESSAGES ? limit : MOST_MESSAGES),
        .deadline = loop_now() + (wait < MOST_WAIT_SECONDS ? wait : MOST_WAIT_SECONDS) * 1000,
        .timer.fire = waited,
        .listener.hear = heard,
        .job = {.work = read_bodies, .done = bodies_read},
    };
    emit_open(&call->answer, NULL, '{');
    emit_open(&call->answer, "messages", '[');
    look(pickup);
}
