/* What the files of the MCP adapter share about one request. */
#ifndef CORDON_PROXY_RELAY_MCP_STATE_H
#define CORDON_PROXY_RELAY_MCP_STATE_H

#include "proxy/http/headers.h"
#include "proxy/relay/adapter.h"
#include "proxy/relay/mcp/listing.h"

#include <string.h>

#define SESSION_HEADER "Mcp-Session-Id"
#define VERSION_HEADER "MCP-Protocol-Version"
#define LAST_EVENT_HEADER "Last-Event-ID"
#define FIRST_STATELESS_VERSION "2026-07-28"

struct mcp {
    struct span id;
    struct buf method;
    struct buf tool;
    struct buf rebuilt;               /* The body in Cordon's words, if it has been rebuilt. */
    struct buf id_suffix, resumed_id; /* These two belong to resumption.c. */
    bool resumes; /* It is a GET that goes on with the stream of the request with `id`. */
    bool calls_tool;
    bool was_parsed;
    bool understood; /* It is known what kind of answer the client waits for. */
    bool stateless;
    bool old_session;       /* Its tasks may have been made before Cordon gave tasks an owner. */
    bool isolated;          /* The agent was, when its request came. */
    bool attests_documents; /* The run journals each resource as a retrieval. */
    struct listing listing;
    /* The rest belongs to description.c. */
    struct buf traceparent, tracestate, id_text, prompt;
    char error_code[16];
    bool tool_failed;
};

static inline bool method_is(const struct mcp *mcp, const char *method)
{
    return strcmp(buf_text(&mcp->method), method) == 0;
}

/* A stateless server ignores the header, so that alone does not put a request in a session. */
static inline bool is_in_session(const struct relayed *relayed)
{
    const struct mcp *mcp = relayed->state;

    return headers_find(&relayed->headers, SESSION_HEADER) != NULL && !mcp->stateless &&
           !method_is(mcp, "subscriptions/listen");
}

#endif
