#include "proxy/defence/draft.h"

#include "journal/emit.h"
#include "proxy/defence/discard.h"
#include "proxy/defence/shift.h"
#include "proxy/intent/intent.h"
#include "proxy/run/intents.h"
#include "proxy/run/notes.h"

#include <stdlib.h>

void draft_begin(struct draft *draft, struct run *run, enum event event, struct problem *problem)
{
    *draft = (struct draft){
        .run = run,
        .in = {problem, PROBLEM_MALFORMED},
        .entry = {.event = event, .at = journal_now(&run->journal)},
    };
}

void *draft_allocate(struct draft *draft, size_t count, size_t size)
{
    void *items = calloc(count + 1, size);

    if (items == NULL)
        problem_no_memory(draft->in.problem);
    return items;
}

void draft_agree(struct draft *draft, bool agrees, const char *member)
{
    if (!agrees)
        problem_set(&draft->objection, PROBLEM_DERIVED_MISMATCH,
                    "\"%s\" is not what the proxy derives: leave it out, or see ?dryRun=true",
                    member);
}

/* The format has no entry for this fallback, but it happened. */
static void note_fallback(struct draft *draft)
{
    struct buf note = {0};

    run_note_begin(draft->run, &note, "fallback");
    emit_string(&note, "failurePosture", posture_names[draft->entry.posture]);
    emit_string(&note, "error", draft->entry.error);
    run_note_end(draft->run, &note);
    if (draft->entry.posture == POSTURE_FAIL_OPEN)
        journal_withdraw(&draft->run->journal, CLAIM_DEFENDED_THROUGHOUT,
                         "the defence failed open");
}

static void write_response(struct draft *draft, struct buf *answer)
{
    const struct shaped_entry *shaped =
        run_append(draft->run, &draft->response, NULL, draft->in.problem);

    if (shaped == NULL) {
        queue_break(run_queue(draft->run));
        return;
    }
    emit_open(answer, "response", '{');
    emit_entry(answer, shaped);
    emit_close(answer, '}');
}

static bool write_all(struct draft *draft, struct buf *answer)
{
    bool shifts = draft->entry.event == EVENT_DECISION || draft->entry.event == EVENT_FALLBACK;
    const struct shaped_entry *shaped =
        run_append(draft->run, &draft->entry, NULL, draft->in.problem);

    if (shaped == NULL)
        return false;
    emit_entry(answer, shaped);
    if (draft->responds)
        write_response(draft, answer);
    if (draft->entry.event == EVENT_RESTORATION && draft->entry.admitted)
        intent_restore(intents_of(draft->run), draft->entry.agent);
    if (shifts) {
        shift_settle(draft);
        discard_messages(draft->run, &draft->entry.removed);
        listeners_tell(run_watchers(draft->run), NULL);
    }
    return true;
}

bool draft_commit(struct draft *draft, bool dry_run, struct buf *answer)
{
    struct journal *journal = &draft->run->journal;
    const struct shaped_entry *shaped;
    struct finding finding;
    enum rule rule = RULE_NONE;

    if (!input_ok(draft->in))
        return false;
    if (draft->responds)
        rule = journal_check(journal, &draft->response, &shaped, &finding);
    if (rule == RULE_NONE)
        rule = journal_check(journal, &draft->entry, &shaped, &finding);
    if (rule != RULE_NONE && rule != RULE_POSTURE_CONTRADICTED)
        problem_of_finding(draft->in.problem, &finding);
    else if (draft->objection.kind != PROBLEM_NONE)
        *draft->in.problem = draft->objection;
    if (!input_ok(draft->in))
        return false;
    if (rule == RULE_POSTURE_CONTRADICTED) {
        if (!dry_run)
            note_fallback(draft);
        emit_string(answer, "entry", NULL);
        return false;
    }
    if (!dry_run)
        return write_all(draft, answer);
    emit_entry(answer, shaped);
    return true;
}

void draft_free(struct draft *draft)
{
    graph_free(&draft->entry.edges);
    graph_free(&draft->entry.removed);
    graph_free(&draft->entry.added);
    graph_free(&draft->shift.listed);
    free(draft->entry.detector_inputs.items);
    free(draft->shift.named);
    free(draft->isolated);
    free(draft->estimates);
    free(draft->evidence);
}
