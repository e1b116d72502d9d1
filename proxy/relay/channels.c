#include "proxy/relay/channels.h"

#include "proxy/base/input.h"
#include "proxy/base/text.h"
#include "proxy/http/grammar.h"
#include "proxy/telemetry/environment.h"

#include <strings.h>

enum {
    A2A = PEER_A2A_AGENT,
    MCP = PEER_MCP_TOOL,
    AGENTS = PEER_HTTP_AGENT | PEER_A2A_AGENT,
    TOOLS = PEER_HTTP_TOOL | PEER_MCP_TOOL,
    UPSTREAMS = AGENTS | TOOLS,
    LABELLED = PEER_INBOX | PEER_HOP | AGENTS | PEER_HTTP_TOOL,
};

#define LABELS WORDS("Cordon-Purpose", "Cordon-Role", "Cordon-Derived-From", "Cordon-Held")
#define A2A_HEADERS WORDS("A2A-Version", "A2A-Extensions", "X-A2A-Extensions")
#define CONDITIONS                                                                                 \
    WORDS("If-Match", "If-None-Match", "If-Modified-Since", "If-Unmodified-Since",                 \
          "Content-Range", "Idempotency-Key", "X-Request-Id", "anthropic-version")
#define OUTCOMES WORDS("Retry-After", "Allow", "X-Request-Id")
/* These describe a body, which an adapter may rewrite. The length counts only after a HEAD. */
#define MEASURES WORDS("ETag", "Last-Modified", "Accept-Ranges", "Content-Range", "Content-Length")

/* The first row that fits decides, and whatever has no row is refused. A plain HTTP request may
 * have any method that the router takes, and always gets an entry. A2A's operations go by their
 * names in 1.0. A caller's headers fare as its method does: they are rationed with it, too. An
 * upstream's passHeaders adds to the headers that pass with an entry, in both directions. */
static const struct {
    enum channel channel;
    unsigned peers;
    enum treatment treatment;
    const char *const *names;
} channels[] = {
    {CHANNEL_CALLER_HEADER, PEER_INBOX | UPSTREAMS, WITH_ENTRY, WORDS("Content-Type")},
    {CHANNEL_CALLER_HEADER, UPSTREAMS, WITH_ENTRY, WORDS("Accept", "traceparent", "tracestate")},
    {CHANNEL_CALLER_HEADER, PEER_INBOX, WITH_SPANS, WORDS("traceparent", "tracestate")},
    {CHANNEL_CALLER_HEADER, LABELLED, LABEL, LABELS},
    {CHANNEL_CALLER_HEADER, A2A, WITH_ENTRY, A2A_HEADERS},
    {CHANNEL_CALLER_HEADER, MCP, WITH_ENTRY,
     WORDS("Mcp-Session-Id", "MCP-Protocol-Version", "Last-Event-ID", "Mcp-Method", "Mcp-Name",
           "Mcp-Param-*")},
    {CHANNEL_CALLER_HEADER, AGENTS, WELL_FORMED, CONDITIONS},
    /* An adapter has to read a reply whole. */
    {CHANNEL_CALLER_HEADER, PEER_HTTP_AGENT, WELL_FORMED, WORDS("Range", "If-Range")},
    {CHANNEL_CALLER_HEADER, PEER_HTTP_TOOL, WITH_ENTRY, WORDS("Range", "If-Range")},
    {CHANNEL_CALLER_HEADER, TOOLS, WITH_ENTRY, CONDITIONS},
    {CHANNEL_CALLER_HEADER, TOOLS, WITH_ENTRY,
     WORDS("Accept-Language", "Cache-Control", "Content-Disposition", "Content-Language",
           "Last-Event-ID", "Prefer", "X-Correlation-Id", "anthropic-beta", "OpenAI-Beta",
           "Api-Version", "X-Api-Version", "X-GitHub-Api-Version", "Notion-Version",
           "Stripe-Version")},

    {CHANNEL_PEER_HEADER, UPSTREAMS, WITH_ENTRY, WORDS("Content-Type")},
    {CHANNEL_PEER_HEADER, AGENTS, LABEL, LABELS},
    {CHANNEL_PEER_HEADER, A2A, WITH_ENTRY, A2A_HEADERS},
    {CHANNEL_PEER_HEADER, MCP, WITH_ENTRY, WORDS("Mcp-Session-Id", "MCP-Protocol-Version")},
    {CHANNEL_PEER_HEADER, AGENTS, WELL_FORMED, OUTCOMES},
    {CHANNEL_PEER_HEADER, TOOLS, WITH_ENTRY, OUTCOMES},
    {CHANNEL_PEER_HEADER, PEER_HTTP_AGENT, WELL_FORMED, MEASURES},
    {CHANNEL_PEER_HEADER, PEER_HTTP_TOOL, WITH_ENTRY, MEASURES},
    {CHANNEL_PEER_HEADER, TOOLS, WITH_ENTRY,
     WORDS("WWW-Authenticate", "Location", "Content-Location", "Operation-Location", "Link",
           "Content-Disposition", "Content-Language", "Preference-Applied", "Deprecation", "Sunset",
           "Request-Id", "X-Correlation-Id", "X-Total-Count", "RateLimit*", "X-RateLimit-*",
           "anthropic-ratelimit-*", "Retry-After-Ms", "X-Should-Retry", "OpenAI-Poll-After-Ms")},

    /* A redirect would lead the caller around the proxy. A 304 to a condition is none. */
    {CHANNEL_PEER_STATUS, UPSTREAMS, WITH_ENTRY, WORDS("2*", "4*", "5*", "not modified")},
    {CHANNEL_EMPTY_REPLY, TOOLS, WITH_ENTRY, WORDS("status")},
    {CHANNEL_EMPTY_REPLY, AGENTS, UNRECORDED, WORDS("status")},
    {CHANNEL_EMPTY_REPLY, AGENTS, ENTRY, WORDS("headers")},

    /* The head of an agent's stream passes with its first event, or else is rebuilt. */
    {CHANNEL_STREAM_LINE, AGENTS, ENTRY, WORDS("event")},
    {CHANNEL_STREAM_LINE, TOOLS, WITH_ENTRY, WORDS("event")},
    {CHANNEL_STREAM_LINE, UPSTREAMS, REBUILT, WORDS("keep-alive")},

    {CHANNEL_CALLER_METHOD, A2A, ENTRY,
     WORDS("SendMessage", "SendStreamingMessage", "GetTask", "CancelTask", "SubscribeToTask",
           "GetAgentCard", "GetExtendedAgentCard")},
    {CHANNEL_CALLER_METHOD, A2A, REFUSED, WORDS("ListTasks", "*PushNotificationConfig*")},

    {CHANNEL_CALLER_METHOD, MCP, ENTRY,
     WORDS("tools/call", "resources/read", "resources/subscribe", "subscriptions/listen",
           "prompts/get", "completion/complete", "tasks/get", "tasks/result", "tasks/list",
           "tasks/cancel", "tasks/update", "notifications/progress", "notifications/tasks/status")},
    {CHANNEL_CALLER_METHOD, MCP, RATIONED_OR_REBUILT,
     WORDS("initialize", "notifications/initialized", "server/discover", "ping", "tools/list",
           "resources/list", "resources/templates/list", "prompts/list")},
    {CHANNEL_CALLER_METHOD, MCP, RATIONED,
     WORDS("logging/setLevel", "resources/unsubscribe", "notifications/cancelled",
           "notifications/roots/list_changed")},
    {CHANNEL_MCP_OTHER, MCP, ENTRY, WORDS("answer")},
    {CHANNEL_MCP_OTHER, MCP, RATIONED_OR_REBUILT, WORDS("DELETE")},
    {CHANNEL_MCP_OTHER, MCP, RATIONED, WORDS("GET", "empty answer")},

    {CHANNEL_PEER_METHOD, MCP, UNRECORDED, WORDS("ping", "roots/list")},
    {CHANNEL_PEER_METHOD, MCP, IF_GRANTED, WORDS("*")},
    {CHANNEL_PEER_NOTIFICATION, MCP, UNRECORDED, WORDS("notifications/*")},
    {CHANNEL_PEER_NOTIFICATION, MCP, IF_GRANTED, WORDS("*")},
};

static bool is_among(const char *const *patterns, const char *name)
{
    while (*patterns != NULL && !text_matches(*patterns, name))
        patterns++;
    return *patterns != NULL;
}

enum treatment channel_treatment(enum peer_kind peer, enum channel channel, const char *name)
{
    const bool header = channel == CHANNEL_CALLER_HEADER || channel == CHANNEL_PEER_HEADER;

    for (size_t i = 0; i < COUNT_OF(channels); i++) {
        if (channels[i].channel == channel && (channels[i].peers & peer) != 0 &&
            (header ? headers_listed : is_among)(channels[i].names, name))
            return channels[i].treatment;
    }
    return REFUSED;
}

bool channel_keeps_header(enum peer_kind peer, enum channel channel, const struct buf *further,
                          struct header_field field)
{
    const enum treatment treatment = channel_treatment(peer, channel, field.name);

    if (further != NULL && headers_find(further, field.name) != NULL)
        return true;
    if (treatment == WITH_SPANS)
        return otel_settings.on;
    return treatment == WELL_FORMED ? header_is_well_formed(field.name, field.value)
                                    : treatment != REFUSED;
}

struct destination {
    enum peer_kind peer;
    const struct buf *further;
};

static bool is_kept(const char *name, const char *value, const void *context)
{
    const struct destination *to = context;

    return channel_keeps_header(to->peer, CHANNEL_CALLER_HEADER, to->further,
                                (struct header_field){name, value});
}

void channels_copy_headers(enum peer_kind peer, const struct buf *further,
                           const struct request *request, struct buf *out)
{
    request_filter_headers(request, is_kept, &(struct destination){peer, further}, out);
}

bool channel_forwards_header(const struct buf *kept, struct header_field field)
{
    return strncasecmp(field.name, "Cordon-", 7) != 0 &&
           (headers_find(kept, field.name) == field.value ||
            headers_listed(WORDS("Link", "WWW-Authenticate", "Prefer", "anthropic-beta"),
                           field.name));
}

bool channel_header_informs(const char *name)
{
    return !headers_listed(
               WORDS("Content-Type", "Cordon-*", "Mcp-Session-Id", "MCP-Protocol-Version"), name) &&
           !headers_listed(A2A_HEADERS, name);
}
