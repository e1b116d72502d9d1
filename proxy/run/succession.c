#include "proxy/run/succession.h"

#include "journal/emit.h"
#include "journal/export/links.h"
#include "proxy/run/answers.h"
#include "proxy/run/component.h"
#include "proxy/run/provenance.h"

#include <stdio.h>
#include <string.h>

enum {
    RECALL_SECONDS = 60 * 60,
    PAST_DATA_BYTES = 128 * 1024,
};

/* A run's place in a line of rollovers. A run id is empty for none. */
struct succession {
    struct run_row predecessor; /* Only its id and its end. */
    int64_t predecessors[MOST_PREDECESSORS];
    struct buf past_data; /* The predecessor's provenance_bits, from this seq on. */
    int64_t past_data_from;
    char successor[RUN_NAME_MAX + 1];
    bool under_way;
    struct run *next;
    struct run *giver; /* The run itself while it is among the givers, and otherwise NULL. */
    LIST_ENTRY(succession) link;
};

/* The runs that are rolling over, and whose successor has not begun to load. */
static LIST_HEAD(, succession) givers;

static void stop_giving(struct succession *succession)
{
    if (succession->giver != NULL)
        LIST_REMOVE(succession, link);
    succession->giver = NULL;
}

struct run *succession_take_giver(const char *successor_id)
{
    struct succession *each = LIST_FIRST(&givers);
    struct run *giver;

    while (each != NULL && strcmp(each->successor, successor_id) != 0)
        each = LIST_NEXT(each, link);
    if (each == NULL)
        return NULL;
    giver = each->giver;
    stop_giving(each);
    return run_is_broken(giver) ? NULL : giver;
}

const char *run_successor_id(const struct run *run)
{
    return run->succession->successor[0] != '\0' ? run->succession->successor : NULL;
}

bool run_has_predecessor(const struct run *run)
{
    return run->succession->predecessor.run_id[0] != '\0';
}

const int64_t *run_predecessors(const struct run *run)
{
    return run->succession->predecessors;
}

static void emit_end(struct buf *out, const char *key, const struct run_row *row)
{
    emit_open(out, key, '{');
    emit_string(out, "runId", row->run_id);
    emit_int(out, "entries", row->entries);
    emit_digest(out, "head", &row->head);
    emit_close(out, '}');
}

/* Has each run name the other. */
static void inherit(struct run *next, struct run *old)
{
    const struct buf *bits = provenance_bits(old);
    const size_t skipped = bits->len > PAST_DATA_BYTES ? bits->len - PAST_DATA_BYTES : 0;
    struct buf value = {0};

    old->succession->under_way = true;
    old->succession->giver = old;
    LIST_INSERT_HEAD(&givers, old->succession, link);
    snprintf(old->succession->successor, sizeof old->succession->successor, "%s", run_id(next));
    emit_open(&value, NULL, '{');
    emit_string(&value, "runId", run_id(next));
    emit_close(&value, '}');
    queue_put(run_queue(old), (struct fact_key){.kind = FACT_SUCCESSOR}, &value);
    emit_end(&value, NULL, run_row(old));
    queue_put(run_queue(next), (struct fact_key){.kind = FACT_PREDECESSOR}, &value);
    if (bits->len == 0)
        return;
    buf_add(&value, bits->data + skipped, bits->len - skipped);
    queue_put(run_queue(next), (struct fact_key){FACT_PAST_DATA, NULL, (int64_t)skipped * 8},
              &value);
}

bool succession_is_stored(struct store *store, const struct run_row *row, bool *superseded,
                          struct fault *fault)
{
    struct run_row successor;
    const bool ok = links_read_successor(store, row, &successor, fault);

    *superseded = successor.run_id[0] != '\0';
    return ok;
}

static bool read_past_data(void *context, const struct fact *fact, struct fault *fault)
{
    struct succession *succession = context;

    succession->past_data_from = fact->key.number;
    buf_add(&succession->past_data, fact->value, fact->len);
    return !succession->past_data.failed || FAULT_NO_MEMORY(fault);
}

/* Finds the predecessor, and the runs before it that ended lately. A deleted run ends the search.
 */
static bool find_predecessors(struct succession *succession, struct store *store,
                              struct fault *fault)
{
    struct run_row end = succession->predecessor, row;

    for (size_t i = 0; i < MOST_PREDECESSORS && end.run_id[0] != '\0'; i++) {
        struct fault missing = {0};

        if (!store_find_run(store, end.run_id, &row, &missing) && missing.kind != FAULT_NOT_FOUND) {
            *fault = missing;
            return false;
        }
        if (row.key == 0 || !digest_equal(&row.head, &end.head))
            break;
        succession->predecessors[i] = row.key;
        if (journal_clock_ms() / 1000 - row.created_at > ANSWER_SECONDS)
            break;
        if (!links_read_predecessor(store, row.key, &end, fault))
            return false;
    }
    return true;
}

static bool load(struct run *run, struct store *store, struct fault *fault)
{
    const struct run_row *row = run_row(run);
    struct succession *succession = run->succession;
    struct run_row successor = {0};

    if (!links_read_predecessor(store, row->key, &succession->predecessor, fault) ||
        !links_read_successor(store, row, &successor, fault))
        return false;
    snprintf(succession->successor, sizeof succession->successor, "%s", successor.run_id);
    return succession->predecessor.run_id[0] == '\0' ||
           (find_predecessors(succession, store, fault) &&
            store_read_facts(store, row->key, (struct fact_key){.kind = FACT_PAST_DATA},
                             read_past_data, succession, fault));
}

void succession_emit(struct buf *out, const struct run *run)
{
    const struct succession *succession = run->succession;

    if (succession->predecessor.run_id[0] != '\0')
        emit_end(out, "predecessor", &succession->predecessor);
    else
        emit_string(out, "predecessor", NULL);
    emit_string(out, "successor", run_successor_id(run));
}

bool succession_recalls(const struct run *run, int64_t seq)
{
    return seq >= 0 && seq < run->succession->predecessor.entries &&
           journal_now(&run->journal) - run_row(run)->created_at < RECALL_SECONDS;
}

bool succession_recalls_data(const struct run *run, int64_t seq)
{
    const struct succession *succession = run->succession;

    return succession_recalls(run, seq) && seq >= succession->past_data_from &&
           provenance_bit(&succession->past_data, seq - succession->past_data_from);
}

struct run *run_successor(const struct run *run)
{
    return run->succession->next;
}

bool run_is_rolling_over(const struct run *run)
{
    return run->succession->under_way;
}

void succession_finish(struct run *old, struct run *next)
{
    stop_giving(old->succession);
    old->succession->under_way = false;
    old->succession->next = next;
}

struct run *succession_detach(struct run *run)
{
    struct run *next;

    if (run->succession == NULL) /* The run failed to load. */
        return NULL;
    next = run->succession->next;
    run->succession->next = NULL;
    return next;
}

static void free_state(struct run *run)
{
    stop_giving(run->succession);
    buf_free(&run->succession->past_data);
}

const struct component succession_component = {
    .size = sizeof(struct succession),
    .load = load,
    .inherit = inherit,
    .free = free_state,
};
