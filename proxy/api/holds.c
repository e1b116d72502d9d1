/* R/holds */
#include "proxy/api/holds.h"

#include "journal/emit.h"
#include "proxy/api/handlers.h"
#include "proxy/base/text.h"
#include "proxy/console/lines.h"
#include "proxy/defence/violators.h"
#include "proxy/intent/effects.h"
#include "proxy/run/acts.h"
#include "proxy/run/assurances.h"
#include "proxy/run/intents.h"

#include <inttypes.h>

void list_holds(struct call *call)
{
    struct intents *intents = intents_of(call->run);
    bool open = run_is_open(call->run, &(struct problem){0});
    const int64_t now = journal_clock_ms();
    const struct hold *hold;

    if (open)
        holds_sweep(intents, NO_AGENT_INDEX, now);
    emit_open(&call->answer, NULL, '{');
    emit_open(&call->answer, "holds", '[');
    TAILQ_FOREACH (hold, &intents->holds, link) {
        if (!open || hold_status(intents, hold, now) != HOLD_PENDING)
            continue;
        emit_open(&call->answer, NULL, '{');
        hold_emit_members(&call->answer, intents, hold);
        hold_emit_brief(&call->answer, intents, hold);
        emit_close(&call->answer, '}');
    }
    emit_close(&call->answer, ']');
    emit_close(&call->answer, '}');
    call_reply(call, 200);
}

struct hold *find_pending_hold(struct call *call, const char *id, int64_t now)
{
    struct intents *intents = intents_of(call->run);
    struct hold *hold = NULL;
    int64_t number;

    if (call->problem.kind != PROBLEM_NONE || !run_is_open(call->run, &call->problem))
        return NULL;
    holds_sweep(intents, NO_AGENT_INDEX, now);
    if (!text_to_count(id, &number) || (hold = holds_get(intents, number)) == NULL)
        problem_set(&call->problem, PROBLEM_HOLD_NOT_FOUND, "this run has no open hold \"%s\"", id);
    else if (hold_status(intents, hold, now) != HOLD_PENDING)
        problem_set(&call->problem, PROBLEM_HOLD_RESOLVED,
                    "this hold has been resolved, or has lapsed");
    return call->problem.kind == PROBLEM_NONE ? hold : NULL;
}

void show_hold(struct call *call)
{
    const struct hold *hold = find_pending_hold(call, call->path.parameters[1], journal_clock_ms());
    struct buf *out = &call->answer;

    if (hold != NULL) {
        emit_open(out, NULL, '{');
        hold_emit_members(out, intents_of(call->run), hold);
        hold_emit_brief(out, intents_of(call->run), hold);
        emit_open(out, "lines", '[');
        lines_describe_hold(out, intents_of(call->run), hold);
        emit_close(out, ']');
        emit_close(out, '}');
    }
    call_reply(call, 200);
}

/* As the journal would hold it, or NULL if it is not given. */
static const char *read_free_text(struct input in, const cJSON *body, const char *name,
                                  char out[ENTRY_TEXT_MAX + 1])
{
    const char *text = input_string(in, input_get(body, name), NULL);

    return text != NULL ? text_for_journal(text, out) : NULL;
}

static void record_answer(struct call *call, const cJSON *body, const struct hold *hold,
                          bool approved)
{
    struct act act = act_of_call(call, body, approved ? "approve" : "reject");
    struct buf title = {0};

    act.agent = run_agent_name(call->run, hold->agent);
    hold_write_title(&title, intents_of(call->run), hold);
    acts_record(call->run, act, "%s hold %" PRId64 ": %s.", approved ? "Approved" : "Rejected",
                hold->id, buf_text(&title));
    if (title.failed)
        queue_break(run_queue(call->run));
    buf_free(&title);
}

void resolve_hold(struct call *call)
{
    const struct input in = {&call->problem, PROBLEM_INVALID_REQUEST};
    const cJSON *body = call_input(call, WORDS("approve", "authority", "reason"));
    const bool approved = input_bool(in, input_need(in, body, "approve"), false);
    char authority[ENTRY_TEXT_MAX + 1], reason[ENTRY_TEXT_MAX + 1];
    const struct hold_answerer by = {
        act_write_authority(in, call->run, call->token, body, authority),
        read_free_text(in, body, "reason", reason)};
    const int64_t now = journal_clock_ms();
    struct hold *hold = find_pending_hold(call, call->path.parameters[1], now);

    if (hold != NULL) {
        record_answer(call, body, hold, approved);
        hold_answer(intents_of(call->run), hold, approved, by, now);
        if (approved && hold->kind == HOLD_CHECKPOINT)
            assurances_release(call->run, &hold->identity);
        hold_emit(&call->answer, NULL, intents_of(call->run), hold);
        violators_isolate(call->run);
        listeners_tell(run_watchers(call->run), NULL);
    }
    call_reply(call, 200);
}
