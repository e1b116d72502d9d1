#include "proxy/content/keeping.h"

#include "journal/emit.h"
#include "proxy/content/queue.h"
#include "proxy/http/server.h"
#include "proxy/run/component.h"
#include "proxy/run/registry.h"
#include "proxy/run/retention.h"

#define DAY_MS (24.0 * 60 * 60 * 1000)

enum {
    MOST_DAYS = 36500
};

struct keeping {
    double days; /* 0 without the setting. */
    int64_t bytes, missed;
    int64_t unsaved; /* Pieces that were missed, and that the store has yet to count. */
    int64_t saving;  /* Those of them that are in the queue. */
};

bool run_keeps(const struct run *run)
{
    return run->keeping != NULL && run->keeping->days > 0;
}

void keeping_add_entry(struct run *run, const struct entry *entry, const struct buf *body)
{
    if (run_keeps(run) && (entry->event == EVENT_DELIVERY || entry->event == EVENT_REFUSAL))
        content_keep(run, run_row(run)->key,
                     &(struct kept_piece){entry->seq, PART_BODY, entry->body_digest,
                                          .bytes = body != NULL ? (int64_t)body->len : 0},
                     body != NULL ? buf_text(body) : NULL);
}

void keeping_emit(struct buf *out, const struct run *run)
{
    if (!run_keeps(run))
        return;
    emit_open(out, "keep", '{');
    emit_real(out, "days", run->keeping->days);
    emit_int(out, "bytes", run->keeping->bytes);
    emit_int(out, "notKept", run->keeping->missed + run->keeping->unsaved);
    emit_close(out, '}');
}

static struct keeping *find(const char *id)
{
    const struct run *run = registry_find(id);

    return run != NULL ? run->keeping : NULL;
}

void keeping_note_missed(const char *run_id, int64_t count)
{
    struct keeping *keeping = find(run_id);

    if (keeping != NULL)
        keeping->unsaved += count;
}

void keeping_note_counted(const char *run_id, int64_t count, bool saved)
{
    struct keeping *keeping = find(run_id);

    if (keeping == NULL || keeping->saving != count)
        return;
    keeping->unsaved -= saved ? count : 0;
    keeping->saving = 0;
}

void keeping_note_ledger(const struct kept_ledger *ledger)
{
    struct keeping *keeping = find(ledger->run_id);

    if (keeping != NULL) {
        keeping->bytes = ledger->bytes;
        keeping->missed = ledger->missed;
    }
    if (ledger->due == 0)
        retention_note_removal(ledger->run_id);
}

static void configure(struct run *run, struct input in, const cJSON *settings)
{
    const cJSON *keep = input_object(in, input_get(settings, "keep"), WORDS("days"));
    const cJSON *days = keep != NULL ? input_need(in, keep, "days") : NULL;

    if (days == NULL)
        return;
    if (cJSON_IsNumber(days) && days->valuedouble > 0 && days->valuedouble <= MOST_DAYS)
        run->keeping->days = days->valuedouble;
    else
        input_reject(in, days, "a number above 0, and at most 36500");
}

static void create(struct run *run)
{
    struct kept_ledger ledger = {
        .lifetime = 1 + (int64_t)(run->keeping->days * DAY_MS), .first_id = 1, .next_id = 1};
    struct buf value = {0};

    if (!run_keeps(run))
        return;
    snprintf(ledger.run_id, sizeof ledger.run_id, "%s", run_id(run));
    kept_ledger_write(&ledger, &value);
    queue_put(run_queue(run), (struct fact_key){FACT_KEPT_LEDGER, "", 0}, &value);
}

/* A damaged ledger stops no run. */
static bool load(struct run *run, struct store *store, struct fault *fault)
{
    struct kept_ledger ledger = {0};
    struct fault own = {0};

    if (run_keeps(run) && !kept_ledger_read(store, run_row(run)->key, &ledger, NULL, &own) &&
        own.kind != FAULT_DAMAGED)
        return FAULT(fault, own.kind, "%s", own.detail);
    run->keeping->bytes = ledger.bytes;
    run->keeping->missed = ledger.missed;
    return true;
}

/* A stopping server tries once, since it sweeps for as long as there is something to write. */
static void sweep(struct run *run)
{
    struct keeping *keeping = run->keeping;

    if (keeping->unsaved == 0 || keeping->saving > 0 ||
        !content_count_missed(run, keeping->unsaved))
        return;
    keeping->saving = keeping->unsaved;
    if (server_is_stopping())
        keeping->unsaved = keeping->saving = 0;
}

const struct component keeping_component = {.size = sizeof(struct keeping),
                                            .configure = configure,
                                            .create = create,
                                            .load = load,
                                            .sweep = sweep};
