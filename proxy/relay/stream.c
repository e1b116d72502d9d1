#include "proxy/relay/stream.h"

#include "proxy/base/limits.h"
#include "proxy/http/buffered.h"
#include "proxy/http/events.h"
#include "proxy/relay/follow.h"
#include "proxy/relay/reply.h"

#include <stdlib.h>

enum {
    BACKLOG_BYTES = 64 * 1024
};

struct stream {
    struct exchange *exchange;
    struct event_reader reader;
    size_t read; /* Of the fetch's body. */
    size_t buffered;
    bool charged; /* An event has passed, and counted as the message. */
    bool exhausted;
    bool judging;  /* The passage has the event. */
    bool unjudged; /* A rollover came between the event and its verdict. */
    bool advancing;
    bool ended;
    struct problem problem; /* Why it ends early. */
    struct waiter waiter;
};

static void send_error(struct waiter *waiter, bool committed)
{
    struct stream *stream = CONTAINER_OF(waiter, struct stream, waiter);
    struct request *request = stream->exchange->call->request;
    struct buf event = {0};
    struct wording wording;

    if (!committed) {
        stream->problem.kind = PROBLEM_NONE;
        (void)!run_is_open(stream->exchange->call->run, &stream->problem);
    }
    wording = reply_word(stream->exchange, STOP_STREAM, &stream->problem);
    buf_add_text(&event, wording.is_response ? "event: message\n" : "event: error\n");
    event_add_data(&event, &wording.body);
    request_stream_write(request, &event);
    buf_free(&event);
    buf_free(&wording.body);
    request_stream_end(request);
}

static void end(struct stream *stream)
{
    struct exchange *exchange = stream->exchange;

    stream->ended = true;
    request_wait(exchange->call->request, NULL, false);
    listener_remove(&exchange->watcher);
    fetch_end(&exchange->fetch);
    stream->waiter.done = send_error;
    if (stream->problem.kind != PROBLEM_NONE)
        queue_sync(run_queue(exchange->call->run), &stream->waiter);
    else
        request_stream_end(exchange->call->request);
}

static void drop_event(struct stream *stream)
{
    buf_free(&stream->reader.event);
    buffered_hold(&stream->buffered, 0);
}

static void send_event(struct stream *stream)
{
    request_stream_write(stream->exchange->call->request, &stream->reader.event);
    drop_event(stream);
}

static void event_judged(struct passage *passage)
{
    struct stream *stream = CONTAINER_OF(passage, struct exchange, passage)->stream;

    stream->judging = false;
    stream->unjudged = follow_is_due(stream->exchange);
    stream->charged |= !stream->unjudged;
    if (passage_passed(passage))
        send_event(stream);
    else if (!stream->unjudged)
        stream->problem = passage->verdict.problem;
    stream_advance(stream);
}

static void pass_event(struct stream *stream)
{
    struct exchange *exchange = stream->exchange;

    stream->judging = true;
    exchange->passage.attempt = reply_attempt(exchange, &stream->reader.event);
    exchange->passage.attempt.continues = stream->charged;
    exchange->passage.done = event_judged;
    passage_start(&exchange->passage);
}

static void judge_event(struct stream *stream)
{
    struct exchange *exchange = stream->exchange;
    struct buf *event = &stream->reader.event;
    struct buf data = {0}, replacement = {0};

    if (exchange->protocol->read_reply != NULL)
        event_data(event, &data);
    if (reply_read(exchange, &data, &replacement, &stream->problem) && replacement.len > 0)
        event_replace_data(event, &replacement);
    buf_free(&data);
    buf_free(&replacement);
    if (event->failed)
        problem_no_memory(&stream->problem);
    if (stream->problem.kind == PROBLEM_NONE) {
        pass_event(stream);
    } else if (exchange->standing && problem_cause(&stream->problem) == CAUSE_REFUSED) {
        stream->problem.kind = PROBLEM_NONE;
        exchange->passage.follows_entries = true; /* The next event waits for the refusal's. */
        drop_event(stream);
    }
}

/* False when there is nothing to read. */
static bool read_on(struct stream *stream)
{
    struct fetch *fetch = &stream->exchange->fetch;
    const struct buf *event = &stream->reader.event;
    enum event_step step;

    if (stream->unjudged) {
        pass_event(stream);
        return true;
    }
    if (stream->read == fetch->body.len) {
        stream->read = 0;
        fetch_take(fetch);
        return fetch->body.len > 0;
    }
    step = events_read(&stream->reader, &fetch->body, &stream->read);
    buffered_hold(&stream->buffered, event->len);
    if (event->len > limits.body_bytes)
        problem_set(&stream->problem, PROBLEM_REPLY_TOO_LARGE,
                    "an event is over the limit of %zu bytes (--max-body)", limits.body_bytes);
    else if (event->failed)
        problem_no_memory(&stream->problem);
    else if (step == EVENT_COMPLETE)
        judge_event(stream);
    else if (step == EVENT_BLANK && reply_is_welcome(stream->exchange, &(struct problem){0}))
        send_event(stream);
    else if (step == EVENT_BLANK)
        drop_event(stream);
    return true;
}

void stream_advance(struct stream *stream)
{
    struct exchange *exchange = stream->exchange;
    bool dry = false;

    if (stream->advancing || stream->ended ||
        (!stream->judging && stream->problem.kind == PROBLEM_NONE && !follow_run(exchange)))
        return;
    stream->advancing = true;
    while (!stream->judging && stream->problem.kind == PROBLEM_NONE && !dry &&
           request_stream_backlog(exchange->call->request) < BACKLOG_BYTES)
        dry = !read_on(stream);
    stream->advancing = false;
    if (stream->judging)
        return;
    if (dry && stream->exhausted)
        stream->problem = exchange->fetch.problem;
    if (stream->problem.kind != PROBLEM_NONE || (dry && stream->exhausted) ||
        !reply_is_welcome(exchange, &stream->problem))
        end(stream);
}

void stream_exhausted(struct stream *stream)
{
    stream->exhausted = true;
    stream_advance(stream);
}

static struct stream *stream_of(const struct request *request)
{
    return ((struct exchange *)((struct call *)request->owner)->state)->stream;
}

static void drained(struct request *request)
{
    stream_advance(stream_of(request));
}

static void interrupted(struct request *request)
{
    problem_set(&stream_of(request)->problem, PROBLEM_SHUTTING_DOWN, "the proxy is stopping");
    stream_advance(stream_of(request));
}

bool stream_start(struct exchange *exchange)
{
    struct request *request = exchange->call->request;

    if ((exchange->stream = calloc(1, sizeof *exchange->stream)) == NULL)
        return false;
    exchange->stream->exchange = exchange;
    reply_begin(exchange);
    if (reply_is_welcome(exchange, &(struct problem){0}))
        reply_pass_headers(exchange);
    request_stream(request, exchange->fetch.status, EVENT_STREAM_MEDIA_TYPE, drained);
    request_wait(request, interrupted, false);
    listener_add(run_watchers(exchange->call->run), &exchange->watcher);
    return true;
}

void stream_free(struct stream *stream)
{
    if (stream != NULL)
        drop_event(stream);
    free(stream);
}
