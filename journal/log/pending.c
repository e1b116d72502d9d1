#include "journal/log/pending.h"

#include "journal/store/stored.h"
#include "verifier/base/emit.h"
#include "verifier/evidence/checkpoint.h"

#include <stdio.h>

/* By the number that a run's change gives the fact. */
static const enum leaf_event events[PENDING_PER_RUN] = {LEAF_MADE, LEAF_SEALED, LEAF_DELETED,
                                                        LEAF_EVENT_COUNT};

void pending_put(struct write_queue *queue, enum leaf_event event, const struct journal *journal)
{
    struct fact_key key = {.kind = FACT_LOG_PENDING};
    struct buf value = {0}, origin = {0};

    while (key.number < PENDING_PER_RUN - 1 && events[key.number] != event)
        key.number++;
    if (journal != NULL)
        checkpoint_write_origin(&origin, &journal->header, &journal->declared);
    emit_open(&value, NULL, '{');
    emit_string(&value, "runId", queue->row.run_id);
    emit_string(&value, "origin", buf_text(&origin));
    emit_int(&value, "entries", queue->row.entries > 0 ? queue->row.entries : 0);
    emit_digest(&value, "head", &queue->row.head);
    emit_int(&value, "at", journal_clock_ms() / 1000);
    emit_close(&value, '}');
    value.failed |= origin.failed;
    buf_free(&origin);
    queue_put(queue, key, &value);
}

struct reading {
    size_t left;
    struct buf *out;
};

static bool take(void *context, const struct fact *fact, struct fault *fault)
{
    cJSON *value = cJSON_ParseWithLength(fact->value, fact->len);
    const char *run_id = stored_string(value, "runId"), *origin = stored_string(value, "origin");
    struct pending_leaf pending = {
        {FACT_LOG_PENDING, "", fact->key.number},
        fact->key.number / PENDING_PER_RUN,
        events[(uint64_t)fact->key.number % PENDING_PER_RUN],
        {.entries = stored_int(value, "entries", 0),
         .head = stored_digest(value, "head"),
         .at = stored_int(value, "at", 0)},
    };
    const bool is_sound = run_id != NULL && origin != NULL && pending.event != LEAF_EVENT_COUNT;
    struct reading *reading = context;

    if (is_sound) {
        snprintf(pending.point.run_id, sizeof pending.point.run_id, "%s", run_id);
        snprintf(pending.point.origin, sizeof pending.point.origin, "%s", origin);
        buf_add(reading->out, &pending, sizeof pending);
    }
    cJSON_Delete(value);
    if (!is_sound)
        return FAULT(fault, FAULT_DAMAGED,
                     "the store's log is damaged: a pending leaf cannot be read");
    return (!reading->out->failed || FAULT_NO_MEMORY(fault)) && --reading->left > 0;
}

bool pending_read(struct store *store, size_t most, struct buf *out, struct fault *fault)
{
    return store_read_facts_from(store, SHARED_RUN, (struct fact_key){FACT_LOG_PENDING, "", 0},
                                 take, &(struct reading){most, out}, fault);
}
