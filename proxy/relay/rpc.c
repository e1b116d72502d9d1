#include "proxy/relay/rpc.h"

#include "journal/emit.h"
#include "proxy/base/input.h"

#include <stdio.h>
#include <string.h>

enum {
    MOST_ID_BYTES = 64 * 1024 /* A refusal repeats the id, on the loop. */
};

struct rpc rpc_read(struct span message, struct problem *problem)
{
    struct span found[6];
    struct rpc rpc;

    span_pick(message, WORDS("id", "method", "params", "result", "error", "jsonrpc"), false, found,
              problem);
    rpc = (struct rpc){found[0], found[1], found[2], found[3], found[4]};
    if (rpc.id.at != NULL && strchr("\"-0123456789", *rpc.id.at) == NULL)
        problem_set(problem, PROBLEM_INVALID_REQUEST, "\"id\" must be a string or a number");
    if (rpc.id.len > MOST_ID_BYTES)
        problem_set(problem, PROBLEM_INVALID_REQUEST, "\"id\" may have %d bytes", MOST_ID_BYTES);
    if (rpc.params.at != NULL && !span_is(rpc.params, '{'))
        problem_set(problem, PROBLEM_INVALID_REQUEST, "\"params\" must be an object");
    if ((rpc.method.at != NULL) + (rpc.result.at != NULL) + (rpc.error.at != NULL) != 1)
        problem_set(problem, PROBLEM_INVALID_REQUEST,
                    "a JSON-RPC message has exactly one of \"method\", \"result\" and \"error\"");
    return rpc;
}

void rpc_begin_response(struct buf *out, struct span id)
{
    emit_open(out, NULL, '{');
    emit_string(out, "jsonrpc", "2.0");
    emit_span(out, "id", id);
}

void rpc_emit_cause(struct buf *out, int code, const struct problem *problem)
{
    char message[sizeof problem->detail + 64];

    snprintf(message, sizeof message, "%s: %s", problem->code, problem->detail);
    emit_int(out, "code", code);
    emit_string(out, "message", message);
}

void rpc_emit_error(struct buf *out, struct span id, int code, const struct problem *problem)
{
    rpc_begin_response(out, id);
    emit_open(out, "error", '{');
    rpc_emit_cause(out, code, problem);
    emit_close(out, '}');
    emit_close(out, '}');
}
