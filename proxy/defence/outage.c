#include "proxy/defence/outage.h"

#include "proxy/base/log.h"
#include "proxy/defence/draft.h"

static void fall_back(struct run *run, enum monitor monitor, const char *error)
{
    struct problem problem = {0};
    struct buf answer = {0};
    struct draft draft;

    draft_begin(&draft, run, EVENT_FALLBACK, &problem);
    graph_add_all(&draft.entry.edges, monitor_fallback(run, monitor));
    draft_fall_back(&draft, monitor_posture(run, monitor), error);
    draft_commit(&draft, false, &answer);
    if (problem.kind != PROBLEM_NONE)
        queue_break(run_queue(run));
    draft_free(&draft);
    buf_free(&answer);
}

void outage_begin(struct run *run, enum monitor monitor, const char *error)
{
    if (!monitor_set_outage(run, monitor, true))
        return;
    log_with(LOG_WARNING,
             LOG_FIELDS(LOG_FIELD("run", run_id(run)),
                        LOG_FIELD("posture", posture_names[monitor_posture(run, monitor)])),
             "the %s's outage began: %s", monitor_names[monitor], error);
    fall_back(run, monitor, error);
    run_wake_all(run);
}

void outage_end(struct run *run, enum monitor monitor)
{
    if (monitor_set_outage(run, monitor, false))
        log_run(LOG_INFO, run_id(run), "the %s's outage is over", monitor_names[monitor]);
}
