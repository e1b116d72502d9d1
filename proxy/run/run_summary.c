/* The stored value is a JSON object with each count that is not 0, under its concern's name, and
 * the times in seconds. If holds can lapse, it has "firstLapse", the latest "lapses", and how many
 * holds are "lasting". */
#include "proxy/run/run_summary.h"

#include "journal/emit.h"
#include "journal/store/stored.h"

enum {
    RECENT_SECONDS = 60 * 60 /* For so long, a breach or a refusal needs attention. */
};

const char *const concern_names[] = {"outages",  "holds",    "isolated", "suspended",
                                     "breaches", "refusals", "exposed",  NULL};

/* These concerns are events, and have a time. The others are states. */
static const char *const time_names[CONCERN_COUNT] = {
    [CONCERN_BREACHES] = "lastBreachAt",
    [CONCERN_REFUSALS] = "lastRefusalAt",
};

void lapses_add(struct lapses *lapses, int64_t at)
{
    if (lapses->count == 0 || at < lapses->first)
        lapses->first = at;
    lapses->latest[lapses->count++ % MOST_LAPSES] = at;
}

void run_summary_write(struct buf *out, const struct run_summary *summary,
                       const struct lapses *lapses)
{
    emit_open(out, NULL, '{');
    if (summary->rolled_over)
        emit_bool(out, "rolledOver", true);
    for (size_t i = 0; i < CONCERN_COUNT; i++) {
        if (summary->counts[i] > 0)
            emit_int(out, concern_names[i], summary->counts[i]);
        if (summary->counts[i] > 0 && time_names[i] != NULL)
            emit_int(out, time_names[i], summary->last_at[i]);
    }
    if (lapses->count > 0) {
        emit_int(out, "lasting", summary->counts[CONCERN_HOLDS] - (int64_t)lapses->count);
        emit_int(out, "firstLapse", lapses->first);
        emit_open(out, "lapses", '[');
        for (size_t i = 0; i < lapses->count && i < MOST_LAPSES; i++)
            emit_int(out, NULL, lapses->latest[i]);
        emit_close(out, ']');
    }
    emit_close(out, '}');
}

static int64_t count_waiting_holds(const cJSON *value, int64_t now)
{
    const cJSON *lapses = cJSON_GetObjectItemCaseSensitive(value, "lapses"), *lapse;
    int64_t count = stored_int(value, "lasting", 0);

    cJSON_ArrayForEach (lapse, lapses)
        count += lapse->valuedouble > (double)now;
    return count;
}

struct run_summary run_summary_read(const struct buf *stored, int64_t now)
{
    cJSON *value = cJSON_ParseWithLength(stored->data, stored->len);
    struct run_summary summary = {cJSON_IsObject(value),
                                  .rolled_over = stored_flag(value, "rolledOver")};

    for (size_t i = 0; i < CONCERN_COUNT; i++) {
        summary.counts[i] = stored_int(value, concern_names[i], 0);
        if (time_names[i] != NULL)
            summary.last_at[i] = stored_int(value, time_names[i], 0);
    }
    if (now >= stored_int(value, "firstLapse", INT64_MAX))
        summary.counts[CONCERN_HOLDS] = count_waiting_holds(value, now);
    cJSON_Delete(value);
    return summary;
}

/* Nothing can be done in a run that has ended for good. One that was rolled over has passed its
 * states on, but its events are in no other run's summary. */
unsigned run_summary_attention(const struct run_summary *summary, bool sealed, int64_t now)
{
    unsigned attention = 0;

    for (enum concern i = 0; i < CONCERN_COUNT && (!sealed || summary->rolled_over); i++) {
        if (summary->counts[i] > 0 &&
            (time_names[i] == NULL || summary->last_at[i] > now / 1000 - RECENT_SECONDS))
            attention |= concern_bit(i);
    }
    return attention;
}

void run_summary_emit(struct buf *out, const struct run_summary *summary, bool sealed, int64_t now)
{
    const unsigned attention = run_summary_attention(summary, sealed, now);

    if (!summary->known) {
        emit_string(out, "summary", NULL);
        return;
    }
    emit_open(out, "summary", '{');
    emit_open(out, "attention", '[');
    for (enum concern i = 0; i < CONCERN_COUNT; i++) {
        if ((attention & concern_bit(i)) != 0)
            emit_string(out, NULL, concern_names[i]);
    }
    emit_close(out, ']');
    for (size_t i = 0; i < CONCERN_COUNT; i++) {
        emit_int(out, concern_names[i], summary->counts[i]);
        if (time_names[i] != NULL && summary->counts[i] > 0)
            emit_instant(out, time_names[i], summary->last_at[i]);
    }
    emit_bool(out, "rolledOver", summary->rolled_over);
    emit_close(out, '}');
}

void run_summary_emit_item(struct buf *out, const struct run_row *row,
                           const struct run_summary *summary, int64_t now)
{
    emit_open(out, NULL, '{');
    emit_string(out, "runId", row->run_id);
    emit_string(out, "alias", row->alias[0] != '\0' ? row->alias : NULL);
    emit_instant(out, "createdAt", row->created_at);
    emit_bool(out, "sealed", row->sealed);
    emit_int(out, "entries", row->entries);
    emit_digest(out, "head", &row->head);
    run_summary_emit(out, summary, row->sealed, now);
    emit_close(out, '}');
}
