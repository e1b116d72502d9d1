/* The one way of a message: gates, entry, commit. Requests, replies, inbox hand-overs, tool
 * calls and retrievals all take it.
 */
#ifndef CORDON_PROXY_RELAY_PASSAGE_H
#define CORDON_PROXY_RELAY_PASSAGE_H

#include "proxy/relay/inspection.h"
#include "proxy/run/call.h"

#define PASSED_HEADERS "Content-Type", "Accept", "traceparent", "tracestate"

/* Embedded in its owner, who fills in the first part. */
struct passage {
    struct run *run;
    struct attempt attempt; /* Its body must stay as it is until its entry is on disk. */
    struct wrapping wrapping;
    /* It goes to an inbox. A pass then makes no entry and costs nothing until passage_charge, and
     * `done` is called in the turn in which it was judged. */
    bool deferred;
    bool follows_entries; /* It waits for the disk even if it makes no entry itself. */
    struct buf *receipt;  /* Optional. Gets the members "seq", "digest" and "entry". */
    void (*done)(struct passage *passage);

    struct verdict verdict;
    struct opinion opinion;
    int64_t seq; /* Of its entry, or 0 when it made none. */
    struct digest entry;
    struct waiter waiter;
};

/* Fills in what a relayed request says of its attempt: agent, body, labels and wrapping. It borrows
 * the headers. False with the call's problem. */
MUST_USE bool passage_prepare(struct passage *passage, struct call *call,
                              const struct buf *headers);
/* Judges the attempt, and calls `done` once its entry is on disk: perhaps before it returns. */
void passage_start(struct passage *passage);
/* For an attempt that needs no inspector, and an owner that waits for the commit itself. */
void passage_record(struct passage *passage);
void passage_charge(const struct passage *passage);

static inline bool passage_passed(const struct passage *passage)
{
    return passage->verdict.kind == VERDICT_PASS;
}

/* An entry's seq and digest, as they stand in headers. */
struct entry_tag {
    char seq[24];
    char digest[DIGEST_TEXT_SIZE];
};

struct entry_tag passage_tag(const struct passage *passage);
/* Names the passage's entry, if it made one, in the answer's headers. */
void passage_announce(const struct passage *passage, struct request *request, bool is_reply);

#endif
