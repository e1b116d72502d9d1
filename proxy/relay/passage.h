/* The one way of a message: gates, entry, commit. Requests, replies and inbox hand-overs take it.
 */
#ifndef CORDON_PROXY_RELAY_PASSAGE_H
#define CORDON_PROXY_RELAY_PASSAGE_H

#include "proxy/gate/gate.h"
#include "proxy/http/request.h"

/* Embedded in its owner, who fills in the first part. */
struct passage {
    struct run *run;
    struct attempt attempt; /* Its body must stay as it is until its entry is on disk. */
    bool throttled;         /* The agent asked for it, so a denial counts against the throttle. */
    /* It goes to an inbox. A pass then makes no entry, and `done` is called in the same turn. */
    bool deferred;
    void (*done)(struct passage *passage);

    struct verdict verdict;
    int64_t seq; /* Of its entry, or 0 when it made none. */
    struct digest entry;
    struct waiter waiter;
};

/* Judges the attempt, and calls `done` once its entry is on disk: perhaps before it returns. */
void passage_start(struct passage *passage);
/* Judges it and queues its entry, for an owner that waits for the commit itself. */
void passage_record(struct passage *passage);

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
