#include "proxy/relay/mcp/description.h"

#include "proxy/telemetry/environment.h"
#include "proxy/telemetry/w3c.h"

#include <stdio.h>

enum {
    MOST_ID_BYTES = 64,
    ESCAPED_BYTES = 6 * TRACESTATE_MAX, /* A longer string is too long, however it is spelled. */
};

static void note_text(struct span value, struct buf *out)
{
    buf_clear(out);
    if (value.len <= ESCAPED_BYTES)
        span_text(value, out);
}

void mcp_note_request(struct mcp *mcp, const struct rpc *rpc)
{
    struct span meta;

    if (!otel_settings.on)
        return;
    if (rpc->id.at != NULL && rpc->id.len <= MOST_ID_BYTES)
        span_leaf_text(rpc->id, &mcp->id_text);
    if (method_is(mcp, "prompts/get"))
        note_text(span_member(rpc->params, "name"), &mcp->prompt);
    meta = span_member(rpc->params, "_meta");
    note_text(span_member(meta, "traceparent"), &mcp->traceparent);
    note_text(span_member(meta, "tracestate"), &mcp->tracestate);
}

void mcp_note_reply(struct mcp *mcp, const struct rpc *rpc)
{
    struct span code;

    if (!otel_settings.on)
        return;
    code = span_member(rpc->error, "code");
    if (code.len > 0 && code.len < sizeof mcp->error_code &&
        strspn(code.at, "-0123456789") == code.len)
        snprintf(mcp->error_code, sizeof mcp->error_code, "%.*s", (int)code.len, code.at);
    mcp->tool_failed |= mcp->calls_tool && span_is(span_member(rpc->result, "isError"), 't');
}

void mcp_describe(const struct relayed *relayed, struct description *out)
{
    const struct mcp *mcp = relayed->state;

    out->method = mcp->method.len > 0 ? mcp->method.data : NULL;
    out->tool = mcp->calls_tool ? relayed->call_name : NULL;
    out->prompt = mcp->prompt.len > 0 ? mcp->prompt.data : NULL;
    out->version = headers_find(&relayed->headers, VERSION_HEADER);
    out->traceparent = mcp->traceparent.data;
    out->tracestate = mcp->tracestate.data;
    out->is_rpc_error = mcp->error_code[0] != '\0';
    if (out->is_rpc_error || mcp->tool_failed)
        out->error = out->is_rpc_error ? mcp->error_code : "tool_error";
    out->id = mcp->id_text.len > 0 ? mcp->id_text.data : NULL;
}
