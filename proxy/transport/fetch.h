/* The upstream client, on the event loop. A request is sent at most once unless its plan says
 * otherwise, goes through no proxy from the environment, and follows no redirect. */
#ifndef CORDON_PROXY_TRANSPORT_FETCH_H
#define CORDON_PROXY_TRANSPORT_FETCH_H

#include "proxy/http/buffered.h"
#include "proxy/http/loop.h"

#define NO_LONGER_OWNER "this node has lost its hold on the run: try again"

struct fetch;

struct fetch_plan {
    const char *method;
    const struct buf *url;
    const struct buf *body; /* Borrowed until the fetch ends. */
    int64_t timeout_ms;     /* Without a byte in either direction. */
    /* Called once, from the loop, with an answer or a problem. */
    void (*done)(struct fetch *fetch);
    /* Optional. Called before that, from the loop, as an event stream begins and as more arrives.
     * While much of it is untaken, the upstream is held back. */
    void (*progress)(struct fetch *fetch);
    /* Asking twice does no harm. If a reused connection fails before any of the answer, the request
     * is sent once more, on a new one. */
    bool repeatable;
    size_t most_bytes; /* Of the answer's body, or 0 for --max-body. */
};

/* Starts zeroed, embedded in its owner. */
struct fetch {
    /* Set before the start: not only events stream, but any answer not known to be short. */
    bool streams_any;
    bool direct; /* Also set before the start: it never goes through the outgoing proxy. */
    unsigned status;
    bool sent;    /* The upstream may have seen the request. */
    bool streams; /* Its owner takes `body` as it comes. */
    bool is_events;
    bool ended; /* All that will come has come. */
    struct buf body;
    struct buf reply_headers; /* As in proxy/http/headers.h. */
    struct problem problem;   /* Why there is no answer, or no whole one. */

    /* The rest belongs to proxy/transport. */
    struct fetch_plan plan; /* Its `url` is that below. */
    struct buf url;         /* Empty unless it is repeatable. */
    bool proxied;           /* It goes through the outgoing proxy. */
    bool on_reused_connection;
    bool heard; /* Some of an answer has come. */
    bool repeated;
    bool has_news;
    bool paused;
    const struct transport *transport; /* NULL unless it runs. */
    void *transfer;                    /* The transport's own. */
    struct buf headers;                /* The request's, as in proxy/http/headers.h. */
    int64_t active_at;
    struct charge charge;
    struct account *caller;
    struct account *replier;
    struct timer timer;
    LIST_ENTRY(fetch) link; /* While it runs. */
};

/* The transports of this build, up to a NULL, and the index of the one that carries plain HTTP. */
extern const char *const fetch_transport_names[];
extern size_t fetch_plain_transport;

/* Before any thread starts, and after the last has ended, in a command that makes requests. */
MUST_USE bool fetch_library_open(const char **why_not);
void fetch_library_close(void);

/* Borrows the name of a file of authorities to trust in place of the system's, or takes NULL. */
MUST_USE bool fetch_open(const char *ca_file);
void fetch_close(void);
/* Fails each fetch that is under way. One that has not been sent never will be. */
void fetch_stop_all(enum problem_kind kind, const char *why);
/* Fails each large unfinished reply that is charged to this replier. */
void fetch_shed(const struct account *replier);
/* From now on, `may_send` has the last word, just before each request's first byte leaves. It is
 * called from within a transport, and must change nothing. */
void fetch_guard(bool (*may_send)(void));
/* Whether it is an http or https URL that a path can be joined to. */
bool fetch_accepts_url(const char *url);

/* Before the start. An empty Accept, Content-Type or User-Agent is not sent, and only keeps the
 * transport from sending its own. */
void fetch_add_header(struct fetch *fetch, const char *name, const char *value);
/* Before the start. The reply is charged to the replier while it arrives, and to the caller once it
 * is whole. With NULL for the replier, the caller has it throughout. The fetch holds both. */
void fetch_charge(struct fetch *fetch, struct account *caller, struct account *replier);
/* Charges an event that is taken from the fetch's stream in the same way. */
MUST_USE bool fetch_charge_event(struct fetch *fetch, struct charge *charge, size_t bytes,
                                 bool whole, struct problem *problem);
void fetch_start(struct fetch *fetch, const struct fetch_plan *plan);
/* Empties `body`, and lets more of a stream come. */
void fetch_take(struct fetch *fetch);
/* A header of the answer, or NULL. */
const char *fetch_header(const struct fetch *fetch, const char *name);
/* The wait that the answer asks for in Retry-After, cut to five minutes. At most 0 if none. */
int64_t fetch_retry_after_ms(const struct fetch *fetch);
/* Stops it if it still runs, frees all that it holds, and leaves it zeroed. */
void fetch_end(struct fetch *fetch);

#endif
