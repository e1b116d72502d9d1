/* The JSON-RPC envelope, which A2A and MCP share. */
#ifndef CORDON_PROXY_RELAY_RPC_H
#define CORDON_PROXY_RELAY_RPC_H

#include "proxy/base/span.h"

enum {
    /* Outside the range that JSON-RPC, A2A and MCP keep for themselves. Less the HTTP status. */
    RPC_OWN_CODES = -31000,
    RPC_METHOD_NOT_FOUND = -32601,
    RPC_INVALID_PARAMS = -32602,
};

struct rpc {
    struct span id;
    struct span method;
    struct span params;
    struct span result;
    struct span error;
};

/* A request, a notification or a response, but never a mixture. */
struct rpc rpc_read(struct span message, struct problem *problem);
/* The id of a message that has not been parsed, if it stands first or last, as SDKs write it. It is
 * good for wording a refusal, and for nothing else. */
struct span rpc_glimpse_id(const struct buf *message);
/* Whether the text is a number or a string that needs no escapes, and so can be written as an id.
 */
bool rpc_is_plain_id(struct span text);
/* Leaves the response open, for its "result" or "error". */
void rpc_begin_response(struct buf *out, struct span id);
/* The members "code" and "message". */
void rpc_emit_cause(struct buf *out, int code, const struct problem *problem);
void rpc_emit_error(struct buf *out, struct span id, int code, const struct problem *problem);
/* A member with the name and version by which Cordon introduces itself. */
void rpc_emit_cordon(struct buf *out, const char *key);

#endif
