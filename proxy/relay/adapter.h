/* An adapter reads a protocol's requests and replies, and words Cordon's refusals in its terms. It
 * says what a message would do by filling in a proposal. It decides nothing and changes no run. */
#ifndef CORDON_PROXY_RELAY_ADAPTER_H
#define CORDON_PROXY_RELAY_ADAPTER_H

#include "proxy/base/span.h"
#include "proxy/gate/proposal.h"
#include "proxy/relay/channels.h"
#include "proxy/run/call.h"
#include "proxy/run/upstream.h"

/* A relayed request with its reply, as an adapter sees them. */
struct relayed {
    const struct call *call;
    const struct adapter *adapter;
    enum peer_kind peer;
    struct upstream upstream; /* A copy, since the run's may be replaced meanwhile. */
    void *state;              /* The adapter's, zeroed at the start. */

    /* What is forwarded. The adapter may change these as it reads the request. */
    const char *url;
    const char *path;
    struct buf headers; /* Those that pass or label the request. */
    const struct buf *body;
    const char *content_type; /* In place of the sender's, or NULL. */

    const char *call_name; /* These two are what a tool call's action is mapped from. */
    struct span arguments;
    bool listens;    /* The request opens a stream for whatever the server has to say. */
    bool repeatable; /* It only asks for a listing, so it may be sent again. */
    bool whole;      /* The reply is read whole, even if it is labelled as a stream. */

    const char *id_suffix; /* What the id of each event of the reply gets added, or NULL. */

    unsigned status;
    struct buf reply_headers; /* Those that pass or label the reply. */
};

/* What is stopped. */
enum stop {
    STOP_REQUEST,
    STOP_REPLY, /* The request arrived, and its reply is withheld. */
    STOP_STREAM,
};

/* How a problem is put to the caller. Left zeroed, it goes as any problem does. */
struct wording {
    unsigned status;
    struct buf body;    /* JSON, or empty. */
    bool is_response;   /* In a stream, it is an ordinary event and no `error`. */
    bool as_stream;     /* The client reads only events, so a whole answer has to be one. */
    bool is_final;      /* An SDK that retries by the status is told not to. */
    bool only_a_header; /* The answer has no body, so Cordon-Refused has to name the problem. */
};

/* What an OpenTelemetry span says of a call. It starts zeroed, and any text may stay NULL. */
struct description {
    const char *method, *tool, *prompt, *version, *id;
    const char *traceparent, *tracestate; /* Those that the body carries. */
    const char *error;                    /* The kind of failure that the reply reports. */
    bool is_rpc_error;
};

/* Each function is optional. A problem means that the message makes no sense. read_request and
 * read_reply may run on a worker, so only the others may read the run or the connection. */
struct adapter {
    size_t state_size;
    bool raises_errors; /* Its clients report an event of the type `error`, whatever it holds. */
    /* Reads a request's method, path and headers. */
    void (*begin)(struct relayed *relayed, struct proposal *out, struct problem *problem);
    void (*read_request)(struct relayed *relayed, struct proposal *out, struct problem *problem);
    /* Reads a reply's status and headers. */
    void (*read_head)(const struct relayed *relayed, struct proposal *out);
    /* Reads a reply or an event's data. It may write another to go in its place. */
    void (*read_reply)(const struct relayed *relayed, struct span value, struct proposal *out,
                       struct buf *replacement, struct problem *problem);
    /* Whether the client can do without this JSON, which read_reply has made no sense of. */
    bool (*is_dispensable)(const struct relayed *relayed, const struct buf *json, bool is_event);
    /* Follows read_reply, to look up what it has found. True to have the reply read once more. */
    bool (*look_up)(const struct relayed *relayed, struct problem *problem);
    void (*word)(const struct relayed *relayed, enum stop stop, const struct problem *problem,
                 struct wording *out);
    void (*describe)(const struct relayed *relayed, struct description *out);
    void (*clean_up)(struct relayed *relayed);
};

extern const struct adapter plain_adapter, a2a_adapter, mcp_adapter;

/* The name of the receiver, or of the tool server. */
static inline const char *relayed_peer_name(const struct relayed *relayed)
{
    return relayed->call->path.parameters[1];
}

/* Has the adapter read a reply's JSON. False with a problem that quotes nothing of the reply. What
 * makes no sense never passes, but is only emptied if the client can do without it. */
MUST_USE bool adapter_read_reply(const struct relayed *relayed, struct buf *json,
                                 struct proposal *out, struct buf *replacement,
                                 struct problem *problem);
/* Does the same for a complete event, and changes it in place. If it is emptied, the problem stays
 * set, so that no attempt passes with nothing in it. */
void adapter_read_event(const struct relayed *relayed, struct buf *event, struct proposal *out,
                        struct problem *problem);
/* The caller frees the wording's body. */
struct wording adapter_word(const struct relayed *relayed, enum stop stop,
                            const struct problem *problem);

#endif
