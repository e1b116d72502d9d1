/* A worker inflates in steps. Between two steps the loop doubles the room for the result and
 * charges it to the agent, so a small body cannot take memory that its sender would have been
 * refused. */
#include "proxy/api/inflation.h"

#include "proxy/base/limits.h"
#include "proxy/http/disposal.h"
#include "proxy/http/headers.h"
#include "proxy/run/pools.h"
#include "proxy/run/usage.h"

#include <stdlib.h>
#include <zlib.h>

enum {
    STEP_INPUT_BYTES = 256 * 1024, /* Input can take long to read and still give no output. */
    GZIP_OR_ZLIB = MAX_WBITS + 32,
};

struct inflation {
    struct call *call;
    request_step *done;
    struct job job;
    z_stream stream;
    int result;  /* Of the last step. */
    size_t read; /* Of the request's body. */
    struct buf body;
    struct charge charge; /* For the room that the body has. */
};

bool inflation_is_needed(const struct request *request)
{
    const char *coding;

    return request->body.len > 0 && !request->inflated &&
           (coding = request_header(request, "Content-Encoding")) != NULL &&
           !headers_listed(WORDS("", "identity"), coding);
}

/* It writes up to one byte more than its room, to show that the room is too small. */
static void take_step(struct job *job, struct store *store)
{
    struct inflation *inflation = CONTAINER_OF(job, struct inflation, job);
    const struct buf *packed = &inflation->call->request->body;
    const size_t left = packed->len - inflation->read;
    const size_t room = inflation->charge.bytes + 1 - inflation->body.len;
    z_stream *stream = &inflation->stream;
    struct buf *body = &inflation->body;

    (void)store;
    if (!buf_reserve(body, room)) {
        inflation->result = Z_MEM_ERROR;
        return;
    }
    stream->next_in = (Bytef *)packed->data + inflation->read;
    stream->avail_in = (uInt)(left < STEP_INPUT_BYTES ? left : STEP_INPUT_BYTES);
    stream->next_out = (Bytef *)body->data + body->len;
    stream->avail_out = (uInt)room;
    do { /* One gzip file may follow another. */
        if (inflation->result == Z_STREAM_END)
            inflateReset(stream);
        inflation->result = inflate(stream, Z_NO_FLUSH);
    } while (inflation->result == Z_STREAM_END && stream->avail_in > 0 && stream->avail_out > 0);
    inflation->read = (size_t)((char *)stream->next_in - packed->data);
    body->len += room - stream->avail_out;
    body->data[body->len] = '\0';
}

/* A body that was inflated in vain makes no entry, so it counts as a denied attempt. */
static bool is_rationed(const struct inflation *inflation)
{
    return inflation->charge.bytes >= SMALL_BYTES && !run_row(inflation->call->run)->sealed;
}

static bool make_room(struct inflation *inflation)
{
    struct call *call = inflation->call;
    struct account *account = call->request->account;
    const size_t had = inflation->charge.bytes, wanted = had > 0 ? 2 * had : SMALL_BYTES / 4;

    if (had == limits.body_bytes)
        return PROBLEM(&call->problem, PROBLEM_BODY_TOO_LARGE,
                       "once inflated, the body is over the limit of %zu bytes (--max-body)", had);
    if (is_rationed(inflation) &&
        !usage_has_ration(call->run, call->token->agent, RATION_DENIED, 1, &call->problem)) {
        usage_count_throttled(call->run, call->token->agent);
        return false;
    }
    /* An agent's only request may pass its share by the compressed bytes, which are soon freed. */
    return (account->open == 1 ? buffered_take : buffered_take_body)(
        &inflation->charge, account, wanted < limits.body_bytes ? wanted : limits.body_bytes,
        &call->problem);
}

static void end(struct inflation *inflation)
{
    struct call *call = inflation->call;
    request_step *done = inflation->done;
    const enum problem_kind kind = call->problem.kind;

    if (kind == PROBLEM_NONE)
        request_take_inflated(call->request, &inflation->body);
    else if (kind != PROBLEM_THROTTLED && is_rationed(inflation))
        usage_take_ration(call->run, call->token->agent, RATION_DENIED, 1);
    inflateEnd(&inflation->stream);
    dispose_of(&inflation->body);
    buffered_release(&inflation->charge);
    free(inflation);
    if (kind == PROBLEM_NONE)
        done(call->request);
    else
        call_fail(call);
}

static void advance(struct job *job)
{
    struct inflation *inflation = CONTAINER_OF(job, struct inflation, job);
    struct call *call = inflation->call;
    const int result = inflation->result;
    const bool whole = result == Z_STREAM_END && inflation->read == call->request->body.len;
    const bool full = inflation->charge.bytes == 0 || inflation->body.len > inflation->charge.bytes;

    if (result == Z_MEM_ERROR)
        problem_no_memory(&call->problem);
    else if (result != Z_OK && result != Z_STREAM_END)
        problem_set(&call->problem, PROBLEM_INVALID_REQUEST,
                    "the body is cut short, or is not compressed as its Content-Encoding says");
    if (call->problem.kind != PROBLEM_NONE || (full && !make_room(inflation)) || whole) {
        end(inflation);
        return;
    }
    inflation->job = (struct job){.work = take_step, .done = advance};
    pools_submit(POOL_BODIES, &inflation->job);
}

void inflation_start(struct call *call, request_step *done)
{
    struct inflation *inflation = NULL;

    if (!headers_listed(WORDS("gzip", "x-gzip", "deflate"),
                        request_header(call->request, "Content-Encoding"))) {
        request_add_header(call->request, "Accept-Encoding", "gzip, deflate");
        problem_set(&call->problem, PROBLEM_UNSUPPORTED_ENCODING,
                    "send the body uncompressed, or with the Content-Encoding gzip or deflate");
    } else if ((inflation = calloc(1, sizeof *inflation)) == NULL) {
        problem_no_memory(&call->problem);
    }
    if (inflation == NULL) {
        call_fail(call);
        return;
    }
    inflation->call = call;
    inflation->done = done;
    inflation->result = inflateInit2(&inflation->stream, GZIP_OR_ZLIB);
    advance(&inflation->job);
}
