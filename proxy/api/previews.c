/* GET R/previews/{act} and GET R/conditions/{agent}: what a person reads before acting. */
#include "proxy/console/previews.h"

#include "journal/emit.h"
#include "proxy/api/handlers.h"
#include "proxy/api/holds.h"
#include "proxy/console/conditions.h"

static const char *need_parameter(struct call *call, const char *name)
{
    const char *value = request_parameter(call->request, name);

    if (value == NULL)
        problem_set(&call->problem, PROBLEM_INVALID_REQUEST, "this preview needs ?%s=", name);
    return value != NULL ? value : "";
}

/* Each of these finds what an act is about. False with a problem. */

static bool any_run(struct call *call, struct preview *preview)
{
    (void)call;
    (void)preview;
    return true;
}

static bool open_run(struct call *call, struct preview *preview)
{
    return run_is_open(preview->run, &call->problem);
}

static bool find_agent(struct call *call, struct preview *preview)
{
    const char *name = need_parameter(call, "agent");

    return (names_find(run_names(call->run), name, &preview->agent) ||
            PROBLEM(&call->problem, PROBLEM_AGENT_NOT_FOUND, "this run has no agent \"%.200s\"",
                    name)) &&
           open_run(call, preview);
}

static bool find_hold(struct call *call, struct preview *preview)
{
    preview->hold = find_pending_hold(call, need_parameter(call, "hold"), journal_clock_ms());
    return preview->hold != NULL;
}

static const struct {
    const char *name;
    bool (*find)(struct call *call, struct preview *preview);
    previewer *describe;
} acts[] = {
    {"isolate", find_agent, preview_isolation},    {"restore", find_agent, preview_restoration},
    {"readmit", find_agent, preview_readmission},  {"renew", find_agent, preview_renewal},
    {"reset", find_agent, preview_reset},          {"token", find_agent, preview_token},
    {"reconnect", open_run, preview_reconnection}, {"approve", find_hold, preview_approval},
    {"reject", find_hold, preview_rejection},      {"seal", any_run, preview_seal},
};

static const char *describe(struct call *call, struct preview *preview)
{
    for (size_t i = 0; i < COUNT_OF(acts); i++) {
        if (strcmp(acts[i].name, call->path.parameters[1]) == 0)
            return acts[i].find(call, preview) ? acts[i].describe(preview) : NULL;
    }
    problem_set(&call->problem, PROBLEM_NOT_FOUND,
                "there are previews of isolate, restore, readmit, renew, reset, token, reconnect, "
                "approve, reject and seal only");
    return NULL;
}

void show_preview(struct call *call)
{
    struct buf *out = &call->answer;
    struct preview preview = {.run = call->run, .problem = &call->problem, .lines = out};
    const char *next;
    char etag[ETAG_SIZE];

    emit_open(out, NULL, '{');
    emit_string(out, "runId", run_id(call->run));
    emit_open(out, "lines", '[');
    next = describe(call, &preview);
    emit_close(out, ']');
    emit_string(out, "next", next);
    if (preview.edges.count > 0)
        emit_edges(out, "edges", &preview.edges, run_names(call->run));
    emit_close(out, '}');
    out->failed |= preview.edges.failed;
    graph_free(&preview.edges);
    request_add_header(call->request, "ETag", graph_etag(call->run, etag));
    call_reply(call, 200);
}

void show_conditions(struct call *call)
{
    uint32_t agent;

    if (call_agent(call, 1, &agent)) {
        emit_open(&call->answer, NULL, '{');
        emit_string(&call->answer, "agent", run_agent_name(call->run, agent));
        conditions_emit(&call->answer, call->run, agent);
        emit_close(&call->answer, '}');
    }
    call_reply(call, 200);
}
