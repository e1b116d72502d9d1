/* POST R/rollover and PUT R/settings. */
#include "journal/emit.h"
#include "proxy/alert/alerts.h"
#include "proxy/api/handlers.h"
#include "proxy/api/rollover.h"
#include "proxy/run/members.h"

static const char *const action_names[] = {"none", "update", "rollover"};

struct asked_rollover {
    struct call *call;
    struct rollover rollover;
};

static struct call *call_of(struct rollover *rollover)
{
    return CONTAINER_OF(rollover, struct asked_rollover, rollover)->call;
}

static void read_body(struct rollover *rollover)
{
    struct successor *successor = &rollover->successor;
    struct call *call = call_of(rollover);

    if (successor->whole)
        successor->body = call_input(call, WORDS("runId", RUN_SETTINGS));
    else if (call->request->body.len > 0)
        successor->body = call_input(call, WORDS(RUN_SETTINGS, "remove"));
}

/* Returns what the request needs done. */
static enum successor_action write_answer(struct rollover *rollover)
{
    struct buf *out = &call_of(rollover)->answer;
    struct successor *successor = &rollover->successor;
    enum successor_action action = SUCCESSOR_ROLLOVER;
    const struct run *next = successor_run(successor);

    emit_open(out, NULL, '{');
    if (successor->whole) {
        action = successor_emit_changes(successor, out);
        emit_string(out, "action", action_names[action]);
        emit_canonical(out, "kept", successor->kept);
    } else if (rollover->dry_run) {
        successor_emit_changes(successor, out);
    }
    emit_string(out, "runId",
                run_id(action == SUCCESSOR_ROLLOVER && !rollover->dry_run ? next : successor->old));
    members_emit(out, next);
    if (rollover->dry_run) {
        emit_bool(out, "dryRun", true);
    } else {
        emit_open(out, "tokens", '{');
        emit_raw(out, "agents", successor->tokens.data, successor->tokens.len);
        emit_close(out, '}');
    }
    if (alerts_lost_by_rollover(next, successor->old) > 0)
        new_run_warn(
            &successor->new_run,
            "this gives up %zu pending alert(s), whose endpoint goes and has no replacement",
            alerts_lost_by_rollover(next, successor->old));
    new_run_emit_warnings(&successor->new_run, out);
    emit_close(out, '}');
    if (out->failed)
        problem_no_memory(successor->in.problem);
    return action;
}

static void reply(struct rollover *rollover, bool rolled)
{
    struct call *call = call_of(rollover);

    /* A committed rollover succeeds, even if the old run has since been lost or deleted. */
    if (rolled)
        request_reply(call->request, rollover->successor.whole ? 200 : 201, JSON_MEDIA_TYPE,
                      &call->answer);
    else
        call_reply(call, 200);
}

static void clean_up(struct call *call)
{
    successor_free(&((struct asked_rollover *)call->state)->rollover.successor);
}

static void start(struct call *call, bool whole)
{
    struct asked_rollover *asked = call_keep(call, sizeof *asked, clean_up);

    if (asked == NULL)
        return;
    asked->call = call;
    asked->rollover = (struct rollover){
        .successor = {{&call->problem, PROBLEM_INVALID_REQUEST}, call->run, .whole = whole},
        .dry_run = request_flag(call->request, "dryRun", &call->problem),
        .is_large = call->request->body.len > QUICK_BODY_BYTES,
        .read_body = read_body,
        .decide = write_answer,
        .done = reply,
    };
    rollover_start(&asked->rollover);
}

void roll_over(struct call *call)
{
    start(call, false);
}

void put_settings(struct call *call)
{
    start(call, true);
}
