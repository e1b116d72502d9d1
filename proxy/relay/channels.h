/* Every way in which bytes can cross the proxy, and what Cordon does with each. */
#ifndef CORDON_PROXY_RELAY_CHANNELS_H
#define CORDON_PROXY_RELAY_CHANNELS_H

#include "proxy/http/headers.h"
#include "proxy/http/request.h"

/* What a caller's request goes to. Bits, so that a row can name several. */
enum peer_kind {
    PEER_INBOX = 1 << 0,
    PEER_HTTP_AGENT = 1 << 1,
    PEER_A2A_AGENT = 1 << 2,
    PEER_HTTP_TOOL = 1 << 3,
    PEER_MCP_TOOL = 1 << 4,
    PEER_HOP = 1 << 5,
};

enum channel {
    CHANNEL_CALLER_METHOD,
    CHANNEL_MCP_OTHER, /* What an MCP client sends that names no JSON-RPC method. */
    CHANNEL_CALLER_HEADER,
    CHANNEL_PEER_METHOD, /* Of a request inside a reply. */
    CHANNEL_PEER_NOTIFICATION,
    CHANNEL_PEER_HEADER,
    CHANNEL_PEER_STATUS,
    CHANNEL_EMPTY_REPLY, /* The status of a reply that has no body. */
    CHANNEL_STREAM_LINE,
};

enum treatment {
    REFUSED,     /* A request or a reply gets an error, and a header is left out. */
    ENTRY,       /* It gets an entry of its own. */
    WITH_ENTRY,  /* It passes only with its message, or as the result of a journaled call. */
    WELL_FORMED, /* The same, and only if its value fits proxy/http/grammar.h. */
    WITH_SPANS,  /* As WITH_ENTRY, but only while OpenTelemetry spans are sent. */
    LABEL,       /* The gates and the inspector read it, and it goes no further. */
    REBUILT,     /* It is left out, and Cordon writes its own. */
    /* The rest pass with no entry. docs/threat-model.md must list each. */
    RATIONED,            /* Small and rationed, and refused for an isolated agent. */
    RATIONED_OR_REBUILT, /* The same, but a large or isolated one goes in Cordon's words. */
    IF_GRANTED,          /* It arrives only if the agent would be allowed to answer. */
    UNRECORDED,
};

/* Headers go by their names in any case, statuses by their digits, and the rest by exact names. */
enum treatment channel_treatment(enum peer_kind peer, enum channel channel, const char *name);
/* Whether a header passes with its message or labels it. `further` is the upstream's passHeaders,
 * or NULL. */
bool channel_keeps_header(enum peer_kind peer, enum channel channel, const struct buf *further,
                          struct header_field field);
/* Adds each such header of the request to a list, as in proxy/http/headers.h. */
void channels_copy_headers(enum peer_kind peer, const struct buf *further,
                           const struct request *request, struct buf *out);
/* Whether a header of such a list goes on. A label does not, and nor does the repetition of a
 * header that has one value. */
bool channel_forwards_header(const struct buf *kept, struct header_field field);
/* Whether a reply's header says more than the form of its body and the state of its protocol. */
bool channel_header_informs(const char *name);

#endif
