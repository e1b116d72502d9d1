#include "proxy/relay/mcp/rebuild.h"

#include "journal/emit.h"
#include "proxy/http/headers.h"
#include "proxy/relay/rpc.h"

#include <inttypes.h>

#define META "io.modelcontextprotocol/"
#define LAST_SESSION_VERSION "2025-11-25"

/* The agent's version if it is a published one, and else the latest of its kind. */
static const char *known_version(const struct mcp *mcp, const char *asked)
{
    const char *const *known = WORDS("2024-11-05", "2025-03-26", "2025-06-18");
    int index = vocabulary_find(known, asked);

    if (index >= 0)
        return known[index];
    return mcp->stateless ? FIRST_STATELESS_VERSION : LAST_SESSION_VERSION;
}

/* The session outlasts the isolation, so the server has to learn what it may ask for later. */
static void emit_capabilities(struct buf *out, struct span capabilities, struct problem *problem)
{
    const char *const *names = WORDS("sampling", "elicitation", "roots");
    struct span found[3];

    span_pick(capabilities, names, false, found, problem);
    emit_open(out, "capabilities", '{');
    for (size_t i = 0; i < COUNT_OF(found); i++) {
        if (found[i].at != NULL)
            emit_raw(out, names[i], "{}", 2);
    }
    emit_close(out, '}');
}

static void write_body(struct mcp *mcp, struct span version, struct span capabilities,
                       struct problem *problem)
{
    static _Atomic uint64_t last_id;
    struct buf *out = &mcp->rebuilt;
    struct buf asked = {0};

    emit_open(out, NULL, '{');
    emit_string(out, "jsonrpc", "2.0");
    if (mcp->id.at != NULL)
        buf_printf(out, ",\"id\":\"cordon-%" PRIu64 "\"", ++last_id);
    emit_string(out, "method", buf_text(&mcp->method));
    emit_open(out, "params", '{');
    if (method_is(mcp, "initialize")) {
        span_text(version, &asked);
        emit_string(out, "protocolVersion", known_version(mcp, buf_text(&asked)));
        emit_capabilities(out, capabilities, problem);
        rpc_emit_cordon(out, "clientInfo");
    } else if (mcp->stateless) {
        emit_open(out, "_meta", '{');
        emit_string(out, META "protocolVersion", FIRST_STATELESS_VERSION);
        emit_raw(out, META "clientCapabilities", "{}", 2);
        rpc_emit_cordon(out, META "clientInfo");
        emit_close(out, '}');
    }
    buf_add_text(out, "}}");
    buf_free(&asked);
}

/* The session's id is the server's own text, and a gate checks that it gave it to this agent. */
static void write_headers(struct relayed *relayed)
{
    const char *session = headers_find(&relayed->headers, SESSION_HEADER);
    const char *version = headers_find(&relayed->headers, VERSION_HEADER);
    const struct mcp *mcp = relayed->state;
    struct buf own = {0};

    headers_add(&own, "Accept", JSON_MEDIA_TYPE ", " EVENT_STREAM_MEDIA_TYPE);
    if (session != NULL)
        headers_add(&own, SESSION_HEADER, session);
    if (version != NULL)
        headers_add(&own, VERSION_HEADER, known_version(mcp, version));
    if (mcp->stateless && mcp->method.len > 0)
        headers_add(&own, "Mcp-Method", mcp->method.data);
    buf_free(&relayed->headers);
    relayed->headers = own;
}

bool mcp_rebuild(struct relayed *relayed, struct span params, struct problem *problem)
{
    enum {
        CURSOR,
        VERSION,
        CAPABILITIES,
        COUNT
    };
    struct mcp *mcp = relayed->state;
    struct span found[COUNT];

    span_pick(params, WORDS("cursor", "protocolVersion", "capabilities"), false, found, problem);
    if (found[CURSOR].at != NULL)
        return false;
    if (mcp->method.len > 0)
        write_body(mcp, found[VERSION], found[CAPABILITIES], problem);
    relayed->body = &mcp->rebuilt;
    write_headers(relayed);
    if (mcp->rebuilt.failed || relayed->headers.failed)
        problem_no_memory(problem);
    return true;
}
