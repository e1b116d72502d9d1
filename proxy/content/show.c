#include "journal/emit.h"
#include "proxy/base/input.h"
#include "proxy/base/span.h"
#include "proxy/content/reading.h"
#include "proxy/http/events.h"
#include "verifier/base/utf8.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MOST_EVENT_BYTES = 64 * 1024 * 1024
};

struct showing {
    struct vault *vault;
    struct buf *out;
    struct buf bytes;
    struct buf events; /* A JSON list that is still open. */
    struct buf result; /* The message of an MCP stream that has the result. */
    bool is_verbatim;
    bool was_kept, is_there, is_cut;
    bool shown[PART_EVENT];
};

static bool is_text(const struct buf *bytes)
{
    size_t at = 0, len = 1;

    while (at < bytes->len && (len = utf8_char_len(bytes->data + at, bytes->len - at)) > 0)
        at += len;
    return len > 0;
}

/* As emit_body, under another name. */
static void emit_bytes(struct buf *out, const char *name, const struct buf *bytes)
{
    struct buf member = {0};

    emit_body(&member, bytes);
    out->failed |= member.failed;
    if (!member.failed) {
        const char *value = strchr(member.data, ':') + 1;
        char key[32];

        snprintf(key, sizeof key, "%s%s", name, is_text(bytes) ? "" : "Base64");
        emit_raw(out, key, value, member.len - (size_t)(value - member.data));
    }
    buf_free(&member);
}

/* The result of a JSON-RPC message, or all of one that has an error. Otherwise it is absent. */
static struct span result_of(const struct buf *message)
{
    const struct span whole = span_parse(message, &(struct problem){0});
    struct span members[2];

    span_pick(whole, WORDS("result", "error"), false, members, &(struct problem){0});
    return members[1].at != NULL ? whole : members[0];
}

static void emit_part(struct showing *showing, enum kept_part part, const struct buf *bytes,
                      struct span json)
{
    static const char *const names[] = {"body", "request", "arguments", "result"};

    if (json.at != NULL && !showing->is_verbatim)
        emit_span(showing->out, names[part], json);
    else
        emit_bytes(showing->out, names[part], bytes);
    showing->shown[part] = true;
}

static void add_event(struct showing *showing, const struct kept_piece *piece)
{
    struct buf data = {0};

    if (piece->is_mcp)
        event_data(&showing->bytes, &data);
    if (data.len > 0 && result_of(&data).at != NULL) {
        buf_clear(&showing->result);
        buf_add(&showing->result, data.data, data.len);
    } else if (!piece->is_mcp && showing->result.len < MOST_EVENT_BYTES) {
        buf_add(&showing->result, showing->bytes.data, showing->bytes.len);
    }
    showing->out->failed |= data.failed;
    buf_free(&data);
    if ((showing->is_cut |= showing->events.len >= MOST_EVENT_BYTES) || !piece->is_mcp)
        return;
    if (showing->events.len == 0)
        emit_open(&showing->events, NULL, '[');
    emit_open(&showing->events, NULL, '{');
    emit_body(&showing->events, &showing->bytes);
    emit_close(&showing->events, '}');
}

static bool add_piece(void *context, const struct kept_piece *piece, struct fault *fault)
{
    struct showing *showing = context;
    const struct buf *bytes = &showing->bytes;
    struct span json = {0};

    showing->was_kept |= piece->id > 0;
    if (!vault_read(showing->vault, piece, &showing->bytes, fault)) {
        showing->is_cut = true;
        return fault->kind == FAULT_NONE;
    }
    showing->is_there = true;
    if (piece->part == PART_ARGUMENTS)
        json = span_parse_any(bytes, &(struct problem){0});
    else if (piece->part == PART_RESULT && piece->is_mcp)
        json = result_of(bytes);
    if (piece->part >= PART_EVENT)
        add_event(showing, piece);
    else if (!kept_piece_is_absent(piece))
        emit_part(showing, (enum kept_part)piece->part, bytes, json);
    return true;
}

static void end_call(struct showing *showing)
{
    struct buf *out = showing->out;
    const bool is_mcp = showing->events.len > 0;

    if (showing->result.len > 0 && !showing->shown[PART_RESULT])
        emit_part(showing, PART_RESULT, &showing->result,
                  is_mcp ? result_of(&showing->result) : (struct span){0});
    if (!showing->shown[PART_ARGUMENTS])
        emit_string(out, "arguments", NULL);
    if (!showing->shown[PART_RESULT])
        emit_string(out, "result", NULL);
    if (is_mcp) {
        emit_close(&showing->events, ']');
        emit_raw(out, "events", showing->events.data, showing->events.len);
    }
    if (showing->is_cut || (!is_mcp && showing->result.len >= MOST_EVENT_BYTES))
        emit_bool(out, "incomplete", true);
    out->failed |= showing->events.failed || showing->result.failed;
}

void content_show(struct vault *vault, int64_t seq, bool is_verbatim, struct buf *out,
                  struct problem *problem, struct fault *fault)
{
    struct showing showing = {vault, .out = out, .is_verbatim = is_verbatim};

    emit_open(out, NULL, '{');
    if (kept_pieces_visit(vault->store, vault->run, seq, seq + 1, add_piece, &showing, fault)) {
        if (!showing.was_kept)
            problem_set(problem, PROBLEM_CONTENT_NOT_KEPT,
                        "entry %" PRId64 " has no kept content%s", seq,
                        vault->ledger.lifetime > 0 ? "" : ": the run has no \"keep\"");
        else if (!showing.is_there)
            problem_set(problem, PROBLEM_CONTENT_GONE,
                        "the content of entry %" PRId64 " has expired or was erased", seq);
        else if (!showing.shown[PART_BODY])
            end_call(&showing);
    }
    emit_close(out, '}');
    buf_free(&showing.bytes);
    buf_free(&showing.events);
    buf_free(&showing.result);
}
