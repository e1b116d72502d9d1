#include "proxy/relay/adapter.h"

#include "proxy/http/events.h"
#include "verifier/base/utf8.h"

#include <string.h>

static bool read_json(const struct relayed *relayed, const struct buf *json, struct proposal *out,
                      struct buf *replacement, struct problem *problem)
{
    struct problem flaw = {0};
    struct span value;

    if (relayed->adapter->read_reply == NULL || (json->len == 0 && !json->failed))
        return true;
    value = span_parse(json, &flaw);
    /* Servers word their errors as they like, and no client takes one for a result. */
    if (relayed->status >= 400 &&
        (flaw.kind == PROBLEM_INVALID_JSON || flaw.kind == PROBLEM_INVALID_REQUEST))
        return true;
    if (flaw.kind == PROBLEM_NONE)
        relayed->adapter->read_reply(relayed, value, out, replacement, &flaw);
    if (json->failed || replacement->failed || flaw.kind == PROBLEM_NO_MEMORY)
        problem_no_memory(problem);
    else if (flaw.kind != PROBLEM_NONE)
        problem_set(
            problem, PROBLEM_UPSTREAM_FAILED,
            "the upstream's reply is not one JSON object that can be read in one way only (%s)",
            flaw.code);
    return problem->kind == PROBLEM_NONE;
}

static bool is_dispensable(const struct relayed *relayed, const struct buf *json, bool is_event)
{
    return relayed->adapter->is_dispensable != NULL &&
           relayed->adapter->is_dispensable(relayed, json, is_event);
}

/* Forgets the flaw, and whatever the adapter had found before it. */
static void overlook(struct proposal *out, struct problem *problem)
{
    proposal_clear(out);
    problem->kind = PROBLEM_NONE;
}

bool adapter_read_reply(const struct relayed *relayed, struct buf *json, struct proposal *out,
                        struct buf *replacement, struct problem *problem)
{
    if (!read_json(relayed, json, out, replacement, problem) &&
        problem->kind == PROBLEM_UPSTREAM_FAILED && is_dispensable(relayed, json, false)) {
        overlook(out, problem);
        buf_clear(json);
        buf_clear(replacement);
    }
    return problem->kind == PROBLEM_NONE;
}

/* Whether it starts as a message or a batch does, unlike "still here" or "[DONE]". */
static bool looks_like_a_message(const struct buf *data)
{
    const char *at = buf_text(data) + utf8_mark_len(data->data, data->len);

    return at[strspn(at, "[ \t\n")] == '{';
}

void adapter_read_event(const struct relayed *relayed, struct buf *event, struct proposal *out,
                        struct problem *problem)
{
    struct buf data = {0}, replacement = {0};

    event_data(event, &data);
    if (read_json(relayed, &data, out, &replacement, problem)) {
        if (replacement.len > 0)
            event_replace_data(event, &replacement);
    } else if (problem->kind == PROBLEM_UPSTREAM_FAILED) {
        if (relayed->adapter->raises_errors && event_has_type(event, "error")) {
            overlook(out, problem);
        } else if (!event_has_type(event, "message") || !looks_like_a_message(&data) ||
                   is_dispensable(relayed, &data, true)) {
            event_keep_position(event);
            if (event->len > 0 || event->failed)
                overlook(out, problem);
        }
    }
    buf_free(&data);
    buf_free(&replacement);
}

struct wording adapter_word(const struct relayed *relayed, enum stop stop,
                            const struct problem *problem)
{
    struct wording wording = {.status = stop == STOP_REPLY ? 202 : 0};

    if (relayed->adapter->word != NULL)
        relayed->adapter->word(relayed, stop, problem, &wording);
    if (stop == STOP_STREAM && wording.body.len == 0)
        problem_write(problem, &wording.body);
    return wording;
}
