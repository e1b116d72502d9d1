#include "proxy/api/routes.h"

#include "proxy/api/handlers.h"
#include "proxy/api/log_routes.h"
#include "proxy/api/metrics.h"
#include "proxy/relay/inbox/collect.h"
#include "proxy/relay/routes.h"

#include <string.h>
#include <strings.h>

#define R "/v1/runs/?"
#define RECEIPT_QUERY WORDS("entries", "subject", "fromSeq")

enum {
    ANYONE = 0,
    AGENT = ROLE_BIT(ROLE_AGENT),
    ADMIN = ROLE_BIT(ROLE_ADMIN),
    DEFENCE = ADMIN | ROLE_BIT(ROLE_DEFENCE),
    READERS = DEFENCE | ROLE_BIT(ROLE_AUDITOR),
};

static const struct route routes[] = {
    {NULL, R "/agents/?*", AGENT, send_message, NULL, ROUTE_RELAYED},
    {NULL, R "/tools/?*", AGENT, relay_tool_call, NULL, ROUTE_RELAYED},
    {"POST", R "/tool-calls", AGENT, ask_for_tool, NULL, ROUTE_GATED},
    {"POST", R "/tool-calls/?/result", AGENT, post_result, NULL, ROUTE_GATED},
    {"POST", R "/hops", AGENT, post_hop, NULL, ROUTE_GATED},
    {"POST", R "/retrievals", AGENT, ask_for_document, NULL, ROUTE_GATED},
    {"GET", R "/inbox", AGENT, collect_messages, WORDS("after", "limit", "wait"), ROUTE_HOT},
    {"POST", R "/events", DEFENCE | AGENT, post_event, WORDS("dryRun"), ROUTE_HOT},
    {"GET", R, READERS, show_run, NULL, ROUTE_HOT},
    {"GET", R "/entries", READERS, list_entries, WORDS("after", "limit", "bodies", "text"),
     ROUTE_HOT},
    {"GET", R "/entries/?/content", DEFENCE, show_content, WORDS("verbatim"), ROUTE_HOT},
    {"DELETE", R "/content", ADMIN, erase_content, NULL, ROUTE_OWNED},
    {"POST", R "/heartbeat", DEFENCE, post_heartbeat, NULL, ROUTE_HOT},
    {"GET", R "/policies/?", READERS, show_policy, NULL, ROUTE_HOT},
    {"PUT", R "/policies/?", DEFENCE, put_policy, NULL, ROUTE_HOT},
    {"POST", R "/tokens", DEFENCE, post_token, NULL, ROUTE_HOT},
    {"DELETE", R "/tokens/?", DEFENCE, delete_token, NULL, ROUTE_HOT},
    {"PUT", R "/upstreams/agents/?", ADMIN, put_agent_upstream, NULL, ROUTE_HOT},
    {"PUT", R "/upstreams/tools/?", ADMIN, put_tool_upstream, NULL, ROUTE_HOT},
    {"GET", R "/intents/?", READERS, show_intent, NULL, ROUTE_HOT},
    {"PUT", R "/intents/?", DEFENCE, put_intent, NULL, ROUTE_HOT},
    {"GET", R "/trust", READERS, list_trust, NULL, ROUTE_HOT},
    {"POST", R "/intents/?/renew", DEFENCE, renew_intent, NULL, ROUTE_HOT},
    {"GET", R "/trust/?", READERS, show_trust, NULL, ROUTE_HOT},
    {"POST", R "/trust/?/reset", DEFENCE, reset_trust, NULL, ROUTE_HOT},
    {"GET", R "/trajectories/?", READERS, list_trajectory, WORDS("after", "limit"), ROUTE_HOT},
    {"GET", R "/report.html", READERS, send_evidence, RECEIPT_QUERY, ROUTE_COLD},
    {"GET", R "/flight-recorder", READERS, list_flight_records, WORDS("after", "limit"), ROUTE_HOT},
    {"GET", R "/swarms", READERS, list_swarms, WORDS("after", "limit"), ROUTE_HOT},
    {"GET", R "/flow", READERS, list_violations, WORDS("after", "limit"), ROUTE_HOT},
    {"GET", R "/holds", DEFENCE, list_holds, NULL, ROUTE_HOT},
    {"GET", R "/holds/?", DEFENCE, show_hold, NULL, ROUTE_HOT},
    {"POST", R "/holds/?", DEFENCE, resolve_hold, NULL, ROUTE_HOT},
    {"GET", R "/previews/?", DEFENCE, show_preview, WORDS("agent", "hold"), ROUTE_HOT},
    {"GET", R "/conditions/?", READERS, show_conditions, NULL, ROUTE_HOT},
    {"GET", R "/acts", READERS, list_acts, WORDS("after", "before", "limit"), ROUTE_COLD},
    {"POST", R "/assurances", DEFENCE | AGENT, post_assurance, NULL, ROUTE_HOT},
    {"GET", R "/assurances", READERS | AGENT, list_assurances, NULL, ROUTE_HOT},
    {"GET", R "/assurances/?", READERS | AGENT, show_assurance, NULL, ROUTE_HOT},
    {"PUT", R "/assurances/?/safeguards/?", DEFENCE | AGENT, put_safeguard, NULL, ROUTE_HOT},
    {"POST", R "/rollover", ADMIN, roll_over, WORDS("dryRun"), ROUTE_HOT},
    {"PUT", R "/settings", ADMIN, put_settings, WORDS("dryRun"), ROUTE_HOT},
    {"POST", R "/seal", DEFENCE, seal_run, NULL, ROUTE_HOT},
    {"DELETE", R, ADMIN, delete_run, WORDS("dropAlerts"), ROUTE_OWNED},
    {"GET", R "/timeline", READERS, list_timeline,
     WORDS("after", "before", "limit", "kind", "agent", "search"), ROUTE_COLD},
    {"GET", R "/timeline/?", READERS, show_timeline_item, NULL, ROUTE_COLD},
    {"GET", R "/trace", READERS, send_trace, RECEIPT_QUERY, ROUTE_COLD},
    {"GET", R "/trace/back", READERS, send_trace_back, WORDS("entries", "subject"), ROUTE_COLD},
    {"GET", R "/exposures", READERS, list_exposures, WORDS("seq"), ROUTE_COLD},
    {"GET", R "/scene", READERS, show_scene, WORDS("entries"), ROUTE_HOT},
    {"GET", R "/record.json", READERS, send_evidence, WORDS("entries"), ROUTE_COLD},
    {"GET", R "/receipt.json", READERS, send_evidence, RECEIPT_QUERY, ROUTE_COLD},
    {"GET", R "/record.dsse.json", READERS, send_evidence, WORDS("entries"), ROUTE_COLD},
    {"GET", R "/receipt.dsse.json", READERS, send_evidence, RECEIPT_QUERY, ROUTE_COLD},
    {"GET", R "/manifest.dsse.json", READERS, send_evidence, WORDS("entries"), ROUTE_COLD},
    {"GET", R "/checkpoint.txt", READERS, send_evidence, WORDS("entries"), ROUTE_COLD},
    {"GET", R "/calls.jsonl", READERS, send_evidence, WORDS("entries"), ROUTE_OWNED},
    {"GET", R "/flight-recorder.jsonl", READERS, send_evidence, WORDS("entries"), ROUTE_COLD},
    {"GET", R "/trajectories.jsonl", READERS, send_evidence, WORDS("entries"), ROUTE_COLD},
    {"GET", R "/checkpoint.tlog-proof", READERS, send_run_proof, WORDS("entries"), ROUTE_COLD},
    {"GET", R "/checkpoint.tsr", READERS, send_timestamp, WORDS("entries"), ROUTE_COLD},
    {"GET", "/v1/log", READERS, show_log, NULL, ROUTE_GLOBAL},
    {"GET", "/v1/log.txt", READERS, send_whole_log, NULL, ROUTE_GLOBAL},
    {"GET", "/v1/log/checkpoint", READERS, send_log_checkpoint, NULL, ROUTE_GLOBAL},
    {"GET", "/v1/log/leaves", READERS, list_leaves, WORDS("after", "limit"), ROUTE_GLOBAL},
    {"GET", "/v1/log/runs", READERS, list_logged_runs, WORDS("after", "limit"), ROUTE_GLOBAL},
    {"GET", "/v1/log/proofs/inclusion", READERS, prove_inclusion, WORDS("index", "size"),
     ROUTE_GLOBAL},
    {"GET", "/v1/log/proofs/consistency", READERS, prove_consistency, WORDS("from", "to"),
     ROUTE_GLOBAL},
    {"POST", "/v1/runs", ADMIN, create_run, WORDS("dryRun"), ROUTE_GLOBAL},
    {"GET", "/v1/runs", ADMIN, list_runs, WORDS("after", "limit", "order", "only", "search"),
     ROUTE_GLOBAL},
    {"POST", "/v1/snapshots", ADMIN, post_snapshot_part, NULL, ROUTE_GLOBAL},
    {"GET", "/v1/key", ANYONE, send_key, NULL, ROUTE_GLOBAL},
    {"GET", "/v1/token", READERS | AGENT, show_token, NULL, ROUTE_GLOBAL},
    {"GET", "/", ANYONE, send_console, NULL, ROUTE_GLOBAL},
    {"GET", "/console/?", ANYONE, send_console_file, NULL, ROUTE_GLOBAL},
    {"GET", "/healthz", ANYONE, show_health, NULL, ROUTE_GLOBAL},
    {"HEAD", "/healthz", ANYONE, show_health, NULL, ROUTE_GLOBAL},
    {"GET", "/readyz", ANYONE, show_readiness, NULL, ROUTE_GLOBAL},
    {"HEAD", "/readyz", ANYONE, show_readiness, NULL, ROUTE_GLOBAL},
    {"GET", "/metrics", ADMIN, show_metrics, NULL, ROUTE_GLOBAL},
};

/* These would echo the proxy's credentials for an upstream, or open a tunnel to it. */
static bool is_relayable(const char *method)
{
    return strcasecmp(method, "TRACE") != 0 && strcasecmp(method, "TRACK") != 0 &&
           strcasecmp(method, "CONNECT") != 0;
}

const struct route *routes_find(struct call *call)
{
    struct request *request = call->request;
    char allowed[64] = "";

    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        size_t len = strlen(allowed);

        if (!path_matches(route->pattern, request->path, &call->path))
            continue;
        request->logged.route = route->pattern;
        if (route->method == NULL ? is_relayable(request->method)
                                  : strcmp(route->method, request->method) == 0)
            return route;
        snprintf(allowed + len, sizeof allowed - len, "%s%s", len > 0 ? ", " : "",
                 route->method != NULL ? route->method
                                       : "GET, HEAD, POST, PUT, PATCH, DELETE, OPTIONS");
    }
    if (allowed[0] == '\0') {
        problem_set(&call->problem, PROBLEM_NOT_FOUND, "there is no route %.200s", request->path);
    } else {
        request_add_header(request, "Allow", allowed);
        problem_set(&call->problem, PROBLEM_METHOD_NOT_ALLOWED, "this route takes %s", allowed);
    }
    return NULL;
}
