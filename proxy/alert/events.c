#include "proxy/alert/events.h"

#include "proxy/alert/alerts.h"
#include "proxy/alert/announcement.h"
#include "proxy/intent/holds.h"
#include "proxy/run/component.h"
#include "proxy/run/intents.h"
#include "proxy/run/isolation.h"

#include <stdio.h>

struct agent_events {
    bool isolated; /* As of the last change to the graph that was noted. */
};

/* Events of one type that happen together. */
struct occasion {
    struct run *run;
    struct alert alert;
    struct buf subjects;
};

static void begin(struct occasion *occasion, struct run *run, enum alert_type type,
                  const char *what, const char *detail)
{
    struct alert *alert = &occasion->alert;

    *occasion = (struct occasion){run, .alert = {.type = type, .at = journal_clock_ms()}};
    alert->seq = run_entry_count(run) - 1;
    alert->advisory = !run_header(run)->enforced;
    memcpy(alert->run_id, run_row(run)->run_id, sizeof alert->run_id);
    memcpy(alert->alias, run_row(run)->alias, sizeof alert->alias);
    snprintf(alert->what, sizeof alert->what, "%s", what);
    snprintf(alert->detail, sizeof alert->detail, "%s", detail);
}

static void add(struct occasion *occasion, const char *subject)
{
    occasion->alert.count++;
    buf_add(&occasion->subjects, subject, strlen(subject) + 1);
}

static void add_agent(struct occasion *occasion, uint32_t agent)
{
    add(occasion, run_agent_name(occasion->run, agent));
    alert_add_agent(&occasion->alert, run_agent_name(occasion->run, agent));
}

static void end(struct occasion *occasion)
{
    if (occasion->alert.count == 0)
        return;
    alerts_raise(occasion->run, &occasion->alert);
    announce_when_committed(run_queue(occasion->run), &occasion->alert, &occasion->subjects);
}

/* An alert names only the first few agents, so those that the defence meant come first. */
static void note_isolations(struct run *run, int64_t seq, const char *cause, const char *basis)
{
    struct occasion isolations, restorations;

    begin(&isolations, run, ALERT_ISOLATION, cause, basis);
    begin(&restorations, run, ALERT_RESTORATION, cause, basis);
    isolations.alert.seq = restorations.alert.seq = seq;
    for (int collateral = 0; collateral <= 1; collateral++) {
        for (uint32_t agent = 0; agent < run_names(run)->count; agent++) {
            const bool isolated = run_isolates(run, agent);

            if (isolated == run->events[agent].isolated ||
                isolation_of(run, agent)->collateral != collateral)
                continue;
            run->events[agent].isolated = isolated;
            add_agent(isolated ? &isolations : &restorations, agent);
        }
    }
    end(&isolations);
    end(&restorations);
}

void events_note_graph(struct run *run, const struct entry *entry)
{
    note_isolations(run, entry->seq, event_names[entry->event],
                    entry->event == EVENT_DECISION ? basis_names[entry->basis] : "");
}

void events_note_outage(struct run *run, enum monitor monitor, const char *error)
{
    struct occasion outage;

    begin(&outage, run, ALERT_OUTAGE, monitor_names[monitor],
          posture_names[monitor_posture(run, monitor)]);
    add(&outage, error);
    end(&outage);
}

static void note_hold(struct intents *intents, const struct hold *hold)
{
    struct occasion held;

    begin(&held, CONTAINER_OF(intents->journal, struct run, journal), ALERT_HOLD,
          hold_kind_names[hold->kind], "");
    held.alert.hold = hold->id;
    add_agent(&held, hold->agent);
    end(&held);
}

static void note_withdrawal(struct journal *journal, enum claim claim)
{
    struct occasion withdrawal;

    begin(&withdrawal, CONTAINER_OF(journal, struct run, journal), ALERT_WITHDRAWN_CLAIM,
          claim_name(claim), journal->withdrawals.of[claim].why);
    add(&withdrawal, "");
    end(&withdrawal);
}

void events_follow(struct run *run)
{
    for (uint32_t agent = 0; agent < run_names(run)->count; agent++)
        run->events[agent].isolated = run_isolates(run, agent);
    run->journal.on_withdrawal = note_withdrawal;
    intents_of(run)->on_hold = note_hold;
}

/* A successor's first graph is news only where it differs for an agent that stays. Each run starts
 * without detectorDriven and has to earn it, so that is no withdrawal. */
static void inherit(struct run *next, struct run *old)
{
    for (uint32_t agent = 0, before; agent < run_names(next)->count; agent++)
        next->events[agent].isolated =
            names_find(run_names(old), run_agent_name(next, agent), &before)
                ? run_isolates(old, before)
                : run_isolates(next, agent);
    note_isolations(next, run_entry_count(next) - 1, "rollover", "");
    for (enum claim claim = 0; claim < CLAIM_COUNT; claim++) {
        if (claim != CLAIM_DETECTOR_DRIVEN &&
            withdrawal_stands(&next->journal.withdrawals.of[claim], run_entry_count(next)))
            note_withdrawal(&next->journal, claim);
    }
}

const struct component events_component = {
    .agent_size = sizeof(struct agent_events),
    .inherit = inherit,
};
