/* The way of every message, from the socket to the disk and on to its receiver.
 *
 *   admit    proxy/api has named the agent by its token, and has found its run.
 *   read     proxy/http has read the body.
 *   PARSE    The body is hashed, and an adapter says what it would do: that is the attempt's
 *            proposal. A worker does this for a large body, after the refusals that need neither.
 *   JUDGE    The gates of proxy/gate/gate.c decide. They change nothing.
 *   CONSULT  If a gate needs the inspector, the evaluator or an access token, that is asked for.
 *            Anything may have changed meanwhile, so every gate is then asked again.
 *   APPEND   In the same turn of the loop as the last judgement, the entry is queued and all that
 *            the attempt takes is taken: budget, ids, a hold, a place in an inbox.
 *   COMMIT   journal/writer.c syncs the queue to disk, with whatever other runs have queued.
 *   RELEASE  The owner forwards the bytes, or tells the sender why it cannot.
 *
 * A reply waits in READING until its content has come, so that a cut can stop it sooner, and in
 * FOLLOWING while a rollover moves it to the next run. A tool's result that writes nothing goes
 * from APPEND straight to RELEASE. While its run has a commit's worth queued, an attempt waits in
 * QUEUING, and is then judged again.
 *
 * advance() alone changes an attempt's phase, and only as `successors` allows. */
#include "proxy/relay/attempt.h"

#include "journal/emit.h"
#include "proxy/base/log.h"
#include "proxy/base/log_writer.h"
#include "proxy/content/queue.h"
#include "proxy/gate/stores.h"
#include "proxy/relay/attempt_spans.h"
#include "proxy/relay/effects.h"
#include "proxy/relay/entries.h"
#include "proxy/relay/flow_reading.h"
#include "proxy/relay/held_words.h"
#include "proxy/relay/keep_effects.h"
#include "proxy/run/pools.h"
#include "proxy/run/registry.h"
#include "proxy/run/succession.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* The largest bodies that the loop handles itself. The worst of each takes about 2 ms. */
    LOOP_PARSE_BYTES = 32 * 1024,
    LOOP_HASH_BYTES = 256 * 1024,
    /* A refused body up to this size is still parsed, so that the refusal can name the call. */
    COURTESY_BYTES = 1024 * 1024,
};

#define TO(phase) (1U << PHASE_##phase)

static const unsigned successors[] = {
    [PHASE_NEW] = TO(READING) | TO(PARSING) | TO(JUDGING) | TO(COMMITTING) | TO(ENDED),
    [PHASE_READING] = TO(READING) | TO(PARSING) | TO(JUDGING) | TO(COMMITTING) | TO(ENDED),
    [PHASE_PARSING] = TO(PARSING) | TO(JUDGING) | TO(COMMITTING),
    [PHASE_JUDGING] = TO(PARSING) | TO(CONSULTING) | TO(FOLLOWING) | TO(QUEUING) | TO(APPENDING),
    [PHASE_CONSULTING] = TO(JUDGING) | TO(COMMITTING),
    [PHASE_FOLLOWING] = TO(JUDGING),
    [PHASE_QUEUING] = TO(JUDGING),
    [PHASE_APPENDING] = TO(COMMITTING) | TO(RELEASED),
    [PHASE_COMMITTING] = TO(RELEASED) | TO(STOPPED),
    [PHASE_RELEASED] = TO(NEW) | TO(ENDED),
    [PHASE_STOPPED] = TO(NEW) | TO(ENDED),
    [PHASE_ENDED] = TO(ENDED),
};

enum attempt_event {
    ON_AWAITED,
    ON_READ,
    ON_TURN,        /* The loop has time for it. */
    ON_PARSED,      /* By a worker. */
    ON_ABANDONED,   /* The client left, or the upstream failed. */
    ON_RUN_CHANGED, /* A cut, a revocation, an outage, a seal, or the end of a rollover. */
    ON_ANSWERED,    /* By a consultation. */
    ON_ROOM,        /* In the run's queue. */
    ON_COMMITTED,
    ON_COMMIT_FAILED,
    ON_RENEWED,
    ON_ENDED,
};

static void advance(struct attempt *attempt, enum attempt_event event,
                    const struct problem *problem);

/* A slip here could let a byte pass unjudged, so this check is in every build. */
static void require(bool holds, const struct attempt *attempt, const char *what)
{
    if (holds)
        return;
    log_line(LOG_ERROR, "a fault in Cordon: %s, in phase %d of an attempt", what, attempt->phase);
    log_writer_stop();
    abort();
}

static enum attempt_phase halt(struct attempt *attempt, const struct problem *problem)
{
    attempt->judgement = (struct judgement){.kind = JUDGED_HALT, .problem = *problem};
    attempt->seq = 0;
    return PHASE_COMMITTING;
}

static bool tool_has_left(const struct run *next, const struct proposal *proposal)
{
    return (proposal->kind & (ATTEMPT_TOOL_RESULT | ATTEMPT_SESSION_REPLY)) != 0 &&
           upstreams_tool(next, proposal->peer, &(struct problem){0}) == NULL;
}

/* Moves the attempt to its run's successor, if that has both its ends. */
static bool move_on(struct attempt *attempt)
{
    struct proposal *proposal = &attempt->proposal;
    struct call *call = attempt->call;
    struct run *old = call->run;
    const struct run *next = run_successor(old);
    uint32_t agent;
    bool followed;

    if (next == NULL || !successor_agent(next, old, proposal->agent, &agent) ||
        tool_has_left(next, proposal))
        return false;
    registry_hold(old);
    followed = call_follow(call);
    if (followed && proposal->kind != ATTEMPT_REPLY)
        store_follow(next, old, proposal);
    /* A result that was read under another flow rule vouches for nothing. */
    if (followed && proposal->statement.text.len > 0 && !flow_rules_agree(next, old))
        buf_clear(&proposal->statement.text);
    registry_release(old);
    if (!followed)
        return false;
    proposal->agent = agent;
    proposal->receiver = call->token->agent;
    proposal->token = call->token;
    labels_read_again(&proposal->labels, attempt->head.headers, call->run);
    /* The inspector and the evaluator are asked again, since the sealed run took no decision. */
    attempt->consulted = (struct consulted){0};
    attempt->followed = true;
    return true;
}

/* False while a rollover is under way, so that there is no run to judge it yet. */
static bool follow(struct attempt *attempt)
{
    while (attempt->follows && move_on(attempt))
        ;
    return !attempt->follows || !run_is_rolling_over(attempt->call->run);
}

static enum attempt_phase review(struct attempt *attempt)
{
    struct problem problem;

    return !follow(attempt) || gates_preview(attempt->call->run, &attempt->proposal, &problem)
               ? PHASE_READING
               : halt(attempt, &problem);
}

static bool is_parsed(const struct attempt *attempt)
{
    return (attempt->parse != NULL || attempt->flow != NULL) && !attempt->hashes_late;
}

static bool is_hashed(const struct attempt *attempt)
{
    const struct proposal *proposal = &attempt->proposal;

    return (proposal->kind & (ATTEMPT_SEND | ATTEMPT_REPLY)) != 0 ||
           proposal_writes_store(proposal) || proposal_leaves_store(proposal);
}

/* On the loop or on a worker. Until there is a judgement, its problem is the parser's. */
static void read_body(struct attempt *attempt)
{
    struct proposal *proposal = &attempt->proposal;
    const bool parses = is_parsed(attempt) && !attempt->unparsed;

    if (attempt->parse != NULL && parses) {
        attempt->parse(attempt, &attempt->judgement.problem);
        proposal_check_size(proposal, &attempt->judgement.problem);
    }
    if (attempt->flow != NULL && parses && !attempt->looked_up &&
        attempt->judgement.problem.kind == PROBLEM_NONE)
        flow_read(attempt->flow, proposal, &attempt->head, &attempt->judgement.problem);
    attempt->hashed = is_hashed(attempt) && attempt->judgement.problem.kind == PROBLEM_NONE;
    if (attempt->hashed)
        proposal->digest = digest_of(proposal->body->data, proposal->body->len);
}

static enum attempt_phase after_parsing(struct attempt *attempt)
{
    struct problem *problem = &attempt->judgement.problem;
    struct judgement screened;

    if (attempt->hashes_late)
        return PHASE_JUDGING;
    if (attempt->unparsed && gates_screen(attempt->call->run, &attempt->proposal, &screened))
        return PHASE_PARSING;
    if (attempt->unparsed)
        proposal_object(&attempt->proposal, PROBLEM_PERMIT_REVOKED, "the body was not read");
    else if (problem->kind == PROBLEM_NONE && attempt->look_up != NULL &&
             (attempt->looked_up = attempt->look_up(attempt, problem)))
        return PHASE_PARSING;
    return problem->kind == PROBLEM_NONE ? PHASE_JUDGING : halt(attempt, problem);
}

static void read_on_worker(struct job *job, struct store *store)
{
    (void)store;
    read_body(CONTAINER_OF(job, struct attempt, job));
}

static void parsed(struct job *job)
{
    advance(CONTAINER_OF(job, struct attempt, job), ON_PARSED, NULL);
}

/* False when the attempt has to wait. Otherwise *next is its next phase. */
static bool parse(struct attempt *attempt, bool has_turn, enum attempt_phase *next)
{
    const size_t bytes = attempt->proposal.body->len;
    const size_t cost = attempt->flow != NULL && attempt->proposal.kind == ATTEMPT_TOOL_CALL
                            ? flow_read_cost(attempt->flow, &attempt->proposal, &attempt->head)
                            : bytes;
    struct judgement screened;

    if (!has_turn && !loop_has_time()) {
        timer_start(&attempt->later, 0);
        return false;
    }
    attempt->unparsed = false;
    attempt->judgement.problem.kind = PROBLEM_NONE;
    if (cost <= (is_parsed(attempt) ? LOOP_PARSE_BYTES : LOOP_HASH_BYTES)) {
        read_body(attempt);
        *next = after_parsing(attempt);
        return true;
    }
    if (!attempt->unscreened && !attempt->hashes_late &&
        !gates_screen(attempt->call->run, &attempt->proposal, &screened)) {
        if (screened.throttled) {
            effects_of_judging(attempt->call->run, &attempt->proposal, &screened);
            *next = halt(attempt, &screened.problem);
            return true;
        }
        attempt->unparsed = bytes > COURTESY_BYTES && !attempt->looked_up;
    }
    attempt->job = (struct job){.work = read_on_worker, .done = parsed};
    pools_submit(POOL_BODIES, &attempt->job);
    return false;
}

static enum attempt_phase judge(struct attempt *attempt)
{
    if (!follow(attempt))
        return PHASE_FOLLOWING;
    if ((attempt->hashes_late = is_hashed(attempt) && !attempt->hashed))
        return PHASE_PARSING;
    gates_judge(attempt->call->run, &attempt->proposal, &attempt->consulted, &attempt->judgement);
    effects_of_judging(attempt->call->run, &attempt->proposal, &attempt->judgement);
    if (attempt->judgement.kind == JUDGED_WAIT)
        return PHASE_QUEUING;
    return attempt->judgement.kind >= JUDGED_ASK_INSPECTOR ? PHASE_CONSULTING : PHASE_APPENDING;
}

static void answered(void *attempt, const struct problem *problem)
{
    advance(attempt, ON_ANSWERED, problem);
}

/* PHASE_CONSULTING when an answer is to come. */
static enum attempt_phase consult(struct attempt *attempt)
{
    const struct question question = {.run = attempt->call->run,
                                      .account = attempt->call->request->account,
                                      .proposal = &attempt->proposal,
                                      .head = &attempt->head,
                                      .consulted = &attempt->consulted,
                                      .done = answered,
                                      .owner = attempt};
    struct problem problem = {0};

    if (attempt->judgement.kind == JUDGED_STORE_BODY) {
        attempt->store_body(attempt);
        return PHASE_CONSULTING;
    }
    if (consultation_start(&question, &attempt->judgement, &problem))
        return PHASE_CONSULTING;
    return problem.kind == PROBLEM_NONE ? PHASE_JUDGING : halt(attempt, &problem);
}

static enum attempt_phase append(struct attempt *attempt)
{
    const struct proposal *proposal = &attempt->proposal;
    struct judgement *judgement = &attempt->judgement;
    struct run *run = attempt->call->run;
    const struct shaped_entry *entry = NULL;
    struct problem problem = {0};
    bool wrote;

    if (judgement->kind == JUDGED_HOLD) {
        effects_of_holding(run, proposal, &attempt->consulted, judgement);
        held_words_keep(attempt);
    }
    if (judgement->kind == JUDGED_HOLD || judgement->kind == JUDGED_HALT)
        return PHASE_COMMITTING;
    if (!entries_append(run, proposal, judgement, &entry, &problem))
        return halt(attempt, &problem);
    if (entry != NULL) {
        attempt->seq = entry->entry.seq;
        attempt->entry = entry->digest;
    }
    keep_after_outcome(attempt);
    /* What follows may move other attempts on, such as that of a reader who waits at an inbox. */
    content_take_loan(&attempt->loan);
    if (attempt->appended != NULL)
        attempt->appended(attempt, entry);
    if (!entries_append_write(run, proposal, judgement, &problem))
        return halt(attempt, &problem);
    content_take_loan(&attempt->loan);
    wrote = effects_of_outcome(run, proposal, &attempt->consulted, judgement, attempt->seq) ||
            proposal->documents.len > 0 || entry != NULL || proposal->use.form == TOOL_ASKED;
    /* A refusal may reveal a cut that is not yet on disk, and an agent's words may rest on such a
     * restore. So only a pass that brings the caller what it asked for can skip the wait. */
    return !wrote && attempt->loan == NULL && attempt_passed(attempt) &&
                   (proposal->kind & ATTEMPT_INBOUND) != 0
               ? PHASE_RELEASED
               : PHASE_COMMITTING;
}

static void take_turn(struct timer *timer)
{
    struct attempt *attempt = CONTAINER_OF(timer, struct attempt, later);

    if (attempt->phase == PHASE_PARSING)
        advance(attempt, ON_TURN, NULL);
    else
        advance(attempt, attempt->committed ? ON_COMMITTED : ON_COMMIT_FAILED, NULL);
}

/* One commit can end thousands of attempts, such as the streams that a cut has stopped. */
static void synced(struct waiter *waiter, bool committed)
{
    struct attempt *attempt = CONTAINER_OF(waiter, struct attempt, waiter);

    attempt->committed = committed;
    if (attempt->phase == PHASE_QUEUING)
        advance(attempt, ON_ROOM, NULL); /* Later, the room might be another's. */
    else if (loop_has_time())
        take_turn(&attempt->later);
    else
        timer_start(&attempt->later, 0);
}

static void await_commit(struct waiter *waiter, bool returned)
{
    (void)returned;
    waiter->done = synced;
    queue_sync(run_queue(CONTAINER_OF(waiter, struct attempt, waiter)->call->run), waiter);
}

/* A large body that is to be kept is copied while its entry is being committed. */
static void commit(struct attempt *attempt)
{
    struct task *loan = attempt->loan;

    attempt->loan = NULL;
    attempt->waiter.done = await_commit;
    if (loan != NULL)
        content_await_return(loan, &attempt->waiter);
    else
        await_commit(&attempt->waiter, true);
}

static void run_changed(struct listener *watcher, const struct change *change)
{
    (void)change;
    advance(CONTAINER_OF(watcher, struct attempt, watcher), ON_RUN_CHANGED, NULL);
}

static enum attempt_phase phase_after(struct attempt *attempt, enum attempt_event event,
                                      const struct problem *problem)
{
    struct proposal *proposal = &attempt->proposal;
    struct problem own = {0};

    switch (event) {
    case ON_AWAITED:
        return PHASE_READING;
    case ON_READ:
        require(attempt_is_waiting(attempt), attempt, "it was started twice");
        attempt->flow = flow_that_reads(attempt->call->run, proposal);
        return is_parsed(attempt) || is_hashed(attempt) ? PHASE_PARSING : PHASE_JUDGING;
    case ON_TURN:
        return PHASE_PARSING;
    case ON_PARSED:
        return after_parsing(attempt);
    case ON_ABANDONED:
        require(attempt_is_waiting(attempt), attempt, "it was abandoned after its start");
        follow(attempt);
        return halt(attempt, problem);
    case ON_RUN_CHANGED:
        return attempt->phase == PHASE_FOLLOWING ? PHASE_JUDGING : review(attempt);
    case ON_ANSWERED:
        return problem == NULL ? PHASE_JUDGING : halt(attempt, problem);
    case ON_ROOM:
        return PHASE_JUDGING;
    case ON_COMMITTED:
        return attempt_passed(attempt) ? PHASE_RELEASED : PHASE_STOPPED;
    case ON_COMMIT_FAILED:
        run_commit_failed(attempt->call->run, &own);
        halt(attempt, &own);
        return PHASE_STOPPED;
    case ON_ENDED:
        proposal_clear(proposal);
        return PHASE_ENDED;
    case ON_RENEWED:
        break;
    }
    proposal_clear(proposal);
    attempt->consulted = (struct consulted){0};
    attempt->judgement.kind = JUDGED_HALT;
    attempt->seq = 0;
    attempt->hashed = attempt->hashes_late = false;
    return PHASE_NEW;
}

/* Takes the attempt on until it has to wait, or is done. Each `return` hands it to something that
 * may free it at once. */
static void advance(struct attempt *attempt, enum attempt_event event,
                    const struct problem *problem)
{
    enum attempt_phase next;

    listener_remove(&attempt->watcher);
    next = phase_after(attempt, event, problem);
    for (;;) {
        require((successors[attempt->phase] >> next & 1) != 0, attempt, "a wrong transition");
        switch (attempt->phase = next) {
        case PHASE_NEW:
        case PHASE_ENDED:
            return;
        case PHASE_READING:
        case PHASE_FOLLOWING:
            listener_add(run_watchers(attempt->call->run), &attempt->watcher);
            return;
        case PHASE_PARSING:
            if (!parse(attempt, event == ON_TURN, &next))
                return;
            break;
        case PHASE_JUDGING:
            next = judge(attempt);
            break;
        case PHASE_CONSULTING:
            if ((next = consult(attempt)) == PHASE_CONSULTING)
                return;
            break;
        case PHASE_QUEUING:
            queue_await_room(run_queue(attempt->call->run), &attempt->waiter);
            return;
        case PHASE_APPENDING:
            next = append(attempt);
            break;
        case PHASE_COMMITTING:
            commit(attempt);
            return;
        case PHASE_RELEASED:
        case PHASE_STOPPED:
            require(attempt_passed(attempt) == (next == PHASE_RELEASED), attempt,
                    "the end does not follow the judgement");
            attempt_span_conclude(attempt);
            attempt->done(attempt);
            return;
        }
    }
}

void attempt_prepare(struct attempt *attempt, struct call *call, enum attempt_kind kind,
                     void (*done)(struct attempt *attempt))
{
    attempt->call = call;
    attempt->done = done;
    attempt->watcher.hear = run_changed;
    attempt->waiter.done = synced;
    attempt->later.fire = take_turn;
    attempt->proposal.kind = kind;
    attempt->proposal.agent = call->token->agent;
    attempt->proposal.token = call->token;
    attempt->proposal.began = call->request->logged.began;
    attempt->proposal.body = &call->request->body;
    attempt->proposal.peer = call->path.parameters[1];
}

static void answer_as_created(struct attempt *attempt)
{
    attempt_answer(attempt, 201);
}

void attempt_prepare_own(struct attempt *attempt, struct call *call, enum attempt_kind kind)
{
    attempt_prepare(attempt, call, kind, answer_as_created);
    attempt->appended = attempt_write_answer;
}

bool attempt_read_request(struct attempt *attempt, const struct buf *headers)
{
    struct call *call = attempt->call;
    const struct request *request = call->request;

    attempt->head =
        (struct message_head){request->method, call->path.rest, request->query, headers};
    labels_read(&attempt->proposal.labels, headers, call->run, &call->problem);
    return call->problem.kind == PROBLEM_NONE &&
           path_stays_inside(call->path.rest, request->query, &call->problem);
}

void attempt_start(struct attempt *attempt)
{
    advance(attempt, ON_READ, NULL);
}

void attempt_await(struct attempt *attempt)
{
    advance(attempt, ON_AWAITED, NULL);
}

void attempt_review(struct attempt *attempt)
{
    require(attempt_is_waiting(attempt), attempt, "it was reviewed after its start");
    advance(attempt, ON_RUN_CHANGED, NULL);
}

void attempt_abandon(struct attempt *attempt, const struct problem *problem)
{
    advance(attempt, ON_ABANDONED, problem);
}

void attempt_resume(struct attempt *attempt, const struct problem *problem)
{
    advance(attempt, ON_ANSWERED, problem);
}

void attempt_renew(struct attempt *attempt)
{
    advance(attempt, ON_RENEWED, NULL);
}

void attempt_end(struct attempt *attempt)
{
    advance(attempt, ON_ENDED, NULL);
}

struct entry_tag attempt_tag(const struct attempt *attempt)
{
    struct entry_tag tag;

    snprintf(tag.seq, sizeof tag.seq, "%" PRId64, attempt->seq);
    digest_format(&attempt->entry, tag.digest);
    return tag;
}

void attempt_announce(const struct attempt *attempt)
{
    const bool is_reply = (attempt->proposal.kind & (ATTEMPT_REPLY | ATTEMPT_INBOUND)) != 0;
    struct request *request = attempt->call->request;
    struct entry_tag tag;

    if (attempt->judgement.kind == JUDGED_HOLD) {
        snprintf(tag.seq, sizeof tag.seq, "%" PRId64, attempt->judgement.hold);
        request_add_header(request, "Cordon-Held", tag.seq);
    }
    if (attempt->seq == 0)
        return;
    tag = attempt_tag(attempt);
    request_add_header(request, is_reply ? "Cordon-Reply-Seq" : "Cordon-Seq", tag.seq);
    request_add_header(request, is_reply ? "Cordon-Reply-Entry" : "Cordon-Entry", tag.digest);
    if (attempt->followed)
        request_add_header(request, "Cordon-Reply-Run", run_id(attempt->call->run));
}

void attempt_write_answer(struct attempt *attempt, const struct shaped_entry *entry)
{
    emit_open(&attempt->call->answer, NULL, '{');
    if (entry != NULL)
        emit_entry(&attempt->call->answer, entry);
    emit_close(&attempt->call->answer, '}');
}

void attempt_answer(const struct attempt *attempt, unsigned status)
{
    attempt_announce(attempt);
    if (!attempt_passed(attempt))
        attempt->call->problem = attempt->judgement.problem;
    call_reply_now(attempt->call, status);
}
