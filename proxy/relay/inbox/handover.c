#include "proxy/relay/inbox/handover.h"

#include "journal/emit.h"
#include "proxy/base/limits.h"
#include "proxy/http/buffered.h"
#include "proxy/relay/attempt.h"
#include "proxy/run/inbox.h"
#include "proxy/run/pools.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    BATCH_MESSAGES = 128 /* So many share a commit, which a cut may be sharing too. */
};

struct stored_body {
    int64_t id;
    struct buf bytes;
    struct digest digest;
};

struct message_attempt {
    struct attempt attempt;
    struct handover *handover;
    struct inbox_message *message; /* Valid only until its attempt first waits. */
};

struct handover {
    struct call *call;
    void (*done)(struct call *call, bool any);
    int64_t run;
    struct waiter waiter;
    struct job job;
    struct charge charge;
    struct message_attempt *batch;
    size_t unfinished; /* Attempts of the batch, and one more while it is being started. */
    size_t next;       /* The first body that no batch has taken. */
    bool any;
    struct problem halt; /* Why no more are handed over. */
    size_t count;
    struct stored_body bodies[];
};

static void start_batch(struct handover *handover);

static void finish(struct handover *handover)
{
    void (*done)(struct call *, bool) = handover->done;
    struct call *call = handover->call;
    const bool any = handover->any;

    /* What has been journaled is sent, and whatever stopped the rest is met by the next read. */
    if (!any || handover->halt.kind == PROBLEM_JOURNAL_UNAVAILABLE)
        call->problem = handover->halt;
    for (size_t i = 0; i < handover->count; i++)
        buf_free(&handover->bodies[i].bytes);
    buffered_release(&handover->charge);
    free(handover->batch);
    free(handover);
    done(call, any);
}

static void count_down(struct handover *handover)
{
    if (--handover->unfinished > 0)
        return;
    if (handover->next < handover->count && handover->halt.kind == PROBLEM_NONE)
        start_batch(handover);
    else
        finish(handover);
}

static void appended(struct attempt *attempt, const struct shaped_entry *entry)
{
    struct inbox_message *message = CONTAINER_OF(attempt, struct message_attempt, attempt)->message;
    struct run *run = attempt->call->run;
    struct buf *out = &attempt->call->answer;

    if (!attempt_passed(attempt)) {
        inbox_remove(run, message);
        return;
    }
    message->handed_over = true;
    emit_open(out, NULL, '{');
    emit_int(out, "id", message->id);
    emit_int(out, "seq", entry->entry.seq);
    emit_string(out, "sender", run_agent_name(run, message->sender));
    emit_string(out, "receiver", run_agent_name(run, message->receiver));
    emit_string(out, "contentType", message->content_type);
    emit_body(out, attempt->proposal.body);
    emit_close(out, '}');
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
static bool start_attempt(struct message_attempt *each, const struct stored_body *body)
{
    const struct inbox_message *message = each->message;
    struct handover *handover = each->handover;
    struct proposal *proposal = &each->attempt.proposal;

    if (!digest_equal(&body->digest, &message->digest))
        return PROBLEM(&handover->halt, PROBLEM_JOURNAL_DAMAGED,
                       "the stored body of message %" PRId64 " is damaged: acknowledge it to go on",
                       message->id);
    attempt_prepare(&each->attempt, handover->call, ATTEMPT_HANDOVER, attempt_done);
    each->attempt.appended = appended;
    proposal->agent = message->sender;
    proposal->receiver = message->receiver;
    proposal->body = &body->bytes;
    proposal->digest = message->digest;
    proposal->repeats = message->handed_over;
    snprintf(proposal->labels.purpose, sizeof proposal->labels.purpose, "%s", message->purpose);
    handover->unfinished++;
    attempt_start(&each->attempt);
    return each->attempt.judgement.kind != JUDGED_HALT;
}

/* Messages may have been acknowledged or discarded meanwhile, but their ids are still in order. */
static void start_batch(struct handover *handover)
{
    const struct call *call = handover->call;
    struct inbox_message *message = inbox_first(inbox_of(call->run, call->token->agent));
    size_t started = 0;

    handover->unfinished = 1;
    while (handover->next < handover->count && started < BATCH_MESSAGES) {
        const struct stored_body *body = &handover->bodies[handover->next++];
        struct message_attempt *each = &handover->batch[started];

        while (message != NULL && message->id < body->id)
            message = inbox_next(message);
        if (message == NULL || message->id != body->id)
            continue;
        *each = (struct message_attempt){.handover = handover, .message = message};
        message = inbox_next(message);
        started++;
        if (!start_attempt(each, body))
            handover->next = handover->count;
    }
    count_down(handover);
}

static void bodies_read(struct job *job)
{
    struct handover *handover = CONTAINER_OF(job, struct handover, job);

    if (job->fault.kind == FAULT_NONE) {
        start_batch(handover);
        return;
    }
    problem_of_fault(&handover->halt, &job->fault);
    finish(handover);
}

static void read_bodies(struct job *job, struct store *store)
{
    struct handover *handover = CONTAINER_OF(job, struct handover, job);

    for (size_t i = 0; i < handover->count && job->fault.kind == FAULT_NONE; i++) {
        struct stored_body *body = &handover->bodies[i];

        if (store_read_value(store, handover->run, (struct fact_key){FACT_INBOX_BODY, "", body->id},
                             &body->bytes, &job->fault))
            body->digest = digest_of(body->bytes.data, body->bytes.len);
    }
}

static void bodies_stored(struct waiter *waiter, bool committed)
{
    struct handover *handover = CONTAINER_OF(waiter, struct handover, waiter);

    if (committed) {
        pools_submit(POOL_QUICK, &handover->job);
        return;
    }
    run_commit_failed(handover->call->run, &handover->halt);
    finish(handover);
}

/* It takes as many as the limit allows and one body's worth of memory holds, but at least one. */
bool handover_start(struct call *call, size_t limit, void (*done)(struct call *call, bool any))
{
    const struct inbox_message *first = inbox_first(inbox_of(call->run, call->token->agent));
    const struct inbox_message *message = first;
    size_t count = 0, bytes = 0;
    struct charge charge = {0};
    struct handover *handover;

    do {
        count++;
        bytes += message->bytes;
    } while (count < limit && (message = inbox_next(message)) != NULL &&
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
    for (message = first; handover->count < count; message = inbox_next(message))
        handover->bodies[handover->count++].id = message->id;
    handover->charge = charge;
    queue_sync(run_queue(call->run), &handover->waiter);
    return true;
}
