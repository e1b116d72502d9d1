/* The handlers of the control routes. */
#ifndef CORDON_PROXY_API_HANDLERS_H
#define CORDON_PROXY_API_HANDLERS_H

#include "proxy/run/call.h"

call_step delete_run;

call_step create_run, list_runs, show_run, seal_run, list_entries, post_event, send_evidence,
    send_key, post_heartbeat, show_policy, put_policy, post_token, delete_token, post_snapshot_part;

call_step show_intent, put_intent, list_trust, show_trust, reset_trust, list_holds, show_hold,
    resolve_hold, list_trajectory, list_flight_records, list_swarms, list_violations;

call_step post_assurance, list_assurances, show_assurance, put_safeguard;

call_step put_agent_upstream, put_tool_upstream, roll_over, put_settings;

call_step show_content, erase_content, show_timeline_item;

call_step send_trace_back, list_exposures, show_scene;
call_step list_timeline, send_trace, show_preview;

call_step list_acts, show_conditions, renew_intent;

call_step send_console, send_console_file, show_token, show_health, show_readiness;

enum {
    ETAG_SIZE = 48
};

/* Changes with the graph, and only then. Returns `out`. */
char *graph_etag(const struct run *run, char out[ETAG_SIZE]);
/* Makes this the token of its holder, whose others are revoked after the grace. The caller wakes
 * the run's requests. */
void token_replace(struct run *run, const struct token *token, int64_t grace_seconds,
                   struct problem *problem);
/* Follows the journal from this seq on, as an event stream. */
void tail_start(struct call *call, int64_t from, bool bodies);

/* Answers with the entries from this seq on whose kept content has the text. */
void search_content(struct call *call, const char *text, int64_t from, int64_t limit);

#endif
