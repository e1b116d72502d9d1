#include "proxy/relay/inbox/handover.h"

#include "journal/emit.h"
#include "proxy/base/limits.h"
#include "proxy/http/buffered.h"
#include "proxy/relay/attempt.h"
#include "proxy/run/inbox.h"
#include "proxy/run/inbox_body.h"
#include "proxy/run/inbox_drain.h"
#include "proxy/run/pools.h"
#include "proxy/run/run_spans.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    BATCH_MESSAGES = 128, /* So many share a commit, which a cut may be sharing too. */
    HEAD_BYTES = 128,     /* What a message usually takes in the answer, beside its body. */
};

struct stored_body {
    int64_t id;
    int64_t number;
    size_t size;
    struct buf bytes;
    struct digest digest;
    struct buf head; /* Its other members as JSON, once it has passed. */
};

struct message_attempt {
    struct attempt attempt;
    struct handover *handover;
    struct stored_body *body;
    struct inbox_message *message; /* Valid only until its attempt first waits. */
};

struct handover {
    struct call *call;
    void (*done)(struct call *call, bool any);
    int64_t run;
    struct waiter waiter;
    struct job job;
    struct charge charge;
    size_t json_bytes;
    struct message_attempt *batch;
    size_t unfinished; /* Attempts of the batch, and one more while it is being started. */
    size_t next;       /* The first body that no batch has taken. */
    bool any;
    struct problem halt; /* Why no more are handed over. */
    size_t count;
    struct stored_body bodies[];
};

static void await_room(struct handover *handover);

static void finish(struct handover *handover)
{
    void (*done)(struct call *, bool) = handover->done;
    struct call *call = handover->call;
    const bool any = handover->any;

    /* What has been journaled is sent, and whatever stopped the rest is met by the next read. */
    if (!any || handover->halt.kind == PROBLEM_JOURNAL_UNAVAILABLE)
        call->problem = handover->halt;
    for (size_t i = 0; i < handover->count; i++) {
        buf_free(&handover->bodies[i].bytes);
        buf_free(&handover->bodies[i].head);
    }
    buffered_release(&handover->charge);
    free(handover->batch);
    free(handover);
    done(call, any);
}

/* On the loop or on a worker. */
static void encode(struct job *job, struct store *store)
{
    struct handover *handover = CONTAINER_OF(job, struct handover, job);
    struct buf *out = &handover->call->answer;
    size_t size = handover->json_bytes;

    (void)store;
    for (size_t i = 0; i < handover->count; i++)
        size += handover->bodies[i].head.len;
    buf_reserve(out, size);
    for (size_t i = 0; i < handover->count; i++) {
        struct stored_body *body = &handover->bodies[i];

        out->failed |= body->head.failed;
        if (body->head.len > 0) {
            emit_raw(out, NULL, body->head.data, body->head.len);
            emit_body(out, &body->bytes);
            emit_close(out, '}');
        }
        buf_free(&body->bytes);
        buf_free(&body->head);
    }
}

static void encoded(struct job *job)
{
    finish(CONTAINER_OF(job, struct handover, job));
}

static void write_answer(struct handover *handover)
{
    handover->job = (struct job){.work = encode, .done = encoded};
    if (handover->any && handover->json_bytes > LOOP_ENCODE_BYTES) {
        pools_submit(POOL_BODIES, &handover->job);
        return;
    }
    if (handover->any)
        encode(&handover->job, NULL);
    finish(handover);
}

static void count_down(struct handover *handover)
{
    if (--handover->unfinished > 0)
        return;
    if (handover->next < handover->count && handover->halt.kind == PROBLEM_NONE)
        await_room(handover);
    else
        write_answer(handover);
}

/* The reader's work is a child of the hand-over, or of the send if this node makes no spans. */
static void emit_context(struct buf *out, const struct otel_span *span,
                         const struct inbox_message *message)
{
    char own[TRACEPARENT_SIZE];

    if (span->begun || message->traceparent != NULL)
        emit_string(out, "traceparent",
                    span->begun ? traceparent_write(&span->context, own) : message->traceparent);
    if (message->tracestate != NULL)
        emit_string(out, "tracestate", message->tracestate);
}

static void appended(struct attempt *attempt, const struct shaped_entry *entry)
{
    const struct message_attempt *each = CONTAINER_OF(attempt, struct message_attempt, attempt);
    struct inbox_message *message = each->message;
    struct run *run = attempt->call->run;
    struct buf *out = &each->body->head;

    if (!attempt_passed(attempt)) {
        inbox_remove(run, message);
        return;
    }
    message->handed_over = true;
    emit_open(out, NULL, '{');
    emit_int(out, "id", message->id);
    emit_int(out, "seq", entry->entry.seq);
    emit_string(out, "sender", run_agent_name(run, attempt->proposal.agent));
    emit_string(out, "receiver", run_agent_name(run, attempt->proposal.receiver));
    emit_string(out, "contentType", message->content_type);
    emit_context(out, &attempt->span, message);
}

static void attempt_done(struct attempt *attempt)
{
    struct handover *handover = CONTAINER_OF(attempt, struct message_attempt, attempt)->handover;

    handover->any |= attempt_passed(attempt);
    if (attempt->judgement.kind == JUDGED_HALT)
        handover->halt = attempt->judgement.problem;
    count_down(handover);
}

/* False when the messages behind this one must not overtake it. */
static bool start_attempt(struct message_attempt *each)
{
    const struct stored_body *body = each->body;
    const struct inbox_message *message = each->message;
    struct handover *handover = each->handover;
    struct proposal *proposal = &each->attempt.proposal;

    if (!digest_equal(&body->digest, &message->digest))
        return PROBLEM(&handover->halt, PROBLEM_JOURNAL_DAMAGED,
                       "the stored body of message %" PRId64 " is damaged: acknowledge it to go on",
                       message->id);
    attempt_prepare(&each->attempt, handover->call, ATTEMPT_HANDOVER, attempt_done);
    each->attempt.appended = appended;
    proposal->agent = inbox_edge(message).from;
    proposal->receiver = inbox_edge(message).to;
    proposal->body = &body->bytes;
    proposal->digest = message->digest;
    proposal->exposure = message->exposure;
    proposal->repeats = message->handed_over;
    snprintf(proposal->labels.purpose, sizeof proposal->labels.purpose, "%s", message->purpose);
    if (otel_settings.on)
        run_span_begin_receiving(&each->attempt.span, handover->call->run, message);
    handover->unfinished++;
    attempt_start(&each->attempt);
    return each->attempt.judgement.kind != JUDGED_HALT;
}

/* Messages may have been acknowledged or cut meanwhile, but their ids are still in order. */
static size_t pick_batch(struct handover *handover)
{
    struct inbox *inbox = inbox_of(handover->call->run, handover->call->token->agent);
    struct inbox_message *message = inbox_first(inbox);
    size_t picked = 0, bytes = 0;

    while (handover->next < handover->count && picked < BATCH_MESSAGES && bytes < CHORE_BYTES) {
        struct stored_body *body = &handover->bodies[handover->next++];

        while (message != NULL && message->id < body->id)
            message = inbox_next(inbox);
        if (message != NULL && message->id == body->id) {
            handover->batch[picked++] =
                (struct message_attempt){.handover = handover, .body = body, .message = message};
            bytes += body->size;
        }
    }
    return picked;
}

static void start_batch(struct handover *handover)
{
    const size_t picked = pick_batch(handover);

    handover->unfinished = 1;
    for (size_t i = 0; i < picked; i++) {
        if (!start_attempt(&handover->batch[i])) {
            handover->next = handover->count;
            break;
        }
    }
    inbox_drain(handover->call->run);
    count_down(handover);
}

static void room_came(struct waiter *waiter, bool usable)
{
    (void)usable; /* The gates stop the attempts of a broken run. */
    start_batch(CONTAINER_OF(waiter, struct handover, waiter));
}

/* A batch's attempts cannot wait one by one, so the batch waits for room in the commit. */
static void await_room(struct handover *handover)
{
    handover->waiter.done = room_came;
    queue_await_room(run_queue(handover->call->run), &handover->waiter);
}

/* An answer that could never fit is let past the limit when little else is held, or its message
 * could not be collected at all. */
static bool charge_for_json(struct handover *handover)
{
    struct account *account = handover->call->request->account;
    const size_t held = handover->charge.bytes, bytes = held + handover->json_bytes;

    if (bytes <= limits.buffered_bytes || buffered_total() - held > limits.buffered_bytes / 4)
        return buffered_take(&handover->charge, account, bytes, &handover->halt);
    buffered_hold(&handover->charge, account, bytes);
    return true;
}

/* A run that has been sealed meanwhile may have lost the bodies, and the next look says so. */
static void bodies_read(struct job *job)
{
    struct handover *handover = CONTAINER_OF(job, struct handover, job);

    if (job->fault.kind != FAULT_NONE)
        problem_of_fault(&handover->halt, &job->fault);
    if (job->fault.kind == FAULT_NONE && !run_row(handover->call->run)->sealed &&
        charge_for_json(handover))
        await_room(handover);
    else
        finish(handover);
}

static void read_bodies(struct job *job, struct store *store)
{
    struct handover *handover = CONTAINER_OF(job, struct handover, job);

    for (size_t i = 0; i < handover->count; i++) {
        struct stored_body *body = &handover->bodies[i];

        if (!inbox_body_read(store, handover->run, body->number, body->size, &body->bytes,
                             &job->fault))
            return;
        body->digest = digest_of(body->bytes.data, body->bytes.len);
        handover->json_bytes += HEAD_BYTES + emit_body_size(&body->bytes);
    }
}

static void bodies_stored(struct waiter *waiter, bool committed)
{
    struct handover *handover = CONTAINER_OF(waiter, struct handover, waiter);

    if (committed) {
        pools_submit(POOL_BODIES, &handover->job);
        return;
    }
    run_commit_failed(handover->call->run, &handover->halt);
    finish(handover);
}

/* It takes as many as the limit allows and one body's worth of memory holds, but at least one. */
bool handover_start(struct call *call, size_t limit, void (*done)(struct call *call, bool any))
{
    struct inbox *inbox = inbox_of(call->run, call->token->agent);
    const struct inbox_message *message = inbox_first(inbox);
    size_t count = 0, bytes = 0;
    struct charge charge = {0};
    struct handover *handover;

    do {
        count++;
        bytes += message->bytes;
    } while (count < limit && (message = inbox_next(inbox)) != NULL &&
             bytes + message->bytes <= limits.body_bytes);
    if (!buffered_take(&charge, call->request->account, bytes, &call->problem))
        return false;
    if ((handover = calloc(1, sizeof *handover + count * sizeof *handover->bodies)) == NULL ||
        (handover->batch = calloc(count < BATCH_MESSAGES ? count : BATCH_MESSAGES,
                                  sizeof *handover->batch)) == NULL) {
        free(handover);
        buffered_release(&charge);
        problem_no_memory(&call->problem);
        return false;
    }
    handover->call = call;
    handover->done = done;
    handover->run = run_row(call->run)->key;
    handover->waiter.done = bodies_stored;
    handover->job = (struct job){.work = read_bodies, .done = bodies_read};
    handover->charge = charge;
    for (message = inbox_first(inbox); handover->count < count; message = inbox_next(inbox))
        handover->bodies[handover->count++] =
            (struct stored_body){message->id, message->body, .size = message->bytes};
    queue_sync(run_queue(call->run), &handover->waiter);
    return true;
}
