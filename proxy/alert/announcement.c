#include "proxy/alert/announcement.h"

#include "proxy/base/log.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct announcement {
    struct waiter waiter;
    struct alert alert;
    struct buf subjects;
};

static uint64_t counts[ALERT_TYPE_COUNT];

static const char *unless_empty(const char *text)
{
    return *text != '\0' ? text : NULL;
}

static void log_event(const struct alert *alert, const char *subject)
{
    const struct alert_members *members = &alert_members[alert->type];
    char seq[24], hold[24];
    const struct log_field *fields = LOG_FIELDS(
        LOG_FIELD("event", alert_type_names[alert->type]), LOG_FIELD("run", alert->run_id),
        LOG_FIELD("alias", unless_empty(alert->alias)),
        LOG_FIELD("agent", alert->agent_count > 0 ? subject : NULL), {"seq", seq, true},
        {"hold", alert->hold > 0 ? hold : NULL, true}, LOG_FIELD(members->what, alert->what),
        LOG_FIELD(members->detail, unless_empty(alert->detail)));

    snprintf(seq, sizeof seq, "%" PRId64, alert->seq);
    snprintf(hold, sizeof hold, "%" PRId64, alert->hold);
    if (alert->type == ALERT_ISOLATION)
        log_with(LOG_WARNING, fields, "an agent was isolated");
    else if (alert->type == ALERT_RESTORATION)
        log_with(LOG_INFO, fields, "an agent was restored");
    else if (alert->type == ALERT_HOLD)
        log_with(LOG_INFO, fields, "a hold waits for a person");
    else if (alert->type == ALERT_OUTAGE)
        log_with(LOG_WARNING, fields, "the %s's outage began: %s", alert->what, subject);
    else
        log_with(LOG_WARNING, fields, "a claim was withdrawn");
}

static void announce(struct waiter *waiter, bool committed)
{
    struct announcement *announcement = CONTAINER_OF(waiter, struct announcement, waiter);
    struct buf *subjects = &announcement->subjects;

    for (size_t at = 0; committed && at < subjects->len; at += strlen(subjects->data + at) + 1) {
        counts[announcement->alert.type]++;
        log_event(&announcement->alert, subjects->data + at);
    }
    buf_free(subjects);
    free(announcement);
}

void announce_when_committed(struct write_queue *queue, const struct alert *alert,
                             struct buf *subjects)
{
    struct announcement *announcement = subjects->failed ? NULL : malloc(sizeof *announcement);

    if (announcement == NULL) {
        queue_break(queue);
        buf_free(subjects);
        return;
    }
    *announcement = (struct announcement){{.done = announce}, *alert, *subjects};
    *subjects = (struct buf){0};
    queue_sync(queue, &announcement->waiter);
}

uint64_t announced_events(enum alert_type type)
{
    return counts[type];
}
