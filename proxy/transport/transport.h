/* A transport only moves the bytes of a fetch: it starts, reads and cancels. fetch.c has all else,
 * such as the timeout and the limits, so that those hold whatever the transport. */
#ifndef CORDON_PROXY_TRANSPORT_TRANSPORT_H
#define CORDON_PROXY_TRANSPORT_TRANSPORT_H

#include "proxy/transport/fetch.h"

#define USER_AGENT "cordon/" CORDON_VERSION
#define PROXY_REFUSED "the outgoing proxy (--upstream-proxy) answered %ld"
#define CLOSED_WITHOUT_ANSWER                                                                      \
    "the upstream closed the connection without an answer; the request may have arrived, and was " \
    "not sent again"

struct transport {
    /* Sends the request at most once, with the fetch's `headers`, and on a new connection if the
     * fetch is `repeated`. False when memory runs out. */
    bool (*start)(struct fetch *fetch, const struct fetch_plan *plan);
    /* Reads on, after fetch_has_room has said no. */
    void (*resume)(struct fetch *fetch);
    /* Stops the fetch if it still runs, and frees its `transfer`. Follows every start, once. */
    void (*cancel)(struct fetch *fetch);
};

/* A transport works in short steps, each a timer with no delay, since the loop bounds those in each
 * turn. A step that is already due keeps its place. */
static inline void step_soon(struct timer *step)
{
    if (!step->running)
        timer_start(step, 0);
}

/* Whether the request says how long its body is, even if that is empty. */
bool fetch_plan_has_body(const struct fetch_plan *plan);
/* Whether a header of the request is not to be sent, and only switches off the transport's own. */
bool fetch_header_is_off(const char *name, const char *value);

/* A transport reports to fetch.c with the functions below. False means that it must stop, and then
 * call fetch_complete. None of them but that one calls the fetch's owner. */

/* Just before the request's first byte leaves. */
MUST_USE bool fetch_may_send(struct fetch *fetch, bool on_reused_connection);
/* Bytes have moved, so the timeout starts again. */
void fetch_note_activity(struct fetch *fetch);
MUST_USE bool fetch_got_header(struct fetch *fetch, const char *name, size_t name_len,
                               const char *value, size_t value_len);
/* The end of a head. An interim one, with a status below 200, is forgotten. */
MUST_USE bool fetch_got_head(struct fetch *fetch, unsigned status);
/* Whether to read more of the body now. If not, `resume` is called later. */
bool fetch_has_room(struct fetch *fetch);
MUST_USE bool fetch_got_body(struct fetch *fetch, const char *bytes, size_t len);
/* The answer is whole, or the fetch has a problem. Cancels the transfer and calls the owner. */
void fetch_complete(struct fetch *fetch);
/* Gives the fetch a problem and has it completed from the loop, in a moment. */
void fetch_fail_soon(struct fetch *fetch, enum problem_kind kind, const char *why);

#endif
