#include "proxy/bridge/message.h"

#include "journal/emit.h"
#include "proxy/base/input.h"

#include <stdio.h>

enum {
    MOST_DIGITS = 15
};

bool json_is(struct span value, const char *text)
{
    return value.at != NULL && value.len == strlen(text) && memcmp(value.at, text, value.len) == 0;
}

int64_t json_count(struct span value)
{
    int64_t count = 0;

    for (size_t i = 0; i < value.len; i++) {
        if (i == MOST_DIGITS || value.at[i] < '0' || value.at[i] > '9')
            return 0;
        count = 10 * count + (value.at[i] - '0');
    }
    return count;
}

struct span json_of(const struct buf *text)
{
    return (struct span){text->len > 0 ? text->data : NULL, text->len};
}

bool message_read(const struct buf *text, struct message *out, struct problem *problem)
{
    struct buf method = {0};

    out->whole = span_parse(text, problem);
    out->rpc = rpc_read(out->whole, problem);
    if (out->rpc.method.at != NULL)
        span_name(out->rpc.method, "method", &method, problem);
    snprintf(out->method, sizeof out->method, "%s", buf_text(&method));
    buf_free(&method);
    return problem->kind == PROBLEM_NONE;
}

bool message_is(const struct message *message, const char *method)
{
    return strcmp(message->method, method) == 0;
}

/* In vetted JSON a line can break only between values, where a space means the same. */
static void flatten(struct buf *out, size_t from)
{
    if (out->failed)
        return;
    for (char *at = out->data + from; (at = strpbrk(at, "\r\n")) != NULL;)
        *at = ' ';
}

void message_add(struct buf *out, const struct message *message, struct edit one, struct edit other)
{
    const bool swapped =
        one.part.at != NULL && other.part.at != NULL && other.part.at < one.part.at;
    const struct edit edits[] = {swapped ? other : one, swapped ? one : other};
    const char *at = message->whole.at;
    const size_t start = out->len;

    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        if (edits[i].part.at == NULL)
            continue;
        buf_add(out, at, (size_t)(edits[i].part.at - at));
        buf_add_text(out, edits[i].text);
        at = edits[i].part.at + edits[i].part.len;
    }
    buf_add(out, at, (size_t)(message->whole.at + message->whole.len - at));
    flatten(out, start);
}

void message_add_response(struct buf *out, struct span id, const char *key, struct span value)
{
    rpc_begin_response(out, id);
    emit_span(out, key, value);
    emit_close(out, '}');
    flatten(out, 0);
}

void message_add_own_answer(struct buf *out, const struct message *request)
{
    rpc_begin_response(out, request->rpc.id);
    buf_add_text(out,
                 message_is(request, "ping")
                     ? ",\"result\":{}}"
                     : ",\"error\":{\"code\":-32601,\"message\":\"the client cannot be asked\"}}");
}

void message_begin(struct buf *out, const char *id, const char *method)
{
    emit_open(out, NULL, '{');
    emit_string(out, "jsonrpc", "2.0");
    if (id != NULL)
        emit_raw(out, "id", id, strlen(id));
    emit_string(out, "method", method);
    emit_open(out, "params", '{');
}

void message_end(struct buf *out)
{
    buf_add_text(out, "}}");
    flatten(out, 0);
}

void message_emit_capabilities(struct buf *out, const char *key, struct span capabilities)
{
    emit_open(out, key, '{');
    for (struct member member = {0};
         span_is(capabilities, '{') && span_next(capabilities, &member);) {
        if (!span_key_resembles(member.key, "roots"))
            emit_member(out, &member);
    }
    emit_close(out, '}');
}

void message_emit_params(struct buf *out, struct span params)
{
    const struct span capabilities = span_member(params, "capabilities");

    for (struct member member = {0}; span_next(params, &member);) {
        if (member.value.at == capabilities.at)
            message_emit_capabilities(out, "capabilities", capabilities);
        else if (!span_key_resembles(member.key, "capabilities"))
            emit_member(out, &member);
    }
}

void message_emit_handshake(struct buf *out, const char *version, const char *capabilities)
{
    emit_string(out, "protocolVersion", version);
    emit_raw(out, "capabilities", capabilities, strlen(capabilities));
    rpc_emit_cordon(out, "clientInfo");
}

void message_emit_envelope(struct buf *out)
{
    emit_open(out, "_meta", '{');
    emit_string(out, MCP_META "protocolVersion", STATELESS_VERSION);
    emit_raw(out, MCP_META "clientCapabilities", "{}", 2);
    rpc_emit_cordon(out, MCP_META "clientInfo");
    emit_close(out, '}');
}
