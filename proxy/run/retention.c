/* FACT_RETENTION has the setting's members, and "runId", "alias", "lineBeganAt", "place",
 * "beganAt", "firstEntries", "automatic" and "sealedAt". The commits that make and seal the run
 * write it. */
#include "proxy/run/retention.h"

#include "journal/emit.h"
#include "proxy/run/component.h"

#include <stdio.h>

#define HOUR_MS (60.0 * 60 * 1000)

enum {
    MOST_DAYS = 36500,
    /* No run rolls over sooner, so that an agent's flood cannot make runs without limit. */
    SHORTEST_LIFE_MS = 1000,
};

static const struct fact_key own_key = {FACT_RETENTION, "", 0};
static const struct retention_observer *observer;

void retention_observe(const struct retention_observer *new_observer)
{
    observer = new_observer;
}

void retention_note_run(const struct run *run)
{
    if (run->retention->is_set && observer != NULL)
        observer->changed(run);
}

void retention_note_removal(const char *run_id)
{
    if (observer != NULL)
        observer->removed(run_id);
}

const struct retention *retention_of(const struct run *run)
{
    return run->retention;
}

bool retention_lacks_archive(const struct retention *retention)
{
    return retention->is_set && retention->keep_days >= 0 && observer != NULL &&
           !observer->archives;
}

void retention_check_alias(struct input in, const cJSON *settings, const struct run_row *row)
{
    if (input_get(settings, "retention") == NULL || row->alias[0] != '\0')
        return;
    input_visit(in, input_get(settings, "retention"));
    problem_set(
        in.problem, in.invalid,
        "\"retention\" needs a run that is made with an \"alias\", by which its agents find "
        "each successor");
}

int64_t retention_aged_at(const struct retention *retention)
{
    return retention->rollover_hours > 0
               ? retention->began_at + (int64_t)(retention->rollover_hours * HOUR_MS)
               : RETENTION_NEVER;
}

int64_t retention_rollover_at(const struct retention *retention, int64_t entries)
{
    const int64_t soonest = retention->began_at + SHORTEST_LIFE_MS;
    const int64_t aged_at = retention_aged_at(retention);
    const bool has_grown = entries > retention->first_entries;

    /* A clock that has been put back must not keep a full run open. */
    if (has_grown && retention->rollover_entries > 0 && entries >= retention->rollover_entries)
        return journal_clock_ms() < retention->began_at ? 0 : soonest;
    if (!has_grown && retention->is_automatic)
        return RETENTION_NEVER;
    return aged_at > soonest ? aged_at : soonest;
}

int64_t retention_deletion_at(const struct retention *retention)
{
    return retention->is_set && retention->sealed_at > 0 && retention->keep_days >= 0
               ? retention->sealed_at + (int64_t)(retention->keep_days * 24 * HOUR_MS)
               : RETENTION_NEVER;
}

void retention_emit_settings(struct buf *out, const struct retention *retention)
{
    if (retention->rollover_hours > 0)
        emit_real(out, "rolloverHours", retention->rollover_hours);
    if (retention->rollover_entries > 0)
        emit_int(out, "rolloverEntries", retention->rollover_entries);
    if (retention->keep_days >= 0)
        emit_real(out, "keepDays", retention->keep_days);
}

static void read_settings(struct input in, const cJSON *own, struct retention *out)
{
    const cJSON *hours = input_get(own, "rolloverHours");

    out->is_set = own != NULL;
    if (cJSON_IsNumber(hours) && hours->valuedouble > 0 && hours->valuedouble <= MOST_DAYS * 24)
        out->rollover_hours = hours->valuedouble;
    else if (hours != NULL)
        input_reject(in, hours, "a number above 0, and at most 876000");
    out->rollover_entries = input_int(in, input_get(own, "rolloverEntries"), 1, INPUT_INT_MAX, 0);
    out->keep_days = input_real(in, input_get(own, "keepDays"), 0, MOST_DAYS, -1);
}

bool retention_parse(const char *text, size_t len, struct retention *out)
{
    const struct input in = {&(struct problem){0}, PROBLEM_INVALID_REQUEST};
    cJSON *value = cJSON_ParseWithLength(text, len);

    *out = (struct retention){
        .line_began_at = input_int(in, input_get(value, "lineBeganAt"), 0, INPUT_INT_MAX, 0),
        .place = input_int(in, input_get(value, "place"), 0, INPUT_INT_MAX, 0),
        .began_at = input_int(in, input_get(value, "beganAt"), 0, INPUT_INT_MAX, 0),
        .first_entries = stored_int(value, "firstEntries", 0),
        .is_automatic = stored_flag(value, "automatic"),
        .sealed_at = input_int(in, input_get(value, "sealedAt"), 0, INPUT_INT_MAX, 0),
    };
    read_settings(in, value, out);
    snprintf(out->run_id, sizeof out->run_id, "%s",
             input_string(in, input_get(value, "runId"), ""));
    snprintf(out->alias, sizeof out->alias, "%s", input_string(in, input_get(value, "alias"), ""));
    cJSON_Delete(value);
    return input_ok(in) && out->run_id[0] != '\0';
}

static bool take_fact(void *out, const struct fact *fact, struct fault *fault)
{
    return retention_parse(fact->value, fact->len, out) ||
           FAULT(fault, FAULT_DAMAGED, "the run's stored retention is damaged");
}

bool retention_read(struct store *store, int64_t run, struct retention *out, struct fault *fault)
{
    *out = (struct retention){0};
    return store_read_facts(store, run, own_key, take_fact, out, fault);
}

static void save(struct run *run)
{
    const struct retention *retention = run->retention;
    struct buf value = {0};

    emit_open(&value, NULL, '{');
    retention_emit_settings(&value, retention);
    emit_string(&value, "runId", retention->run_id);
    emit_string(&value, "alias", retention->alias);
    emit_int(&value, "lineBeganAt", retention->line_began_at);
    emit_int(&value, "place", retention->place);
    emit_int(&value, "beganAt", retention->began_at);
    emit_int(&value, "firstEntries", retention->first_entries);
    emit_bool(&value, "automatic", retention->is_automatic);
    emit_int(&value, "sealedAt", retention->sealed_at);
    emit_close(&value, '}');
    queue_put(run_queue(run), own_key, &value);
}

/* `before` is the predecessor's retention, which may not be set. */
static void begin(struct run *run, const struct retention *before, bool is_automatic)
{
    struct retention *retention = run->retention;

    if (!retention->is_set)
        return;
    memcpy(retention->run_id, run_row(run)->run_id, sizeof retention->run_id);
    memcpy(retention->alias, run_row(run)->alias, sizeof retention->alias);
    retention->began_at = journal_clock_ms();
    retention->line_began_at = before->is_set ? before->line_began_at : retention->began_at;
    retention->place = before->is_set ? before->place + 1 : 1;
    retention->first_entries = run_entry_count(run);
    retention->is_automatic = is_automatic;
    save(run);
}

void retention_begin_successor(struct run *next, const struct run *old, bool is_automatic)
{
    begin(next, old->retention, is_automatic);
}

static void configure(struct run *run, struct input in, const cJSON *settings)
{
    read_settings(in,
                  input_object(in, input_get(settings, "retention"),
                               WORDS("rolloverHours", "rolloverEntries", "keepDays")),
                  run->retention);
}

static void create(struct run *run)
{
    if (run_row(run)->predecessor == 0)
        begin(run, &(struct retention){0}, false);
}

static bool load(struct run *run, struct store *store, struct fault *fault)
{
    return !run->retention->is_set ||
           retention_read(store, run_row(run)->key, run->retention, fault);
}

/* A clock that has been put back must not make the seal look older than the run's last entry. */
static void seal(struct run *run)
{
    const int64_t now = journal_clock_ms(), last = walk_time(run->journal.walk) * 1000;

    if (!run->retention->is_set)
        return;
    run->retention->sealed_at = now > last ? now : last;
    save(run);
}

const struct component retention_component = {
    .size = sizeof(struct retention),
    .configure = configure,
    .create = create,
    .load = load,
    .seal = seal,
};
