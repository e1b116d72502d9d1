/* A relayed request with its reply, and what a protocol supplies for it: only what differs. */
#ifndef CORDON_PROXY_RELAY_PROTOCOL_H
#define CORDON_PROXY_RELAY_PROTOCOL_H

#include "proxy/base/span.h"
#include "proxy/relay/passage.h"

struct exchange {
    struct call *call;
    struct upstream upstream; /* A copy, since the run's may be replaced meanwhile. */
    const struct protocol *protocol;
    const char *peer;       /* The name of the receiver, or of the tool server. */
    struct attempt asked;   /* The request's. */
    struct buf headers;     /* The request's that pass or label it, and then the reply's. */
    struct passage passage; /* The request's, and then that of the reply or of each event. */
    struct fetch fetch;
    struct listener watcher;
    struct timer second_look;
    struct stream *stream;
    void (*postponed)(struct fetch *fetch); /* The step that waits for a rollover to end. */
    bool moved;                             /* To a successor of the run that took its request. */
    bool stranded;                          /* It could not. */
    const cJSON *actions;                   /* Its tool server's. */
    struct mapped *mapped;                  /* Only for an agent that intents concern. */

    /* A protocol may change these, as it reads the request. */
    const char *url;
    const char *path;
    const char *call_name; /* These two are what a tool call's action is mapped from. */
    struct span arguments;
    const char *content_type; /* In place of the sender's. */
    bool standing;            /* Its stream answers nothing, so a refused event is only left out. */
    bool whole;               /* The reply is read whole, even if it is labelled as a stream. */
    max_align_t own[];        /* The protocol's state. */
};

enum stop {
    STOP_REQUEST,
    STOP_REPLY, /* It is withheld. */
    STOP_STREAM,
};

/* How a problem is put to the sender. Left zeroed, it goes as any problem does. */
struct wording {
    unsigned status;
    struct buf body;  /* JSON, or empty. */
    bool is_response; /* In a stream, it is an ordinary event and no `error`. */
};

/* Each function is optional. */
struct protocol {
    const char *const *headers; /* All that pass or label, in either direction. */
    size_t state_size;
    /* Vets the request and completes `asked`, or sets the call's problem. */
    void (*read_request)(struct exchange *exchange);
    /* The request has passed, and is about to leave. */
    void (*forwarding)(struct exchange *exchange);
    /* The reply's status and headers are there. */
    void (*read_head)(struct exchange *exchange);
    /* Reads a reply or an event's data, before the gates do. It may write another to go in its
     * place. A 403 problem withholds it, and any other means that it makes no sense. */
    void (*read_reply)(struct exchange *exchange, struct span value, struct buf *replacement,
                       struct problem *problem);
    void (*word)(struct exchange *exchange, enum stop stop, const struct problem *problem,
                 struct wording *out);
    void (*clean_up)(struct exchange *exchange);
};

extern const struct protocol a2a_protocol, mcp_protocol;

#endif
