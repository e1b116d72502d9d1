#include "proxy/http/intake.h"

#include "proxy/base/limits.h"
#include "proxy/http/deadlines.h"
#include "proxy/http/disposal.h"
#include "proxy/http/framing.h"
#include "proxy/http/head_room.h"
#include "proxy/http/internal.h"
#include "proxy/http/traffic.h"

enum {
    /* A body up to this size is read past, so that a refusal does not cost the connection. */
    SKIPPABLE_BYTES = 64 * 1024,
    /* How much of a refused body of unknown length is read past before the connection is cut. */
    DISCARD_BYTES = 64 * 1024 * 1024,
};

static bool body_fits(size_t bytes, struct problem *problem)
{
    return bytes <= limits.body_bytes ||
           PROBLEM(problem, PROBLEM_BODY_TOO_LARGE,
                   "the body is over the limit of %zu bytes (--max-body)", limits.body_bytes);
}

/* A body of known length is charged and allocated whole, so it is never copied to grow. */
static bool make_room(struct request *request, size_t bytes, struct problem *problem)
{
    if (bytes <= request->body_charge.bytes)
        return true;
    if (bytes > SMALL_BYTES && request->body_charge.bytes <= SMALL_BYTES &&
        request->may_be_large != NULL && !request->may_be_large(request, problem))
        return false;
    if (!buffered_take_body(&request->body_charge, request->account, bytes, problem))
        return false;
    if (buf_reserve(&request->body, bytes - request->body.len))
        return true;
    problem_no_memory(problem);
    return false;
}

static void refuse_body(struct request *request, const struct problem *problem)
{
    dispose_of(&request->body);
    buffered_release(&request->body_charge);
    request_fail(request, problem);
}

void intake_shed(struct request *request)
{
    struct problem problem = {0};

    problem_set(&problem, PROBLEM_BUFFERS_FULL,
                "the body was dropped unfinished when its sender was isolated or revoked, and "
                "nothing was done");
    refuse_body(request, &problem);
}

static enum MHD_Result note_header(void *framing, enum MHD_ValueKind kind, const char *name,
                                   const char *value)
{
    (void)kind;
    framing_note(framing, name, value != NULL ? value : "");
    return MHD_YES;
}

/* Leaves `declared_bytes` at SIZE_MAX when the length is not known. */
static bool check_head(struct request *request, struct problem *problem)
{
    struct framing framing = {0};

    request->declared_bytes = SIZE_MAX;
    if (!head_room_measure(request, problem))
        return false;
    MHD_get_connection_values(request->connection, MHD_HEADER_KIND, note_header, &framing);
    if (framing.ambiguous)
        return PROBLEM(problem, PROBLEM_INVALID_REQUEST,
                       "send one Content-Length or \"Transfer-Encoding: chunked\", and not both, "
                       "with each header on one line and no space in its name");
    if (!framing.chunked)
        request->declared_bytes = (size_t)framing.length;
    return body_fits((size_t)framing.length, problem);
}

static enum MHD_Result send_response(struct request *request)
{
    request->phase = REQUEST_ANSWERED;
    if (request->response == NULL)
        return MHD_NO;
    if (!request->streamed)
        deadline_start(request, request->answer_bytes + 1);
    return MHD_queue_response(request->connection, request->status, request->response);
}

static enum MHD_Result after_admission(struct request *request)
{
    struct problem problem = {0};
    size_t declared = request->declared_bytes;

    if (!request->finished && request->handle == NULL) {
        server_suspend(request);
        return MHD_YES;
    }
    server_admitted(request);
    if (!request->finished && declared != SIZE_MAX && !make_room(request, declared, &problem))
        refuse_body(request, &problem);
    if (request->finished &&
        (declared > SKIPPABLE_BYTES || request_header(request, MHD_HTTP_HEADER_EXPECT) != NULL)) {
        request->unread = true;
        return send_response(request);
    }
    request->phase = REQUEST_READING;
    if (declared > 0)
        deadline_start(request, 0);
    return MHD_YES;
}

/* The library cannot answer in the middle of a body, so a refused one has to be read past. */
static enum MHD_Result take_body(struct request *request, const char *bytes, size_t len)
{
    struct problem problem = {0};

    if (request->finished) {
        request->discarded_bytes += len;
        return request->discarded_bytes <= DISCARD_BYTES ? MHD_YES : MHD_NO;
    }
    if (body_fits(request->body.len + len, &problem) &&
        make_room(request, request->body.len + len, &problem))
        buf_add(&request->body, bytes, len);
    else
        refuse_body(request, &problem);
    return MHD_YES;
}

static enum MHD_Result after_body(struct request *request)
{
    if (request->phase == REQUEST_READING) {
        request->phase = REQUEST_HANDLING;
        deadline_stop(request);
        if (!request->finished)
            request->handle(request);
    }
    if (request->status != 0)
        return send_response(request);
    server_suspend(request);
    return MHD_YES;
}

void intake_begin(struct request *request, const char *method, request_step *admit)
{
    struct problem problem = {0};

    request->phase = REQUEST_ADMITTING;
    request->method = method;
    traffic_begin(request);
    if (check_head(request, &problem))
        admit(request);
    else
        request_fail(request, &problem);
}

enum MHD_Result intake_continue(struct request *request, const char *upload, size_t *upload_len)
{
    size_t len = *upload_len;

    if (request->phase == REQUEST_ADMITTING)
        return after_admission(request);
    *upload_len = 0;
    if (request->phase == REQUEST_ANSWERED)
        return MHD_YES;
    return len > 0 ? take_body(request, upload, len) : after_body(request);
}
