#include "proxy/relay/stream.h"

#include "proxy/base/limits.h"
#include "proxy/http/events.h"

#include <stdlib.h>

enum {
    BACKLOG_BYTES = 64 * 1024,
    STEPS_AT_ONCE = 64,   /* Of reading, as through a flood of blank lines. */
    KEEP_ALIVE_MS = 4000, /* Some HTTP clients give up after five silent seconds by default. */
};

struct stream {
    struct reply *reply;
    enum {
        /* An agent chose the status or headers, so they wait to pass with the entry of the first
         * event. */
        STREAM_HEAD_HELD,
        STREAM_HEAD_JUDGED, /* A tool's head is an attempt of its own, which may open a session. */
        STREAM_OPEN,
    } phase;
    struct event_reader reader;
    size_t read; /* Of the fetch's body. */
    struct charge charge;
    bool has_sent_event;
    bool was_parsed; /* The event in hand has been, and may be once more. */
    bool advancing;  /* An attempt can be done at once, so this keeps its calls from nesting. */
    struct problem interruption; /* The client has left, or the proxy is stopping. */
    struct timer keep_alive;
    struct timer later; /* It reads on in a turn of the loop that has time for that. */
};

static struct request *request_of(const struct stream *stream)
{
    return stream->reply->attempt.call->request;
}

static void drained(struct request *request)
{
    stream_advance(reply_of(request)->stream);
}

static void interrupted(struct request *request)
{
    struct stream *stream = reply_of(request)->stream;

    stream->reply->caller_left = request->client_gone;
    problem_set(&stream->interruption, PROBLEM_SHUTTING_DOWN, "the proxy is stopping");
    stream_advance(stream);
}

/* With no attempt released for it, the head is Cordon's own and says nothing of the upstream's. */
static void send_head(struct stream *stream, bool released)
{
    if (stream->phase == STREAM_OPEN)
        return;
    stream->phase = STREAM_OPEN;
    if (released)
        reply_pass_headers(stream->reply);
    request_stream(request_of(stream), released ? stream->reply->relayed.status : 200,
                   EVENT_STREAM_MEDIA_TYPE, drained);
}

/* It keeps time by itself, because a rhythm that the upstream set would carry a message. */
static void keep_alive(struct timer *timer)
{
    struct stream *stream = CONTAINER_OF(timer, struct stream, keep_alive);
    char comment[] = ":\n\n";

    timer_start(timer, KEEP_ALIVE_MS);
    if (stream->phase == STREAM_HEAD_HELD)
        send_head(stream, false);
    if (stream->phase == STREAM_OPEN && request_stream_backlog(request_of(stream)) == 0)
        request_stream_write(request_of(stream),
                             &(struct buf){.data = comment, .len = sizeof comment - 1});
}

static void drop_event(struct stream *stream)
{
    buf_free(&stream->reader.event);
    stream->was_parsed = false;
    buffered_release(&stream->charge);
}

static void send_error(struct stream *stream, const struct problem *problem)
{
    struct wording wording = adapter_word(&stream->reply->relayed, STOP_STREAM, problem);
    struct buf event = {0};

    request_of(stream)->logged.code = problem->code;
    buf_add_text(&event, wording.is_response ? "event: message\n" : "event: error\n");
    event_add_data(&event, &wording.body);
    request_stream_write(request_of(stream), &event);
    buf_free(&event);
    buf_free(&wording.body);
}

static void end(struct stream *stream)
{
    struct reply *reply = stream->reply;
    struct request *request = request_of(stream);
    const bool stopped = reply->attempt.phase == PHASE_STOPPED;

    timer_stop(&stream->keep_alive);
    request_wait(request, NULL, false);
    attempt_end(&reply->attempt);
    if (stream->phase == STREAM_HEAD_JUDGED) {
        reply_refuse(reply, &reply->attempt, STOP_REPLY);
        return;
    }
    send_head(stream, false);
    fetch_end(&reply->fetch);
    if (stopped)
        send_error(stream, &reply->attempt.judgement.problem);
    request_stream_end(request);
}

static void attempt_done(struct attempt *attempt)
{
    struct stream *stream = CONTAINER_OF(attempt, struct reply, attempt)->stream;
    const bool is_event = stream->phase != STREAM_HEAD_JUDGED;

    if (attempt_passed(attempt)) {
        send_head(stream, true);
        timer_start(&stream->keep_alive, KEEP_ALIVE_MS);
        stream->has_sent_event = is_event;
        if (is_event)
            request_stream_give(request_of(stream), &stream->reader.event);
    }
    /* A refused event that no one asked for is skipped. Any other stop ends the stream. */
    if (attempt_passed(attempt) ||
        (attempt->proposal.unasked && attempt->judgement.kind == JUDGED_REFUSE)) {
        drop_event(stream);
        attempt_renew(attempt);
        attempt->proposal.continues = true;
    } else if (is_event && stream->reader.event.len == 0 &&
               attempt->judgement.problem.kind == PROBLEM_UPSTREAM_FAILED && stream->was_parsed) {
        /* The adapter has left the event out, so the next may still be the first. */
        drop_event(stream);
        attempt_renew(attempt);
    }
    stream_advance(stream);
}

static void parse_event(struct attempt *attempt, struct problem *problem)
{
    struct reply *reply = CONTAINER_OF(attempt, struct reply, attempt);
    struct buf *event = &reply->stream->reader.event;

    adapter_read_event(&reply->relayed, event, &attempt->proposal, problem);
    if (reply->relayed.id_suffix != NULL && !reply->stream->was_parsed && !event->failed)
        event_extend_id(event, reply->relayed.id_suffix);
    reply->stream->was_parsed = true;
    if (event->failed)
        problem_no_memory(problem);
}

/* Reads up to the end of an event, and starts its attempt. False when there is nothing to read. */
static bool read_on(struct stream *stream, struct problem *problem)
{
    struct fetch *fetch = &stream->reply->fetch;
    const struct buf *event = &stream->reader.event;
    enum event_step step;

    if (stream->read == fetch->body.len) {
        stream->read = 0;
        fetch_take(fetch);
        return fetch->body.len > 0;
    }
    step = events_read(&stream->reader, &fetch->body, &stream->read);
    if (event->len > limits.body_bytes)
        problem_set(problem, PROBLEM_REPLY_TOO_LARGE,
                    "an event is over the limit of %zu bytes (--max-body)", limits.body_bytes);
    else if (event->failed)
        problem_no_memory(problem);
    else if (!fetch_charge_event(fetch, &stream->charge, event->len, step != EVENT_INCOMPLETE,
                                 problem) ||
             step == EVENT_INCOMPLETE)
        return true;
    else if (channel_treatment(stream->reply->relayed.peer, CHANNEL_STREAM_LINE,
                               step == EVENT_COMPLETE ? "event" : "keep-alive") == REBUILT)
        drop_event(stream);
    else
        attempt_start(&stream->reply->attempt);
    return true;
}

/* A store's result is awaited through a cut. It is the first event, or over MCP any of them. */
static bool awaits_result(const struct stream *stream)
{
    const struct reply *reply = stream->reply;

    return reply->attempt.proposal.kind != ATTEMPT_REPLY && reply_is_awaited(reply) &&
           (!stream->has_sent_event || reply->relayed.peer == PEER_MCP_TOOL);
}

void stream_advance(struct stream *stream)
{
    struct attempt *attempt = &stream->reply->attempt;
    const struct fetch *fetch = &stream->reply->fetch;
    struct problem problem = stream->interruption;
    bool dry = false, finished = false;

    if (stream->advancing || attempt->phase == PHASE_ENDED)
        return;
    stream->advancing = true;
    for (unsigned steps = 1; attempt_is_waiting(attempt) && problem.kind == PROBLEM_NONE && !dry &&
                             request_stream_backlog(request_of(stream)) < BACKLOG_BYTES;
         steps++) {
        if (steps % STEPS_AT_ONCE == 0 && !loop_has_time()) {
            timer_start(&stream->later, 0);
            break;
        }
        dry = !read_on(stream, &problem);
    }
    if (attempt_is_waiting(attempt)) {
        if (dry && fetch->ended)
            problem = fetch->problem;
        if (problem.kind != PROBLEM_NONE)
            attempt_abandon(attempt, &problem);
        else if (!(finished = dry && fetch->ended) && !awaits_result(stream))
            attempt_review(attempt);
    }
    stream->advancing = false;
    if (finished || attempt->phase == PHASE_STOPPED)
        end(stream);
}

static void read_later(struct timer *timer)
{
    stream_advance(CONTAINER_OF(timer, struct stream, later));
}

void stream_start(struct reply *reply)
{
    struct attempt *attempt = &reply->attempt;
    struct problem problem = {0};
    struct stream *stream;

    if (!reply_read_head(reply, &problem) || (stream = calloc(1, sizeof *stream)) == NULL) {
        problem_no_memory(&problem);
        attempt_abandon(attempt, &problem);
        return;
    }
    reply->stream = stream;
    stream->reply = reply;
    stream->keep_alive.fire = keep_alive;
    stream->later.fire = read_later;
    timer_start(&stream->keep_alive, KEEP_ALIVE_MS);
    request_wait(attempt->call->request, interrupted, false);
    attempt->done = attempt_done;
    if (reply->relayed.adapter->read_reply != NULL)
        attempt->parse = parse_event;
    attempt->proposal.body = &stream->reader.event;
    attempt->proposal.use.is_event = true;
    if (attempt->proposal.kind != ATTEMPT_REPLY) {
        stream->phase = STREAM_HEAD_JUDGED;
        attempt_start(attempt);
        return;
    }
    if (reply->relayed.status == 200 && !reply_has_headers(reply))
        send_head(stream, false);
    stream_advance(stream);
}

void stream_free(struct stream *stream)
{
    if (stream != NULL) {
        timer_stop(&stream->keep_alive);
        timer_stop(&stream->later);
        drop_event(stream);
    }
    free(stream);
}
