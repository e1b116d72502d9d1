/* The alerts that are pending for one endpoint, in order.
 *
 * Each is a fact of the team, which commits with its event and is erased once the endpoint has
 * taken it. So the first that is stored is the endpoint's cursor. Only the first is ever sent, and
 * it does not change from then on. Any other may become a summary, which is how an outbox stays
 * bounded. */
#ifndef CORDON_PROXY_ALERT_OUTBOX_H
#define CORDON_PROXY_ALERT_OUTBOX_H

#include "journal/writer.h"
#include "proxy/alert/alert.h"

struct pending_alert {
    struct alert alert;
    char id[40]; /* Its webhook-id. */
    int64_t number;
    /* In a flood it waits for more, by the loop's clock, while it is last. */
    int64_t gathers_until;
    int64_t failing_ms; /* In the first alert: for how long the endpoint has been tried in vain. */
    bool is_fixed;      /* The endpoint may have seen it. */
    TAILQ_ENTRY(pending_alert) link;
};

struct outbox {
    struct write_queue *queue;
    char name[33]; /* Of its facts. */
    TAILQ_HEAD(pending_alerts, pending_alert) alerts;
    size_t count;
    int64_t busy_until[ALERT_TYPE_COUNT]; /* When each type will have its whole burst again. */
};

/* Takes the alert as a new one, or into a summary. */
void outbox_add(struct outbox *outbox, const struct alert *alert);
/* Erases the alert, and frees it. */
void outbox_remove(struct outbox *outbox, struct pending_alert *pending);
/* Stores a copy of another outbox's alert, under the same id. */
void outbox_adopt(struct outbox *outbox, const struct pending_alert *pending);
/* Sets `failing_ms` in the first alert. It is stored only about once an hour. */
void outbox_note_failing(struct outbox *outbox, int64_t failing_ms);
/* Moves all to an empty outbox of the same name, which needs no write. */
void outbox_move(struct outbox *to, struct outbox *from);
/* How long the first alert should still wait for more events. */
int64_t outbox_wait_ms(const struct outbox *outbox);
/* An object_visitor for FACT_ALERT, with the outbox as its context. */
bool outbox_load(void *context, const struct fact_key *key, const cJSON *value);
/* Empties it in memory only. */
void outbox_free(struct outbox *outbox);

#endif
