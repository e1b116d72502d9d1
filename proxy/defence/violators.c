#include "proxy/defence/violators.h"

#include "proxy/defence/draft.h"
#include "proxy/run/intents.h"

void violators_isolate(struct run *run)
{
    struct problem problem = {0};
    struct buf answer = {0};
    struct draft draft;

    if (intents_of(run)->condemned == NULL)
        return;
    draft_begin(&draft, run, EVENT_DECISION, &problem);
    draft.entry.basis = BASIS_EVIDENCE_GATE;
    draft.shift = (struct shift){
        .kind = SHIFT_ISOLATE, .named = intents_of(run)->condemned, .pin = true, .inbound = true};
    intents_of(run)->condemned = NULL;
    draft_derive_decision(&draft, NULL);
    if (!draft_commit(&draft, false, &answer))
        queue_break(run_queue(run));
    draft_free(&draft);
    buf_free(&answer);
}
