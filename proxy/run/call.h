/* An authenticated request, as a handler sees it.
 *
 * A handler ends its call exactly once, with call_reply or call_fail (or by ending a stream), and
 * only when no job, waiter or fetch of its own is still under way. */
#ifndef CORDON_PROXY_RUN_CALL_H
#define CORDON_PROXY_RUN_CALL_H

#include "proxy/http/path.h"
#include "proxy/http/request.h"
#include "proxy/run/tokens.h"

enum {
    AGENT_INPUT_BYTES = 256 * 1024 /* The loop would stall over a larger tree of JSON. */
};

struct call;
typedef void call_step(struct call *call);

struct call {
    struct request *request;
    struct path_match path;
    struct run *run; /* Held. NULL on a route that needs no run in memory. */
    struct token *token;
    enum role role;        /* Known even where the token is not in memory. */
    const struct jwt *jwt; /* The same. NULL unless a verified JWT let the call in. */
    struct problem problem;
    struct buf answer; /* The body for call_reply. */
    void *state;       /* The handler's, from call_keep. */
    bool by_alias;
    bool forwarded;       /* Its request has left the proxy, so it is never repeated. */
    struct job *long_job; /* From long_job_submit. */
    call_step *repeat;    /* The call's maker sets it, for call_repeat. */

    /* The rest belongs to proxy/run. */
    cJSON *input;
    call_step *cleanup;
    unsigned status;
    struct waiter waiter;
    struct keyed *keyed;
    LIST_ENTRY(call) keyed_link;
};

/* Zeroed memory that lasts as long as the call, with an optional step to run before it is freed.
 * NULL, with the call ended, when memory runs out. */
MUST_USE void *call_keep(struct call *call, size_t size, call_step *cleanup);
/* The body as an object with no members but these. It lasts as long as the call. */
const cJSON *call_input(struct call *call, const char *const *members);
/* Frees the parsed body early, for a worker that has read a large one. */
void call_drop_input(struct call *call);
/* The agent that a parameter of the path names. */
MUST_USE bool call_agent(struct call *call, size_t parameter, uint32_t *agent);

/* These wait until all that the run has queued is on disk, since an answer may reveal any of it.
 * call_reply sends the answer as JSON, or the problem if there is one. */
void call_reply(struct call *call, unsigned status);
void call_fail(struct call *call);
/* After a worker has read the store for the call: replies 200, or with the fault if it met one. */
void call_reply_read(struct call *call, const struct fault *fault);
/* The two halves of call_reply, for a handler that waits for the commit itself. The first queues
 * the answer for call_once to find, and the second sends it. */
void call_save_answer(struct call *call, unsigned status);
void call_reply_now(struct call *call, unsigned status);
/* Whether a call that ends with this problem is dispatched afresh in place of an answer. */
bool call_is_repeated(const struct call *call, const struct problem *problem);

/* Ends a call that has had no effect, and has its request dispatched afresh in a moment: for one
 * whose run has moved. The same rules hold as for any other end. */
void call_repeat(struct call *call);

/* Whether the call came by an alias, which a rollover has since passed on. */
bool call_is_outdated(const struct call *call);
/* Makes a call of an agent one of its run's successor, if that is in memory and has the agent.
 * Nothing that it has borrowed from the run may be used afterwards. */
MUST_USE bool call_follow(struct call *call);

/* For a call whose writes and call_reply come in one turn of the loop. Runs `proceed`, unless the
 * request has an Idempotency-Key and was answered before: it then gets that answer again. */
void call_once(struct call *call, call_step *proceed);
/* Frees what the call holds, but not the struct, and leaves its run held. */
void call_release(struct call *call);

#endif
