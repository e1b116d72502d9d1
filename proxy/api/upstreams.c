/* PUT R/upstreams/{agents|tools}/{name}. A URL can hold a secret too, so none is ever shown. */
#include "proxy/run/upstreams.h"
#include "journal/emit.h"
#include "proxy/api/handlers.h"
#include "proxy/base/log.h"
#include "proxy/http/headers.h"
#include "proxy/run/members.h"

static void emit_outline(struct buf *out, const char *name, const struct upstream *upstream)
{
    emit_open(out, NULL, '{');
    emit_string(out, "upstream", name);
    emit_string(out, "protocol", protocol_names[upstream->protocol]);
    emit_int(out, "timeoutMs", upstream->timeout_ms);
    emit_open(out, "headerNames", '[');
    for (struct header_field field = {0}; headers_next(&upstream->headers, &field);)
        emit_string(out, NULL, field.name);
    emit_close(out, ']');
    if (upstream->oauth != NULL)
        emit_bool(out, "oauth", true);
    if (upstream->pass_headers.len > 0) {
        emit_open(out, "passHeaders", '[');
        for (struct header_field field = {0}; headers_next(&upstream->pass_headers, &field);)
            emit_string(out, NULL, field.name);
        emit_close(out, ']');
    }
    emit_close(out, '}');
}

static void replace(struct call *call, const struct upstream *upstream, enum protocol_name other)
{
    const struct input in = {&call->problem, PROBLEM_INVALID_REQUEST};
    const bool of_tool = other == PROTOCOL_MCP;
    const cJSON *changes =
        call_input(call, of_tool ? WORDS(UPSTREAM_MEMBERS) : WORDS(UPSTREAM_MEMBERS, "cardUrl"));
    cJSON *settings = upstream_settings(upstream, changes);
    char name[sizeof "agents/" + sizeof call->path.parameters[1]];
    struct upstream next;

    if (settings == NULL)
        problem_no_memory(in.problem);
    input_need(in, settings, "url");
    upstream_read(in, settings, other, &next);
    if (input_ok(in) && run_is_open(call->run, in.problem)) {
        snprintf(name, sizeof name, "%s/%s", of_tool ? "tools" : "agents",
                 call->path.parameters[1]);
        upstreams_replace(call->run, name, &next, settings);
        log_run(LOG_INFO, run_id(call->run), "changed the upstream %s", name);
        emit_outline(&call->answer, name, upstream);
    } else {
        upstream_free(&next);
    }
    cJSON_Delete(settings);
}

void put_agent_upstream(struct call *call)
{
    uint32_t agent;

    if (call_agent(call, 1, &agent) &&
        member_can_have(call->run, agent, "an upstream under R/upstreams/agents", &call->problem))
        replace(call, upstream_of_agent(call->run, agent), PROTOCOL_A2A);
    call_reply(call, 200);
}

void put_tool_upstream(struct call *call)
{
    struct tool_server *tool = upstreams_tool(call->run, call->path.parameters[1], &call->problem);

    if (tool != NULL)
        replace(call, &tool->upstream, PROTOCOL_MCP);
    call_reply(call, 200);
}
