/* GET R/scene */
#include "journal/emit.h"
#include "journal/milestone.h"
#include "proxy/api/handlers.h"
#include "proxy/api/long_job.h"
#include "proxy/run/milestones.h"
#include "proxy/run/pools.h"

#include <inttypes.h>

enum {
    QUICK_STRIDES = 2 /* The longest replay that the quick pool takes. */
};

struct viewing {
    struct call *call;
    struct job job;
    struct run_row row;
    int64_t entries;
    int64_t graph_seq; /* Of the last entry that changed the graph. */
    bool is_long;      /* The job is in the pool of exports, or has to go there. */
    bool lags;         /* The milestones are behind. */
};

static void emit_outcomes(struct buf *out, const struct outcomes *outcomes)
{
    emit_int(out, "passed", outcomes->passed);
    emit_int(out, "stopped", outcomes->stopped);
    if (outcomes->stopped > 0)
        emit_int(out, "lastStopped", outcomes->last_stopped);
}

static void emit_edge(struct buf *out, const struct scene_edge *edge, bool counted)
{
    const bool cut = edge->state == EDGE_CUT_BY_DECISION || edge->state == EDGE_CUT_BY_FALLBACK;

    emit_open(out, NULL, '{');
    emit_int(out, "from", edge->edge.from);
    emit_int(out, "to", edge->edge.to);
    emit_string(out, "state", cut ? "cut" : edge->state == EDGE_OPEN ? "open" : "absent");
    if (counted && cut) {
        emit_int(out, "cutAt", edge->cut_at);
        emit_string(out, "cutBy", edge->state == EDGE_CUT_BY_FALLBACK ? "fallback" : "decision");
    }
    if (counted)
        emit_outcomes(out, &edge->messages);
    emit_close(out, '}');
}

/* An agent that has made no such attempt gets no row. */
static void emit_use(struct buf *out, size_t agent, const char *kind, const char *tool,
                     const struct outcomes *outcomes)
{
    if (outcomes->passed + outcomes->stopped == 0)
        return;
    emit_open(out, NULL, '{');
    emit_int(out, "agent", (int64_t)agent);
    emit_string(out, "kind", kind);
    if (tool != NULL)
        emit_string(out, "tool", tool);
    emit_outcomes(out, outcomes);
    emit_close(out, '}');
}

static void emit_uses(struct buf *out, size_t index, const struct scene_agent *agent)
{
    for (size_t i = 0; i < agent->tool_count; i++)
        emit_use(out, index, "tool", agent->tools[i].name, &agent->tools[i].calls);
    emit_use(out, index, "retrievals", NULL, &agent->retrievals);
    emit_use(out, index, "other_tools", NULL, &agent->other_tools);
    emit_use(out, index, "other_edges", NULL, &agent->other_edges);
}

static void emit_scene(struct buf *out, const struct scene_reader *reader, int64_t entries,
                       bool counted)
{
    const struct scene *scene = &reader->scene;

    emit_open(out, NULL, '{');
    emit_int(out, "entries", entries);
    emit_bool(out, "counted", counted);
    emit_open(out, "agents", '[');
    for (size_t i = 0; i < scene->agent_count; i++)
        emit_string(out, NULL, reader->journal.header.agents.items[i]);
    emit_close(out, ']');
    emit_open(out, "edges", '[');
    for (size_t i = 0; i < scene_edge_count(scene); i++)
        emit_edge(out, scene_edge_at(scene, i), counted);
    emit_close(out, ']');
    emit_open(out, "uses", '[');
    for (size_t i = 0; counted && i < scene->agent_count; i++)
        emit_uses(out, i, &scene->agents[i]);
    emit_close(out, ']');
    emit_close(out, '}');
}

/* Passes over the entries before the one that set the graph, so that the counts mean nothing. */
static bool skip_to_graph(struct scene_reader *reader, struct store *store, int64_t graph_seq,
                          struct fault *fault)
{
    if (reader->scene.entries < graph_seq)
        reader->scene.entries = graph_seq;
    return scene_reader_advance(reader, store, graph_seq + 1, SIZE_MAX, fault);
}

/* With no milestone near, the present graph can still be given at once, but an earlier one cannot.
 */
static void read_scene(struct job *job, struct store *store)
{
    struct viewing *viewing = CONTAINER_OF(job, struct viewing, job);
    struct scene_reader reader = {0};

    if (scene_reader_open(&reader, store, &viewing->row, viewing->entries, &job->fault) &&
        scene_reader_advance(&reader, store, viewing->entries,
                             viewing->is_long ? SIZE_MAX : QUICK_STRIDES * reader.stride_bytes,
                             &job->fault)) {
        const bool counted = reader.scene.entries == viewing->entries;

        viewing->lags = reader.replayed_bytes > reader.stride_bytes;
        viewing->is_long = !counted && viewing->graph_seq >= viewing->entries;
        if (counted ||
            (!viewing->is_long && skip_to_graph(&reader, store, viewing->graph_seq, &job->fault)))
            emit_scene(&viewing->call->answer, &reader, viewing->entries, counted);
    }
    scene_reader_free(&reader);
}

static void finish(struct job *job)
{
    const struct viewing *viewing = CONTAINER_OF(job, struct viewing, job);
    struct call *call = viewing->call;

    if (viewing->lags)
        milestones_catch_up(call->run);
    if (job->fault.kind == FAULT_NONE && viewing->is_long)
        long_job_submit(call, job);
    else
        call_reply_read(call, &job->fault);
}

void show_scene(struct call *call)
{
    const struct run_row *row = &run_queue(call->run)->committed;
    const int64_t entries = request_count(call->request, "entries", row->entries, &call->problem);
    struct viewing *viewing;

    if (entries < 1 || entries > row->entries)
        problem_set(&call->problem, PROBLEM_BAD_RANGE, "entries must be from 1 to %" PRId64,
                    row->entries);
    if (call->problem.kind != PROBLEM_NONE) {
        call_fail(call);
    } else if ((viewing = call_keep(call, sizeof *viewing, NULL)) != NULL) {
        *viewing = (struct viewing){.call = call,
                                    .job = {.work = read_scene, .done = finish},
                                    .row = *row,
                                    .entries = entries,
                                    .graph_seq = walk_graph_seq(call->run->journal.walk)};
        pools_submit(POOL_QUICK, &viewing->job);
    }
}
