/* The JSON-RPC messages that cross the bridge. They are edited as text, so all else stays exact. */
#ifndef CORDON_PROXY_BRIDGE_MESSAGE_H
#define CORDON_PROXY_BRIDGE_MESSAGE_H

#include "proxy/relay/rpc.h"

#define MCP_META "io.modelcontextprotocol/"
#define HANDSHAKE_VERSION "2025-11-25"
#define STATELESS_VERSION "2026-07-28"

/* It borrows the text that it was read from. */
struct message {
    struct span whole;
    struct rpc rpc;
    char method[64]; /* Empty in a response, and cut short if it is longer. */
};

/* Text to put in place of a part of a message. An absent part is left alone. */
struct edit {
    struct span part;
    const char *text;
};

MUST_USE bool message_read(const struct buf *text, struct message *out, struct problem *problem);
bool message_is(const struct message *message, const char *method);
/* Adds the message as one line, with up to two edits, which must not overlap. */
void message_add(struct buf *out, const struct message *message, struct edit one,
                 struct edit other);

/* Adds a response whose `key` is "result" or "error", as one line. */
void message_add_response(struct buf *out, struct span id, const char *key, struct span value);
/* Adds the bridge's own answer to a server's request: a ping succeeds, and any other fails. */
void message_add_own_answer(struct buf *out, const struct message *request);

/* Whether a value is written exactly so. */
bool json_is(struct span value, const char *text);
/* The value of a whole number above 0, and otherwise 0. */
int64_t json_count(struct span value);
struct span json_of(const struct buf *text);

/* Starts a request, or with NULL for the id a notification, and leaves its params open. The id is
 * JSON. */
void message_begin(struct buf *out, const char *id, const char *method);
/* Closes the params and the message. */
void message_end(struct buf *out);
/* A member that is a client's capabilities, less its roots. A server for files would take those in
 * place of the folders that the team file gives it, so an agent could choose any. */
void message_emit_capabilities(struct buf *out, const char *key, struct span capabilities);
/* The members of a client's params for `initialize`, with the same change. */
void message_emit_params(struct buf *out, struct span params);
/* The members of params with which Cordon itself opens a session, or makes a stateless request. */
void message_emit_handshake(struct buf *out, const char *version, const char *capabilities);
void message_emit_envelope(struct buf *out);

#endif
