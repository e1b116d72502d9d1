#include "proxy/alert/outbox.h"

#include "journal/store/stored.h"
#include "proxy/base/text.h"
#include "proxy/http/loop.h"
#include "verifier/base/emit.h"

#include <stdlib.h>

enum {
    FAILING_SAVED_MS = 60 * 60 * 1000
};

/* Events of a type get an alert each for a burst, and from then on one for each pause. Agents can
 * provoke the last three types, so few of those may stand before an isolation. */
static const struct pace {
    int64_t burst;
    int64_t pause_ms;
    size_t most_pending;
} paces[ALERT_TYPE_COUNT] = {
    [ALERT_ISOLATION] = {20, 1000, 100},
    [ALERT_RESTORATION] = {20, 1000, 100},
    [ALERT_HOLD] = {5, 5000, 5},
    [ALERT_OUTAGE] = {5, 5000, 5},
    [ALERT_WITHDRAWN_CLAIM] = {5, 5000, 5},
};

static struct fact_key key_of(const struct outbox *outbox, const struct pending_alert *pending)
{
    return (struct fact_key){FACT_ALERT, outbox->name, pending->number};
}

static void save(struct outbox *outbox, const struct pending_alert *pending)
{
    struct buf value = {0};

    emit_open(&value, NULL, '{');
    emit_string(&value, "id", pending->id);
    emit_string(&value, "type", alert_type_names[pending->alert.type]);
    emit_int(&value, "at", pending->alert.at);
    emit_int(&value, "failingMs", pending->failing_ms);
    alert_emit_data(&value, &pending->alert);
    emit_close(&value, '}');
    queue_put(outbox->queue, key_of(outbox, pending), &value);
}

/* NULL when memory runs out. */
static struct pending_alert *keep(struct outbox *outbox, const struct pending_alert *model)
{
    struct pending_alert *pending = malloc(sizeof *pending);

    if (pending == NULL)
        return NULL;
    *pending = *model;
    TAILQ_INSERT_TAIL(&outbox->alerts, pending, link);
    outbox->count++;
    return pending;
}

void outbox_adopt(struct outbox *outbox, const struct pending_alert *pending)
{
    const struct pending_alert *last = TAILQ_LAST(&outbox->alerts, pending_alerts);
    struct pending_alert *copy = keep(outbox, pending);

    if (copy == NULL) {
        queue_break(outbox->queue);
        return;
    }
    copy->failing_ms = 0;
    copy->number = last != NULL ? last->number + 1 : 0;
    save(outbox, copy);
}

void outbox_remove(struct outbox *outbox, struct pending_alert *pending)
{
    queue_erase(outbox->queue, key_of(outbox, pending));
    TAILQ_REMOVE(&outbox->alerts, pending, link);
    outbox->count--;
    free(pending);
}

/* Counts an event against its type's burst. False if that is used up. */
static bool is_within_burst(struct outbox *outbox, enum alert_type type)
{
    const int64_t now = loop_now(), pause_ms = paces[type].pause_ms;
    int64_t *busy_until = &outbox->busy_until[type];

    if (*busy_until > now + (paces[type].burst - 1) * pause_ms)
        return false;
    *busy_until = (*busy_until > now ? *busy_until : now) + pause_ms;
    return true;
}

/* A changed alert gets a new id too. If the store came from a backup, the endpoint may have seen
 * the old one, and would take the alert for a repeat. */
static void give_id(struct outbox *outbox, struct pending_alert *pending)
{
    if (!text_random(stpcpy(pending->id, "msg_"), 16))
        queue_break(outbox->queue);
}

void outbox_add(struct outbox *outbox, const struct alert *alert)
{
    const struct pace *pace = &paces[alert->type];
    struct pending_alert fresh = {.alert = *alert}, *each, *latest = NULL;
    size_t alike = 0;

    TAILQ_FOREACH (each, &outbox->alerts, link) {
        alike += each->alert.type == alert->type;
        if (each->alert.type == alert->type && !each->is_fixed)
            latest = each;
    }
    const bool is_last = latest != NULL && TAILQ_NEXT(latest, link) == NULL;
    const bool is_gathering = is_last && latest->gathers_until > loop_now();
    const bool is_flood = !is_within_burst(outbox, alert->type) || is_gathering;

    if (latest == NULL || (alike < pace->most_pending && !(is_flood && is_last))) {
        fresh.gathers_until = is_flood ? loop_now() + pace->pause_ms : 0;
        give_id(outbox, &fresh);
        outbox_adopt(outbox, &fresh);
        return;
    }
    /* A summary takes the place of its latest event, so that the last word is the true one. */
    for (each = TAILQ_NEXT(latest, link); each != NULL; each = TAILQ_NEXT(each, link))
        alert_pass(&latest->alert, &each->alert);
    alert_merge(&latest->alert, alert);
    give_id(outbox, latest);
    if (is_last) {
        save(outbox, latest);
    } else {
        outbox_adopt(outbox, latest);
        outbox_remove(outbox, latest);
    }
}

void outbox_note_failing(struct outbox *outbox, int64_t failing_ms)
{
    struct pending_alert *first = TAILQ_FIRST(&outbox->alerts);
    const int64_t before = first->failing_ms;

    first->failing_ms = failing_ms;
    if (failing_ms / FAILING_SAVED_MS != before / FAILING_SAVED_MS)
        save(outbox, first);
}

void outbox_move(struct outbox *to, struct outbox *from)
{
    TAILQ_CONCAT(&to->alerts, &from->alerts, link);
    to->count = from->count;
    from->count = 0;
}

int64_t outbox_wait_ms(const struct outbox *outbox)
{
    const struct pending_alert *first = TAILQ_FIRST(&outbox->alerts);

    return outbox->count == 1 && !first->is_fixed && first->gathers_until > loop_now()
               ? first->gathers_until - loop_now()
               : 0;
}

bool outbox_load(void *context, const struct fact_key *key, const cJSON *value)
{
    const char *id = stored_string(value, "id"), *type_name = stored_string(value, "type");
    const int type = type_name != NULL ? vocabulary_find(alert_type_names, type_name) : -1;
    struct outbox *outbox = context;
    struct pending_alert model = {.number = key->number, .is_fixed = outbox->count == 0};

    if (type < 0 || id == NULL || strlen(id) >= sizeof model.id)
        return false;
    memcpy(model.id, id, strlen(id) + 1);
    model.alert.type = type;
    model.alert.at = stored_int(value, "at", 0);
    model.failing_ms = stored_int(value, "failingMs", 0);
    return alert_read_data(&model.alert, cJSON_GetObjectItemCaseSensitive(value, "data")) &&
           keep(outbox, &model) != NULL;
}

void outbox_free(struct outbox *outbox)
{
    for (struct pending_alert *each = TAILQ_FIRST(&outbox->alerts), *next; each != NULL;
         each = next) {
        next = TAILQ_NEXT(each, link);
        free(each);
    }
    TAILQ_INIT(&outbox->alerts);
    outbox->count = 0;
}
