#include "proxy/defence/violators.h"

#include "proxy/defence/event.h"
#include "proxy/run/intents.h"

void violators_isolate(struct run *run)
{
    struct problem problem = {0};
    struct buf answer = {0};
    struct defence_event event;

    if (intents_of(run)->violators == NULL)
        return;
    defence_event_begin(&event, run, EVENT_DECISION, &problem);
    event.entry.basis = BASIS_EVIDENCE_GATE;
    event.change = (struct graph_change){
        .kind = CHANGE_ISOLATE, .named = intents_of(run)->violators, .pin = true, .inbound = true};
    intents_of(run)->violators = NULL;
    defence_event_derive_decision(&event, NULL);
    if (!defence_event_commit(&event, false, &answer))
        queue_break(run_queue(run));
    defence_event_free(&event);
    buf_free(&answer);
}
