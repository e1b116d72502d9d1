/* Answering a request: whole, from a file, or as a stream. */
#include "proxy/http/internal.h"

#include "proxy/base/text.h"
#include "proxy/http/cors.h"
#include "proxy/http/deadlines.h"
#include "proxy/http/disposal.h"
#include "proxy/http/headers.h"
#include "proxy/http/traffic.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    STREAM_BLOCK_BYTES = 4096
};

void request_add_header(struct request *request, const char *name, const char *value)
{
    headers_add(&request->headers, name, value);
}

void request_clear_headers(struct request *request)
{
    buf_clear(&request->headers);
}

/* With no response, for want of memory, the connection is closed instead. */
static void set_response(struct request *request, unsigned status, const char *type,
                         struct MHD_Response *response)
{
    struct buf *headers = &request->headers;

    if (type != NULL)
        request_add_header(request, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    request_add_header(request, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    cors_allow(request);
    if (response != NULL && headers->failed) {
        MHD_destroy_response(response);
        response = NULL;
    }
    for (struct header_field field = {0}; response != NULL && headers_next(headers, &field);)
        MHD_add_response_header(response, field.name, field.value);
    buf_free(headers);
    request->status = status;
    request->response = response;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the library gives the type. */
static ssize_t read_nothing(void *context, uint64_t position, char *out, size_t room)
{
    (void)context;
    (void)position;
    (void)out;
    (void)room;
    return MHD_CONTENT_READER_END_WITH_ERROR;
}

/* The library writes the length itself, and leaves it out only for an answer in the manner of
 * HTTP/1.0. */
static struct MHD_Response *respond_to_head(const struct request *request)
{
    const char *text = headers_find(&request->headers, MHD_HTTP_HEADER_CONTENT_LENGTH);
    int64_t length = 0;
    const bool known = text != NULL && text_to_count(text, &length);
    struct MHD_Response *response = MHD_create_response_from_callback(
        known ? (uint64_t)length : MHD_SIZE_UNKNOWN, 1, read_nothing, NULL, NULL);

    if (response != NULL && !known)
        MHD_set_response_options(response, MHD_RF_HTTP_1_0_COMPATIBLE_STRICT, MHD_RO_END);
    return response;
}

void request_reply(struct request *request, unsigned status, const char *type, struct buf *body)
{
    struct buf taken = body != NULL ? *body : (struct buf){0};
    struct MHD_Response *response = NULL;

    if (body != NULL)
        *body = (struct buf){0};
    if (!taken.failed && taken.len == 0 && request->connection != NULL &&
        strcmp(request->method, "HEAD") == 0)
        response = respond_to_head(request);
    else if (!taken.failed)
        response = MHD_create_response_from_buffer(taken.len, taken.data, MHD_RESPMEM_PERSISTENT);
    request->output = taken;
    request->answer_bytes = taken.len;
    buffered_hold(&request->answer_charge, request->account, taken.len);
    set_response(request, status, type, response);
    server_finish(request);
}

void request_fail(struct request *request, const struct problem *problem)
{
    struct buf body = {0};

    if (problem->kind == PROBLEM_UNAUTHENTICATED)
        request_add_header(request, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    request->logged.code = problem->code;
    problem_write(problem, &body);
    request_reply(request, problem_status(problem),
                  problem->kind != PROBLEM_HELD ? PROBLEM_MEDIA_TYPE : JSON_MEDIA_TYPE, &body);
}

void request_reply_file(struct request *request, const char *type, FILE *file)
{
    int fd = fcntl(fileno(file), F_DUPFD_CLOEXEC, 0);
    struct MHD_Response *response =
        fd >= 0 ? MHD_create_response_from_fd64((uint64_t)ftello(file), fd) : NULL;

    if (response == NULL && fd >= 0)
        close(fd);
    request->answer_bytes = (size_t)ftello(file);
    set_response(request, MHD_HTTP_OK, type, response);
    server_finish(request);
}

size_t request_stream_backlog(const struct request *request)
{
    return request->output.len - request->output_sent;
}

/* A stream's clock runs until the backlog that it was started for has been sent. */
static void time_backlog(struct request *request, size_t sent)
{
    if (request->clock.running && request->clock.unsent > sent) {
        request->clock.unsent -= sent;
        return;
    }
    if ((request->clock.unsent = request_stream_backlog(request)) > 0)
        deadline_start(request, request->clock.unsent);
    else
        deadline_stop(request);
}

static ssize_t read_stream(void *context, uint64_t position, char *out, size_t room)
{
    struct request *request = context;
    size_t len;

    (void)position;
    if (request_stream_backlog(request) == 0 && !request->finished)
        request->drained(request);
    if (request->output.failed)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    if ((len = request_stream_backlog(request)) == 0) {
        if (request->finished)
            return MHD_CONTENT_READER_END_OF_STREAM;
        server_suspend(request);
        return 0;
    }
    len = len < room ? len : room;
    memcpy(out, request->output.data + request->output_sent, len);
    request->output_sent += len;
    time_backlog(request, len);
    if (request_stream_backlog(request) == 0) {
        dispose_of(&request->output);
        request->output_sent = 0;
        buffered_release(&request->answer_charge);
    }
    return (ssize_t)len;
}

void request_stream(struct request *request, unsigned status, const char *type,
                    request_step *drained)
{
    request->drained = drained;
    traffic_stream(request);
    request_add_header(request, "X-Accel-Buffering", "no");
    set_response(request, status, type,
                 MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES,
                                                   read_stream, request, NULL));
    server_resume(request);
}

void request_stream_write(struct request *request, const struct buf *text)
{
    if (request->connection == NULL)
        return;
    if (request->output_sent > request_stream_backlog(request)) {
        buf_consume(&request->output, request->output_sent);
        request->output_sent = 0;
    }
    buf_add(&request->output, buf_text(text), text->len);
    request->output.failed |= text->failed;
    buffered_hold(&request->answer_charge, request->account, request->output.len);
    time_backlog(request, 0);
    server_resume(request);
}

void request_stream_give(struct request *request, struct buf *text)
{
    if (request->connection != NULL && request->output.len == 0 && !request->output.failed) {
        buf_free(&request->output);
        request->output = *text;
        *text = (struct buf){0};
    }
    request_stream_write(request, text);
    buf_free(text);
}

void request_stream_end(struct request *request)
{
    server_finish(request);
}
