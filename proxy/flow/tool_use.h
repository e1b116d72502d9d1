/* A tool call, as its request and each of its results know it. */
#ifndef CORDON_PROXY_FLOW_TOOL_USE_H
#define CORDON_PROXY_FLOW_TOOL_USE_H

#include "proxy/base/span.h"

/* All zeros for an attempt that is neither. It borrows its texts from the agent's request. */
struct tool_use {
    enum {
        TOOL_NONE,
        TOOL_PLAIN, /* Relayed over plain HTTP. The body is the arguments, or the result. */
        TOOL_MCP,   /* Relayed over MCP. The body is a JSON-RPC message. */
        TOOL_ASKED, /* Run by the agent's harness, which asks first and may post the result. */
    } form;
    const char *name; /* As in the tool_call entry. */

    bool at_store;   /* The tool's server is a shared store, */
    uint32_t store;  /* which has this index among the agents. */
    bool only_reads; /* The server's actions map the call to READ. */
    /* It is no call, but lists or follows what the server holds. */
    bool shows_contents;

    /* These are of the call. */
    struct span arguments; /* Of an MCP call or an asked one. Absent if there are none. */
    struct span params;    /* All that an MCP message gives the server, the arguments among it. */

    /* These are of a result. */
    int64_t seq;   /* Of the tool_call entry, */
    int64_t run;   /* in the run with this key. */
    int64_t since; /* The last entry when it was asked for, or -1 if its store was emptied since. */
    bool has_bare_head; /* Its status and headers would say nothing without a body. */
    bool head_informs;  /* It has headers that are worth inspecting even without a body. */
    bool is_event;      /* The body is one event of a stream, or empty for the stream's head. */
    bool unsure;        /* It vouches for nothing: it is an error, or may not be this tool's own. */
};

#endif
