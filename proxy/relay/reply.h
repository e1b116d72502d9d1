/* The reply to a forwarded request: what a whole reply and a stream have in common. */
#ifndef CORDON_PROXY_RELAY_REPLY_H
#define CORDON_PROXY_RELAY_REPLY_H

#include "proxy/relay/adapter.h"
#include "proxy/relay/attempt.h"

/* Starts zeroed. It must be the first member of its call's state. */
struct reply {
    struct relayed relayed;
    struct fetch fetch;
    struct attempt attempt; /* Of the whole reply, or of each event in turn. */
    struct stream *stream;  /* Or NULL. */
    bool caller_left;       /* The caller went away before the reply was over. */
};

static inline struct reply *reply_of(const struct request *request)
{
    return ((struct call *)request->owner)->state;
}

/* Makes the attempt that answers a request which has been released. */
void reply_prepare(struct reply *reply, const struct attempt *request,
                   void (*done)(struct attempt *attempt));
/* Whether it is awaited through a cut, so that the journal shows it dropped. */
bool reply_is_awaited(const struct reply *reply);
bool reply_is_to_head(const struct reply *reply);
/* Takes the fetch's status and headers. False with a problem. */
MUST_USE bool reply_read_head(struct reply *reply, struct problem *problem);
/* Whether any header besides Content-Type would pass. */
bool reply_has_headers(const struct reply *reply);
/* Gives the caller those headers. Only for an attempt that has been released. */
void reply_pass_headers(const struct reply *reply);
/* Ends the call of an attempt that was stopped, in the words of the protocol. */
void reply_refuse(struct reply *reply, const struct attempt *stopped, enum stop stop);

#endif
