/* One HTTP request, as its owner sees it.
 *
 * The owner gets a request when its head has arrived, and may take its time over each step. It
 * either answers, or accepts the body and then answers. A request that the owner holds stays valid
 * until the owner finishes it, exactly once, even if the client has left; after that the owner must
 * not touch it. */
#ifndef CORDON_PROXY_HTTP_REQUEST_H
#define CORDON_PROXY_HTTP_REQUEST_H

#include "proxy/http/buffered.h"
#include "proxy/http/loop.h"

#include <stdio.h>

#define JSON_MEDIA_TYPE "application/json"
#define EVENT_STREAM_MEDIA_TYPE "text/event-stream"

/* Marks a 503 to a request of which nothing was done, so that any node may be asked again. */
#define UNTOUCHED_HEADER "Cordon-Untouched"

struct request;
typedef void request_step(struct request *request);

struct request {
    const char *method;
    const char *path;  /* As it was sent: still percent-encoded. */
    const char *query; /* The same, without the '?'. NULL for none. */
    struct buf body;
    bool inflated;      /* The body is no longer compressed, whatever the headers say. */
    size_t header_room; /* How many bytes of headers the answer may have beside Cordon's own. */
    struct account *account; /* From request_charge, and held. */
    void *owner;
    request_step *release; /* Optional. The last call, made when the request is freed. */
    /* Optional. It is asked once, before a body of over SMALL_BYTES is taken. */
    bool (*may_be_large)(struct request *request, struct problem *problem);
    /* For the log and the metrics. Each text is NULL or a constant, but `run`, which lasts until
     * `release`. None is the client's own. */
    struct {
        const char *route;
        const char *run;
        const char *code;
        const char *method; /* The rest is set by proxy/http. */
        double began;
    } logged;

    /* The rest belongs to proxy/http. */
    enum {
        REQUEST_NEW,
        REQUEST_ADMITTING, /* The owner holds it, and the body is unread. */
        REQUEST_READING,
        REQUEST_HANDLING, /* The owner holds it, with its body. */
        REQUEST_ANSWERED,
    } phase;
    struct MHD_Connection *connection; /* NULL once the library is done with it. */
    bool has_long_query;               /* Its parameters cannot be looked up. */
    size_t declared_bytes;
    size_t discarded_bytes;
    size_t answer_bytes; /* Of one that is not streamed. */
    struct charge body_charge;
    struct charge answer_charge;
    LIST_ENTRY(request) account_link;
    struct {
        bool running;
        bool last; /* It was cut short by request_shed. */
        int64_t since;
        size_t bytes;  /* Of the answer that it runs for, or 0 for the body. */
        size_t unsent; /* How many of them a stream has yet to send. */
        LIST_ENTRY(request) link;
    } clock;
    bool seated;  /* It counts in its account's `seated`. */
    bool dropped; /* The proxy has closed its connection. */
    bool suspended;
    bool client_gone;
    bool finished;
    bool streamed;
    bool unread; /* It was answered before its body had arrived. */
    request_step *handle;
    request_step *interrupt;
    bool patient;
    struct timer interruption;
    struct buf headers;
    unsigned status;
    struct MHD_Response *response;
    struct buf output; /* The answer, or a stream's unsent bytes from `output_sent` on. */
    size_t output_sent;
    request_step *drained;
    LIST_ENTRY(request) link;
    char target[];
};

/* NULL when absent. Valid until the request is finished or its stream begins. */
const char *request_header(const struct request *request, const char *name);
/* A number that stands for the client's address, and that a few other addresses share. */
uint8_t request_source(const struct request *request);
/* Adds each header that is among `names` to a list, both as in proxy/http/headers.h. */
void request_copy_headers(const struct request *request, const char *const *names, struct buf *out);
/* The same for each header that the function keeps. */
void request_filter_headers(const struct request *request,
                            bool (*keeps)(const char *name, const char *value, const void *context),
                            const void *context, struct buf *out);
const char *request_parameter(const struct request *request, const char *name);
/* A parameter that is a whole number, or `otherwise` when it is absent or there is a problem. */
int64_t request_count(const struct request *request, const char *name, int64_t otherwise,
                      struct problem *problem);
/* A parameter that is "true" or "false"; false when it is absent. */
bool request_flag(const struct request *request, const char *name, struct problem *problem);
/* Reports a query parameter that is not among `known`, a list that ends in NULL. */
bool request_knows_parameters(const struct request *request, const char *const *known,
                              struct problem *problem);

/* Reads the body, then calls `handle`. If the body never arrives or is past a limit, the request is
 * released without that call. One that has been read already is handled at once. */
void request_accept(struct request *request, request_step *handle);
/* Puts this in place of the compressed body, and empties it. The caller has found room for it. */
void request_take_inflated(struct request *request, struct buf *body);
/* Counts the request, its body and its answer on this account in place of any other. */
void request_charge(struct request *request, struct account *account);
/* For a request whose account has just been confined. A large unfinished body is dropped, and
 * refused if the client sends the rest. A large answer gets a last moment to be read. */
void request_shed(struct request *request);
/* While the owner waits on something slow: `interrupt` is called, from the loop, when the client
 * has left or the server is stopping. A patient wait gets some time to end by itself first. NULL
 * ends the wait. */
void request_wait(struct request *request, request_step *interrupt, bool patient);

void request_add_header(struct request *request, const char *name, const char *value);
void request_clear_headers(struct request *request);

/* Each of these finishes the request. `type` and `body` may be NULL; a body is taken and emptied.
 * An answer to HEAD with no body has the length that a Content-Length among its headers gives. */
void request_reply(struct request *request, unsigned status, const char *type, struct buf *body);
void request_fail(struct request *request, const struct problem *problem);
/* Sends all that was written to the file. The caller still closes it. */
void request_reply_file(struct request *request, const char *type, FILE *file);

/* Begins a streamed answer, which request_stream_end finishes. `drained` is called whenever all
 * that was written has been handed to the network. */
void request_stream(struct request *request, unsigned status, const char *type,
                    request_step *drained);
/* Text that has failed breaks the stream. */
void request_stream_write(struct request *request, const struct buf *text);
/* The same, but takes over the text, which need not be copied if there is no backlog. */
void request_stream_give(struct request *request, struct buf *text);
size_t request_stream_backlog(const struct request *request);
void request_stream_end(struct request *request);

#endif
