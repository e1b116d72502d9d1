#include "proxy/relay/rpc.h"

#include "journal/emit.h"
#include "proxy/base/input.h"

#include <stdio.h>
#include <string.h>

enum {
    MOST_ID_BYTES = 64 * 1024, /* A refusal repeats the id, on the loop. */
    GLIMPSE_BYTES = 256,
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

bool rpc_is_plain_id(struct span text)
{
    const bool quoted = text.len >= 2 && text.at[0] == '"' && text.at[text.len - 1] == '"';

    for (size_t i = quoted; i < text.len - quoted; i++) {
        const char byte = text.at[i];

        if (quoted ? byte < ' ' || byte > '~' || byte == '"' || byte == '\\'
                   : byte < '0' || byte > '9')
            return false;
    }
    return quoted || text.len == 1 || (text.len > 1 && text.at[0] != '0');
}

/* Reads `"id": VALUE` at the start of a stretch of text. */
static struct span id_at(const char *at, const char *end)
{
    struct span id;

    if (end - at < 5 || memcmp(at, "\"id\":", 5) != 0)
        return (struct span){0};
    id = (struct span){at + 5 + (at[5] == ' '), 0};
    while (id.at + id.len < end && id.at[id.len] != ',' && id.at[id.len] != '}')
        id.len++;
    return id.at + id.len < end && rpc_is_plain_id(id) ? id : (struct span){0};
}

struct span rpc_glimpse_id(const struct buf *message)
{
    const size_t len = message->len < GLIMPSE_BYTES ? message->len : GLIMPSE_BYTES;
    const char *text = buf_text(message), *end = text + message->len;
    struct span id;

    /* What comes before the first inner object or after the last belongs to the envelope. */
    for (size_t i = 1; i < len && text[i] != '{' && text[i] != '['; i++) {
        if ((id = id_at(text + i, text + len)).at != NULL)
            return id;
    }
    for (size_t i = 2; i <= len && *(end - i) != '}' && *(end - i) != ']'; i++) {
        if ((id = id_at(end - i, end)).at != NULL)
            return id;
    }
    return (struct span){0};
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

void rpc_emit_cordon(struct buf *out, const char *key)
{
    emit_open(out, key, '{');
    emit_string(out, "name", "cordon");
    emit_string(out, "version", CORDON_VERSION);
    emit_close(out, '}');
}
