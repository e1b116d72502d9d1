/* PUT R/upstreams/{agents|tools}/{name}. A URL can hold a secret too, so none is ever shown. */
#include "proxy/run/upstreams.h"
#include "journal/emit.h"
#include "proxy/api/handlers.h"
#include "proxy/base/log.h"
#include "proxy/http/headers.h"
#include "proxy/run/config.h"

static void save(struct run *run, const char *name, const cJSON *settings)
{
    struct buf text = {0};

    emit_canonical(&text, NULL, settings);
    queue_put(&run->journal.queue, (struct fact_key){FACT_UPSTREAM, name, 0}, &text);
    run_note_begin(run, &text, "upstream");
    emit_string(&text, "upstream", name);
    run_note_end(run, &text);
    log_run(LOG_INFO, run_id(run), "changed the upstream %s", name);
}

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
    emit_close(out, '}');
}

static void replace(struct call *call, struct upstream *upstream, enum protocol_name other)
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
        upstream_free(upstream);
        *upstream = next;
        save(call->run, name, settings);
        emit_outline(&call->answer, name, upstream);
    } else {
        upstream_free(&next);
    }
    cJSON_Delete(settings);
}

void put_agent_upstream(struct call *call)
{
    uint32_t agent;

    if (call_agent(call, 1, &agent))
        replace(call, &call->run->agents[agent].upstream, PROTOCOL_A2A);
    call_reply(call, 200);
}

void put_tool_upstream(struct call *call)
{
    struct tool_server *tool = upstreams_tool(call->run, call->path.parameters[1], &call->problem);

    if (tool != NULL)
        replace(call, &tool->upstream, PROTOCOL_MCP);
    call_reply(call, 200);
}
