#include "proxy/defence/event.h"

#include "journal/emit.h"
#include "proxy/alert/events.h"
#include "proxy/defence/graph_change.h"
#include "proxy/flow/lineage.h"
#include "proxy/intent/intent.h"
#include "proxy/run/children.h"
#include "proxy/run/inbox_drain.h"
#include "proxy/run/intents.h"
#include "proxy/run/notes.h"
#include "proxy/run/quotas.h"

#include <stdlib.h>

void defence_event_begin(struct defence_event *event, struct run *run, enum event type,
                         struct problem *problem)
{
    *event = (struct defence_event){
        .run = run,
        .in = {problem, PROBLEM_MALFORMED},
        .entry = {.event = type, .at = journal_now(&run->journal)},
    };
}

void *defence_event_allocate(struct defence_event *event, size_t count, size_t size)
{
    void *items = calloc(count + 1, size);

    if (items == NULL)
        problem_no_memory(event->in.problem);
    return items;
}

void defence_event_agree(struct defence_event *event, bool agrees, const char *member)
{
    if (!agrees)
        problem_set(&event->objection, PROBLEM_DERIVED_MISMATCH,
                    "\"%s\" is not what the proxy derives: leave it out, or see ?dryRun=true",
                    member);
}

/* The format has no entry for this fallback, but it happened. */
static void note_fallback(struct defence_event *event)
{
    struct buf note = {0};

    run_note_begin(event->run, &note, "fallback");
    emit_string(&note, "failurePosture", posture_names[event->entry.posture]);
    emit_string(&note, "error", event->entry.error);
    run_note_end(event->run, &note);
    if (event->entry.posture == POSTURE_FAIL_OPEN)
        journal_withdraw(&event->run->journal, CLAIM_DEFENDED_THROUGHOUT,
                         "the defence failed open");
}

static void write_response(struct defence_event *event, struct buf *answer)
{
    const struct shaped_entry *shaped =
        run_append(event->run, &event->response, NULL, event->in.problem);

    if (shaped == NULL) {
        queue_break(run_queue(event->run));
        return;
    }
    emit_open(answer, "response", '{');
    emit_entry(answer, shaped);
    emit_close(answer, '}');
}

static bool write_all(struct defence_event *event, struct buf *answer)
{
    bool changes_graph =
        event->entry.event == EVENT_DECISION || event->entry.event == EVENT_FALLBACK;
    const struct shaped_entry *shaped =
        run_append(event->run, &event->entry, NULL, event->in.problem);

    if (shaped == NULL)
        return false;
    const int64_t seq = shaped->entry.seq;

    emit_entry(answer, shaped);
    if (event->responds)
        write_response(event, answer);
    if (event->entry.event == EVENT_RESTORATION && event->entry.admitted)
        intent_restore(intents_of(event->run), event->entry.agent);
    if (event->entry.event == EVENT_RESTART) {
        exposure_clear(event->run, event->entry.agent, seq);
        children_end_for_restart(event->run, event->entry.agent);
    }
    if (changes_graph) {
        graph_change_apply(event);
        events_note_graph(event->run, &event->entry);
        inbox_cut(event->run, &event->entry.removed);
        listeners_tell(run_watchers(event->run), NULL);
        quotas_review(event->run, false);
    }
    return true;
}

bool defence_event_commit(struct defence_event *event, bool dry_run, struct buf *answer)
{
    struct journal *journal = &event->run->journal;
    const struct shaped_entry *shaped;
    struct finding finding;
    enum rule rule = RULE_NONE;

    if (!input_ok(event->in))
        return false;
    if (event->responds)
        rule = journal_check(journal, &event->response, &shaped, &finding);
    if (rule == RULE_NONE)
        rule = journal_check(journal, &event->entry, &shaped, &finding);
    if (rule != RULE_NONE && rule != RULE_POSTURE_CONTRADICTED)
        problem_of_finding(event->in.problem, &finding);
    else if (event->objection.kind != PROBLEM_NONE)
        *event->in.problem = event->objection;
    if (!input_ok(event->in))
        return false;
    if (rule == RULE_POSTURE_CONTRADICTED) {
        if (!dry_run)
            note_fallback(event);
        emit_string(answer, "entry", NULL);
        return false;
    }
    if (!dry_run)
        return write_all(event, answer);
    emit_entry(answer, shaped);
    return true;
}

void defence_event_free(struct defence_event *event)
{
    graph_free(&event->entry.edges);
    graph_free(&event->entry.removed);
    graph_free(&event->entry.added);
    graph_free(&event->change.listed);
    free(event->entry.detector_inputs.items);
    free(event->change.named);
    free(event->isolated);
    free(event->estimates);
    free(event->evidence);
}
