#include "proxy/retention/agenda.h"

#include "journal/journal.h"
#include "proxy/base/back_off.h"
#include "proxy/base/log.h"
#include "proxy/base/text.h"
#include "proxy/base/tree.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Timers stand still while the machine sleeps, so the wall clock is read this often. */
    LONGEST_TIMER_MS = 10 * 60 * 1000,
    FIRST_BACK_OFF_MS = 500,
    LONGEST_BACK_OFF_MS = 60 * 1000,
};

struct duty *agenda_find(const struct agenda *agenda, const char *run_id)
{
    return tree_find(&agenda->duties, &run_id, text_compare);
}

static void begin_turn(struct timer *timer)
{
    struct agenda *agenda = CONTAINER_OF(timer, struct agenda, timer);
    struct duty *duty = STAILQ_FIRST(&agenda->queue);

    if (duty == NULL || agenda->stopped || agenda->busy == agenda->most_busy)
        return;
    STAILQ_REMOVE_HEAD(&agenda->queue, link);
    agenda->busy++;
    duty->state = DUTY_BUSY;
    timer_start(timer, 0);
    agenda->begin(duty);
}

static void enqueue(struct duty *duty)
{
    struct agenda *agenda = duty->agenda;

    if (STAILQ_EMPTY(&agenda->queue))
        STAILQ_INIT(&agenda->queue);
    timer_stop(&duty->timer);
    duty->state = DUTY_QUEUED;
    duty->again = false;
    STAILQ_INSERT_TAIL(&agenda->queue, duty, link);
    agenda->timer.fire = begin_turn;
    timer_start(&agenda->timer, 0);
}

/* A time that was worked out before the clock was put back may be far too late. */
static void enqueue_when_due(struct timer *timer)
{
    struct duty *duty = CONTAINER_OF(timer, struct duty, timer);
    const int64_t now = journal_clock_ms(), left = duty->due - now;

    if (left > 0 && now >= duty->since)
        timer_start(timer, left < LONGEST_TIMER_MS ? left : LONGEST_TIMER_MS);
    else
        enqueue(duty);
}

static struct duty *add(struct agenda *agenda, const char *run_id)
{
    struct duty *duty = calloc(1, agenda->duty_size);

    if (duty != NULL) {
        *duty = (struct duty){duty->name, .agenda = agenda, .timer.fire = enqueue_when_due};
        snprintf(duty->name, sizeof duty->name, "%s", run_id);
        if (tree_add(&agenda->duties, duty, text_compare) != NULL)
            return duty;
    }
    free(duty);
    agenda->counts.failures++;
    log_run(LOG_ERROR, run_id, "%s: out of memory", agenda->failure);
    return NULL;
}

void agenda_wake(struct agenda *agenda, const char *run_id)
{
    struct duty *duty = agenda_find(agenda, run_id);

    if (duty == NULL && (duty = add(agenda, run_id)) == NULL)
        return;
    if (duty->state == DUTY_BUSY)
        duty->again = true;
    else if (duty->state != DUTY_QUEUED)
        enqueue(duty);
}

void agenda_adopt(struct agenda *agenda, const char *run_id)
{
    const struct duty *duty = agenda_find(agenda, run_id);

    if (duty == NULL || duty->state != DUTY_WAITING)
        agenda_wake(agenda, run_id);
}

static void end_turn(struct duty *duty, const char *waits_for)
{
    struct agenda *agenda = duty->agenda;

    agenda->busy--;
    agenda->counts.failing -= duty->back_off_ms > 0;
    timer_start(&agenda->timer, 0);
    if (waits_for != NULL && waits_for != duty->waits_for)
        log_run(LOG_INFO, duty->run_id, "retention waits for %s", waits_for);
    duty->state = DUTY_WAITING;
    duty->waits_for = waits_for;
    duty->due = duty->back_off_ms = 0;
    buf_free(&duty->error);
}

void duty_wait_until(struct duty *duty, int64_t at, const char *waits_for)
{
    end_turn(duty, waits_for);
    duty->due = duty->again ? 0 : at;
    duty->since = journal_clock_ms();
    if (duty->due != INT64_MAX)
        enqueue_when_due(&duty->timer);
}

void duty_leave(struct duty *duty)
{
    end_turn(duty, NULL);
    duty->state = DUTY_ELSEWHERE;
    if (duty->again)
        enqueue(duty);
}

void duty_fail(struct duty *duty, const char *error)
{
    const int64_t pause = back_off_next(duty->back_off_ms, FIRST_BACK_OFF_MS, LONGEST_BACK_OFF_MS);
    struct agenda *agenda = duty->agenda;

    if (!agenda->stopped && strcmp(buf_text(&duty->error), error) != 0)
        log_run(LOG_ERROR, duty->run_id, "%s, and will try again: %s", agenda->failure, error);
    end_turn(duty, NULL);
    agenda->counts.failures++;
    agenda->counts.failing++;
    buf_add_text(&duty->error, error);
    duty->back_off_ms = pause;
    timer_start(&duty->timer, duty->back_off_ms);
}

void duty_end(struct duty *duty)
{
    end_turn(duty, NULL);
    if (duty->again) {
        enqueue(duty);
        return;
    }
    tree_remove(&duty->agenda->duties, duty, text_compare);
    free(duty);
}
