/* An attempt: one request, reply, stream event, inbox hand-over, tool call, tool result or
 * retrieval, on its way through the gates and the journal. attempt.c tells that way. */
#ifndef CORDON_PROXY_RELAY_ATTEMPT_H
#define CORDON_PROXY_RELAY_ATTEMPT_H

#include "proxy/relay/consult/consultation.h"
#include "proxy/run/call.h"
#include "proxy/telemetry/otel_span.h"

enum attempt_phase {
    PHASE_NEW,
    PHASE_READING, /* Its content is on its way, and a cut stops it meanwhile. */
    PHASE_PARSING, /* Its body is hashed and parsed: a large one, on a worker. */
    PHASE_JUDGING,
    PHASE_CONSULTING, /* It waits for the inspector, the evaluator, a token or the store. */
    PHASE_FOLLOWING,  /* It waits for a rollover to end. */
    PHASE_QUEUING,    /* It waits for room in its run's commit. */
    PHASE_APPENDING,
    PHASE_COMMITTING, /* It waits for the disk. */
    PHASE_RELEASED,
    PHASE_STOPPED,
    PHASE_ENDED, /* Its owner is finished with it. */
};

/* Starts zeroed, embedded in its owner, who calls attempt_prepare and fills in the first part. */
struct attempt {
    struct proposal proposal; /* Its body must stay as it is until the attempt is done. */
    struct message_head head;
    bool follows;    /* After a rollover it goes on in the successor, and takes its call along. */
    bool unscreened; /* Its body names its tool or its ends, so no refusal can spare the parsing. */
    /* Optional. Completes the proposal from the body. It may run on a worker, so it must not read
     * what the loop changes. */
    void (*parse)(struct attempt *attempt, struct problem *problem);
    /* Optional. Called on the loop after that, to read from the run whatever the parser lacked.
     * True to have `parse` called once more. */
    bool (*look_up)(struct attempt *attempt, struct problem *problem);
    /* Optional. Called unless it is halted or held, so that the owner's own writes share its
     * commit. `entry` is NULL if it makes none, and is valid only during the call. */
    void (*appended)(struct attempt *attempt, const struct shaped_entry *entry);
    /* For a send to an inbox: stores more of the body, and then calls attempt_resume. */
    void (*store_body)(struct attempt *attempt);
    /* Called once it is released or stopped, when all that it may reveal is on disk. This may
     * happen before the function that moved it returns. The owner may then free or renew it. */
    void (*done)(struct attempt *attempt);
    /* For attempt_spans.h. A request that is to be forwarded has the first of these, and its reply
     * has the second, which is the request's span. */
    const struct relayed *relayed;
    const struct otel_span *within;
    struct otel_span span;
    int64_t message_id; /* Of a send to an inbox. If its commit fails, another gets this id. */

    /* The owner reads these, and only attempt.c and its consultations change them. */
    struct call *call;
    enum attempt_phase phase;
    struct judgement judgement;
    int64_t seq; /* Of its entry, or 0 when it made none. */
    struct digest entry;
    bool followed;
    struct consulted consulted;
    struct listener watcher;
    struct waiter waiter;
    struct job job;
    struct timer later;            /* It waits for a turn of the loop that has time for it. */
    const struct flow_rules *flow; /* Its run's, if they have its body read. */
    bool unparsed;  /* Its body is only hashed, because it is refused whatever that says. */
    bool looked_up; /* The parser is reading it a second time. */
    bool hashed;
    bool hashes_late; /* It has been parsed, and only then was found to be a delivery. */
    bool committed;
    struct task *loan;   /* From APPEND to COMMIT: its large body, if that is to be kept. */
    int64_t kept_events; /* How many events of a streamed result it has been. */
};

/* Makes it an attempt by the call's agent, with the body of the call's request. */
void attempt_prepare(struct attempt *attempt, struct call *call, enum attempt_kind kind,
                     void (*done)(struct attempt *attempt));
/* The same for what the agent's harness carries out itself. It is answered 201, with its entry. */
void attempt_prepare_own(struct attempt *attempt, struct call *call, enum attempt_kind kind);
/* For a request that is relayed: takes its head and its labels. It borrows the headers. False
 * with the call's problem. */
MUST_USE bool attempt_read_request(struct attempt *attempt, const struct buf *headers);

/* Whether it has yet to be started or stopped. The next four are only for such an attempt. */
static inline bool attempt_is_waiting(const struct attempt *attempt)
{
    return attempt->phase == PHASE_NEW || attempt->phase == PHASE_READING;
}

/* Its content is there. */
void attempt_start(struct attempt *attempt);
/* Its content is on its way. From now on, any change to the run that rules it out stops it. */
void attempt_await(struct attempt *attempt);
/* Does as attempt_await, but also stops the attempt if the run rules it out already. */
void attempt_review(struct attempt *attempt);
/* Its content will not come or makes no sense, or its client has left. */
void attempt_abandon(struct attempt *attempt, const struct problem *problem);

/* Has it judged again after `store_body`, or halts it if there is a problem. */
void attempt_resume(struct attempt *attempt, const struct problem *problem);
/* Makes an attempt that is done a new one between the same ends, as for a stream's next event. */
void attempt_renew(struct attempt *attempt);
/* Frees what it holds. It must be waiting or done. */
void attempt_end(struct attempt *attempt);

static inline bool attempt_passed(const struct attempt *attempt)
{
    return attempt->judgement.kind == JUDGED_PASS;
}

/* An entry's seq and digest, as they stand in headers. */
struct entry_tag {
    char seq[24];
    char digest[DIGEST_TEXT_SIZE];
};

struct entry_tag attempt_tag(const struct attempt *attempt);
/* Names its entry or its hold, if it has one, in the headers of the call's answer. */
void attempt_announce(const struct attempt *attempt);
/* Makes the entry, which may be NULL, the call's answer. */
void attempt_write_answer(struct attempt *attempt, const struct shaped_entry *entry);
/* Ends the call of an attempt that is done: with its answer and this status, or the problem. */
void attempt_answer(const struct attempt *attempt, unsigned status);

#endif
