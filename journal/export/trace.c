#include "journal/export/trace.h"

#include "journal/emit.h"
#include "journal/export/links.h"
#include "journal/export/manifest.h"
#include "journal/replay.h"
#include "verifier/base/scan.h"
#include "verifier/rules/line_reach.h"

#include <string.h>

enum {
    PATH_MOST = 64 /* Whole paths along a chain would grow with the square of the agents. */
};

struct trace {
    struct store *store;
    struct line_reach line;
    struct buf *out;
};

static bool take_entry(void *line, const struct shaped_entry *shaped, struct fault *fault)
{
    return line_reach_feed(line, &shaped->entry) || FAULT_NO_MEMORY(fault);
}

static bool end_run(struct trace *trace, const struct run_row *row, int64_t entries,
                    struct fault *fault)
{
    struct scanner manifest = {0};
    struct buf text = {0};
    bool ok;

    emit_open(&text, NULL, '{');
    ok = manifest_emit_stores(trace->store, row->key, &text, fault) &&
         manifest_emit_unposted(trace->store, row->key, entries, &text, fault);
    emit_close(&text, '}');
    ok = ok && ((!text.failed &&
                 scan_document(&manifest, text.data, text.len,
                               (struct scan_options){.max_depth = SCAN_MAX_DEPTH}) &&
                 line_reach_end_run(&trace->line, manifest.nodes)) ||
                FAULT_NO_MEMORY(fault));
    scanner_free(&manifest);
    buf_free(&text);
    return ok;
}

/* A run that turns out to be damaged adds nothing to the trace. */
static bool follow_run(struct trace *trace, const struct run_row *row, int64_t entries,
                       struct fault *fault)
{
    struct journal journal = {0};
    const bool ok =
        replay_begin(&journal, trace->store, row, entries, fault) &&
        (line_reach_begin_run(&trace->line, &journal.header) || FAULT_NO_MEMORY(fault)) &&
        replay_entries(&journal, trace->store, entries, take_entry, &trace->line, fault) &&
        end_run(trace, row, entries, fault);

    journal_free(&journal);
    if (!ok)
        return false;
    emit_open(trace->out, NULL, '{');
    emit_string(trace->out, "runId", row->run_id);
    emit_int(trace->out, "entries", entries);
    emit_bool(trace->out, "sealed", row->sealed);
    emit_close(trace->out, '}');
    return true;
}

/* The next run is the successor, or going back, the predecessor. */
static bool read_link(const struct trace *trace, const struct run_row *row, struct run_row *link,
                      struct fault *fault)
{
    return trace->line.backward ? links_read_predecessor(trace->store, row->key, link, fault)
                                : links_read_successor(trace->store, row, link, fault);
}

static bool find_next(const struct trace *trace, const struct run_row *row,
                      const struct run_row *link, struct run_row *next, struct fault *fault)
{
    return trace->line.backward
               ? links_find_predecessor(trace->store, link, next, fault)
               : links_find_successor(trace->store, row, link->run_id, next, fault);
}

/* Moves `row` on to the next run and follows that, or else sets `why` it cannot. A run that is
 * deleted while it is read looks damaged, so it is looked for again. */
static bool follow_next(struct trace *trace, struct run_row *row, const struct run_row *link,
                        const char **why, struct fault *fault)
{
    struct fault cause = {0};
    struct run_row next;

    if (find_next(trace, row, link, &next, &cause) &&
        follow_run(trace, &next, next.entries, &cause)) {
        *row = next;
        return true;
    }
    if (cause.kind == FAULT_DAMAGED) {
        cause = (struct fault){0};
        if (find_next(trace, row, link, &next, &cause))
            cause.kind = FAULT_DAMAGED;
    }
    if (cause.kind != FAULT_DAMAGED && cause.kind != FAULT_NOT_FOUND)
        return FAULT(fault, cause.kind, "%s", cause.detail);
    *why = cause.kind == FAULT_DAMAGED ? "damaged" : "deleted";
    return true;
}

/* Writes "runs" and "unfollowed". */
static bool follow_line(struct trace *trace, const struct export_request *request, bool onward,
                        struct fault *fault)
{
    const char *why = onward || request->backward ? NULL : "not_asked";
    struct run_row row = *request->row, link;
    struct buf *out = trace->out;

    emit_open(out, "runs", '[');
    if (!follow_run(trace, &row, request->entries, fault))
        return false;
    for (;;) {
        if (!read_link(trace, &row, &link, fault))
            return false;
        if (link.run_id[0] == '\0' || why != NULL)
            break;
        if (!follow_next(trace, &row, &link, &why, fault))
            return false;
    }
    emit_close(out, ']');
    if (link.run_id[0] == '\0') {
        emit_string(out, "unfollowed", NULL);
        return true;
    }
    emit_open(out, "unfollowed", '{');
    emit_string(out, "runId", link.run_id);
    emit_string(out, "why", why);
    emit_close(out, '}');
    return true;
}

static void emit_reached(struct buf *out, const struct arrival *arrival)
{
    const struct arrival *path[PATH_MOST];
    const size_t count = arrival_path(arrival, path, PATH_MOST);

    emit_open(out, NULL, '{');
    emit_string(out, "agent", arrival->agent);
    emit_int(out, "hops", arrival->depth);
    emit_open(out, "path", '[');
    for (size_t i = 0; i < count; i++) {
        emit_open(out, NULL, '{');
        emit_string(out, "runId", path[i]->run_id);
        emit_int(out, "seq", path[i]->seq);
        emit_string(out, "sender", path[i]->from->agent);
        emit_string(out, "receiver", path[i]->agent);
        emit_close(out, '}');
    }
    emit_close(out, ']');
    emit_close(out, '}');
}

static void emit_blind_spots(struct buf *out, const char *key, const struct line_reach *line,
                             bool in_reach)
{
    struct blind_spot spot;

    emit_open(out, key, '[');
    for (size_t at = 0; blind_spot_next(&line->users, line_reach_reached(line), &at, &spot);) {
        if (spot.in_reach != in_reach)
            continue;
        emit_open(out, NULL, '{');
        emit_string(out, "server", spot.users->server);
        emit_open(out, "agents", '[');
        for (size_t i = 0; i < spot.count; i++)
            emit_string(out, NULL, spot.users[i].agent);
        emit_close(out, ']');
        if (spot.unposted)
            emit_bool(out, "unpostedResults", true);
        emit_close(out, '}');
    }
    emit_close(out, ']');
}

static void emit_forward(struct buf *out, const struct line_reach *line)
{
    emit_int(out, "fromSeq", line->from_seq);
    emit_int(out, "deliveries", line->deliveries);
    emit_int(out, "toolCalls", line->tool_calls);
    emit_open(out, "reached", '[');
    for (size_t i = 0; i < line->count; i++) {
        if (line->arrivals[i]->depth > 0)
            emit_reached(out, line->arrivals[i]);
    }
    emit_close(out, ']');
}

static void emit_backward(struct buf *out, const struct line_reach *line)
{
    emit_open(out, "reachedBy", '[');
    for (size_t i = 0; i < line->count; i++) {
        if (strcmp(line->arrivals[i]->agent, line->subject) == 0)
            continue;
        emit_open(out, NULL, '{');
        emit_string(out, "agent", line->arrivals[i]->agent);
        emit_string(out, "runId", line->arrivals[i]->run_id);
        emit_close(out, '}');
    }
    emit_close(out, ']');
}

bool trace_write(struct store *store, const struct export_request *request, bool onward,
                 struct buf *out, struct fault *fault)
{
    struct trace trace = {
        store,
        {.subject = request->subject, .from_seq = request->from_seq, .backward = request->backward},
        out};
    const struct line_reach *line = &trace.line;

    emit_open(out, NULL, '{');
    emit_string(out, "subject", request->subject);
    emit_int(out, "entries", request->entries);
    const bool ok = follow_line(&trace, request, onward, fault);

    if (ok) {
        (line->backward ? emit_backward : emit_forward)(out, line);
        emit_blind_spots(out, "blindSpots", line, true);
        emit_blind_spots(out, "otherBlindSpots", line, false);
        emit_close(out, '}');
    }
    line_reach_free(&trace.line);
    return ok;
}
