#include "journal/log/logged_run.h"

#include "journal/replay.h"
#include "journal/store/stored.h"
#include "verifier/base/emit.h"
#include "verifier/evidence/checkpoint.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct head_reading {
    struct journal journal;
    struct digest *head;
    bool found;
};

static bool take_head(void *context, const struct fact *entry, struct fault *fault)
{
    struct head_reading *reading = context;
    const struct shaped_entry *shaped;

    if ((reading->found = replay_read_entry(&reading->journal, entry, &shaped, fault)))
        *reading->head = shaped->digest;
    return false;
}

bool run_point_read(struct store *store, const struct run_row *row, int64_t entries,
                    struct run_point *out, struct fault *fault)
{
    struct head_reading reading = {.head = &out->head, .found = entries == row->entries};
    struct buf origin = {0};
    bool ok;

    *out =
        (struct run_point){.entries = entries, .head = row->head, .at = journal_clock_ms() / 1000};
    memcpy(out->run_id, row->run_id, sizeof out->run_id);
    ok = replay_begin(&reading.journal, store, row, entries, fault) &&
         (reading.found ||
          store_read_entries(store, row->key, entries - 1, entries, take_head, &reading, fault)) &&
         (reading.found ||
          FAULT(fault, FAULT_DAMAGED, "the stored journal of run %s has lost entry %" PRId64,
                row->run_id, entries - 1));
    if (ok) {
        checkpoint_write_origin(&origin, &reading.journal.header, &reading.journal.declared);
        ok = !origin.failed || FAULT_NO_MEMORY(fault);
    }
    if (ok)
        snprintf(out->origin, sizeof out->origin, "%s", buf_text(&origin));
    buf_free(&origin);
    journal_free(&reading.journal);
    return ok;
}

static bool parse_run(void *context, const struct fact *fact, struct fault *fault)
{
    cJSON *value = cJSON_ParseWithLength(fact->value, fact->len);
    const char *run_id = stored_string(value, "runId"), *origin = stored_string(value, "origin");
    struct logged_run *run = context;

    *run = (struct logged_run){
        .use = run_id != NULL ? stored_int(value, "use", 0) : 0,
        .found = stored_flag(value, "found"),
        .entries = stored_int(value, "entries", 0),
        .first = {fact->key.number, stored_int(value, "firstAt", 0)},
        .sealed = {stored_int(value, "sealed", NO_LEAF), stored_int(value, "sealedAt", 0)},
        .deleted = {stored_int(value, "deleted", NO_LEAF), stored_int(value, "deletedAt", 0)},
        .salt = stored_digest(value, "salt"),
    };
    snprintf(run->run_id, sizeof run->run_id, "%s", run_id != NULL ? run_id : "");
    snprintf(run->origin, sizeof run->origin, "%s", origin != NULL ? origin : "");
    cJSON_Delete(value);
    return run->use > 0 ||
           FAULT(fault, FAULT_DAMAGED, "the store's log is damaged: a run cannot be read");
}

bool logged_run_find(struct store *store, const char *run_id, struct logged_run *out,
                     struct fault *fault)
{
    int64_t first;

    *out = (struct logged_run){0};
    return place_read(store, (struct fact_key){FACT_LOG_PLACE, run_id, 0}, &first, fault) &&
           (first == NO_LEAF ||
            store_read_facts(store, SHARED_RUN, (struct fact_key){FACT_LOG_RUN, "", first},
                             parse_run, out, fault));
}

struct listing {
    size_t left;
    struct buf *out;
};

static bool list_run(void *context, const struct fact *fact, struct fault *fault)
{
    struct listing *listing = context;
    struct logged_run run;

    if (!parse_run(&run, fact, fault))
        return false;
    buf_add(listing->out, &run, sizeof run);
    return (!listing->out->failed || FAULT_NO_MEMORY(fault)) && --listing->left > 0;
}

bool logged_runs_read(struct store *store, int64_t from, size_t most, struct buf *out,
                      struct fault *fault)
{
    return store_read_facts_from(store, SHARED_RUN, (struct fact_key){FACT_LOG_RUN, "", from},
                                 list_run, &(struct listing){most, out}, fault);
}

void logged_run_put(const struct logged_run *run, bool is_latest, struct change *change)
{
    const struct fact_key key = {FACT_LOG_RUN, "", run->first.index};
    struct buf value = {0};

    emit_open(&value, NULL, '{');
    emit_string(&value, "runId", run->run_id);
    emit_int(&value, "use", run->use);
    emit_bool(&value, "found", run->found);
    emit_int(&value, "entries", run->entries);
    emit_int(&value, "firstAt", run->first.at);
    emit_int(&value, "sealed", run->sealed.index);
    emit_int(&value, "sealedAt", run->sealed.at);
    emit_int(&value, "deleted", run->deleted.index);
    emit_int(&value, "deletedAt", run->deleted.at);
    if (logged_run_is_live(run)) {
        emit_digest(&value, "salt", &run->salt);
        emit_string(&value, "origin", run->origin);
    }
    emit_close(&value, '}');
    change_add(change, &(struct write){WRITE_FACT, .fact = {key, value.data, value.len}});
    change->writes.failed |= value.failed;
    buf_free(&value);
    if (is_latest)
        place_put((struct fact_key){FACT_LOG_PLACE, run->run_id, 0}, run->first.index, change);
}

struct fact_key place_key(const struct logged_run *run, int64_t entries, char name[PLACE_NAME_SIZE])
{
    snprintf(name, PLACE_NAME_SIZE, "%s %" PRId64, run->run_id, run->use);
    return (struct fact_key){FACT_LOG_PLACE, name, entries};
}

static bool take_place(void *index, const struct fact *fact, struct fault *fault)
{
    (void)fault;
    *(int64_t *)index = strtoll(fact->value, NULL, 10);
    return false;
}

bool place_read(struct store *store, struct fact_key key, int64_t *index, struct fault *fault)
{
    *index = NO_LEAF;
    return store_read_facts(store, SHARED_RUN, key, take_place, index, fault);
}

void place_put(struct fact_key key, int64_t index, struct change *change)
{
    char text[24];
    const int len = snprintf(text, sizeof text, "%" PRId64, index);

    change_add(change, &(struct write){WRITE_FACT, .fact = {key, text, (size_t)len}});
}
