#include "proxy/defence/outage.h"

#include "proxy/alert/events.h"
#include "proxy/base/log.h"
#include "proxy/defence/event.h"

static void fall_back(struct run *run, enum monitor monitor, const char *error)
{
    struct problem problem = {0};
    struct buf answer = {0};
    struct defence_event event;

    defence_event_begin(&event, run, EVENT_FALLBACK, &problem);
    graph_add_all(&event.entry.edges, monitor_fallback(run, monitor));
    defence_event_fall_back(&event, monitor_posture(run, monitor), error);
    defence_event_commit(&event, false, &answer);
    if (problem.kind != PROBLEM_NONE)
        queue_break(run_queue(run));
    defence_event_free(&event);
    buf_free(&answer);
}

void outage_begin(struct run *run, enum monitor monitor, const char *error)
{
    if (!monitor_set_outage(run, monitor, true))
        return;
    events_note_outage(run, monitor, error);
    fall_back(run, monitor, error);
    run_wake_all(run);
}

void outage_end(struct run *run, enum monitor monitor)
{
    if (monitor_set_outage(run, monitor, false))
        log_run(LOG_INFO, run_id(run), "the %s's outage is over", monitor_names[monitor]);
}
