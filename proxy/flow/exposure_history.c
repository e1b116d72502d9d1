/* An exposure is stored with the team while it lasts, and with the run of the restart that ends it.
 * So the only one that an agent can have had at an entry is the first of its own to end after that
 * entry, or else the one that it has now. It had that one if it had begun by then. */
#include "proxy/flow/exposure_history.h"

#include "journal/emit.h"
#include "journal/export/links.h"
#include "journal/replay.h"
#include "journal/store/stored.h"

#include <stdlib.h>
#include <string.h>

enum {
    READS_A_RUN = 32 /* What the questions about one run count as. */
};

struct history {
    struct store *store;
    const struct run_row *row; /* The run that is asked about. */
    int64_t seq;
    bool at_end;                /* No restart in that run can have come after the entry. */
    const struct names *agents; /* Its members. */
    struct first_exposure {
        cJSON *path; /* NULL while none is known. */
        bool ended;
    } * firsts;         /* By member. */
    struct buf later;   /* The ids of the later runs, each with its NUL. */
    int64_t reads_left; /* Below 0 once the search has been given up. */
    bool out_of_memory;
};

static bool take_exposure(struct history *history, const char *name, const cJSON *value, bool ended)
{
    const cJSON *path = cJSON_GetObjectItemCaseSensitive(value, "path");
    struct first_exposure *first;
    uint32_t agent;

    if (!names_find(history->agents, name, &agent) || (first = &history->firsts[agent])->ended)
        return true;
    cJSON_Delete(first->path);
    first->path = cJSON_Duplicate(path, true);
    first->ended = ended;
    history->out_of_memory |= first->path == NULL;
    return cJSON_GetArraySize(path) > 0;
}

static bool take_past_exposure(void *context, const struct fact_key *key, const cJSON *value)
{
    struct history *history = context;

    return --history->reads_left >= 0 &&
           ((history->later.len == 0 && key->number <= history->seq) ||
            take_exposure(history, key->name, value, true));
}

static bool take_present_exposure(void *context, const struct fact_key *key, const cJSON *value)
{
    return take_exposure(context, key->name, value, false);
}

/* Each exposure is read before the place to which it moves, so a restart or a rollover meanwhile
 * hides none. `link` is left with the id of a deleted successor, or an empty one. */
static bool read_line(struct history *history, struct run_row *link, struct fault *fault)
{
    struct store *store = history->store;
    struct run_row row = *history->row, next;

    for (;; row = next) {
        struct fault cause = {0};

        row.sealed = true; /* It may be by now. */
        if (!stored_objects(store, row.key, (struct fact_key){.kind = FACT_EXPOSURE},
                            take_present_exposure, history, fault) ||
            (!(history->at_end && history->later.len == 0) &&
             !stored_objects(store, row.key, (struct fact_key){.kind = FACT_PAST_EXPOSURE},
                             take_past_exposure, history, fault)) ||
            !links_read_successor(store, &row, link, fault) || !store_goes_on(store, fault))
            return false;
        if (link->run_id[0] == '\0')
            return true;
        if ((history->reads_left -= READS_A_RUN) < 0)
            return false;
        if (!links_find_successor(store, &row, link->run_id, &next, &cause))
            return cause.kind == FAULT_NOT_FOUND || FAULT(fault, cause.kind, "%s", cause.detail);
        buf_add(&history->later, next.run_id, strlen(next.run_id) + 1);
    }
}

static bool had_begun(const struct history *history, const cJSON *path)
{
    const cJSON *last = cJSON_GetArrayItem(path, cJSON_GetArraySize(path) - 1);
    const char *run_id = stored_string(last, "runId");

    if (run_id == NULL)
        return false;
    if (strcmp(run_id, history->row->run_id) == 0)
        return stored_int(last, "seq", 0) <= history->seq;
    for (size_t at = 0; at < history->later.len; at += strlen(history->later.data + at) + 1) {
        if (strcmp(run_id, history->later.data + at) == 0)
            return false;
    }
    return true;
}

static void emit_history(struct buf *out, const struct history *history, const struct run_row *link)
{
    emit_open(out, NULL, '{');
    emit_int(out, "seq", history->seq);
    emit_open(out, "exposures", '[');
    for (uint32_t agent = 0; agent < history->agents->count; agent++) {
        const struct first_exposure *first = &history->firsts[agent];

        if (first->path == NULL || !had_begun(history, first->path))
            continue;
        emit_open(out, NULL, '{');
        emit_string(out, "agent", history->agents->items[agent]);
        emit_bool(out, "ended", first->ended);
        emit_canonical(out, "path", first->path);
        emit_close(out, '}');
    }
    emit_close(out, ']');
    if (link->run_id[0] == '\0') {
        emit_string(out, "unfollowed", NULL);
    } else {
        emit_open(out, "unfollowed", '{');
        emit_string(out, "runId", link->run_id);
        emit_string(out, "why", "deleted");
        emit_close(out, '}');
    }
    emit_close(out, '}');
}

bool exposure_history_write(struct store *store, const struct run_row *row, int64_t seq,
                            int64_t most_reads, struct buf *out, struct fault *fault)
{
    struct journal journal = {0};
    struct history history = {.store = store,
                              .row = row,
                              .seq = seq == EXPOSURES_AT_END ? row->entries - 1 : seq,
                              .at_end = seq == EXPOSURES_AT_END,
                              .agents = &journal.header.agents,
                              .reads_left = most_reads};
    struct run_row link;
    const bool ok =
        replay_begin(&journal, store, row, row->entries, fault) &&
        ((history.firsts = calloc(history.agents->count + 1, sizeof *history.firsts)) != NULL ||
         FAULT_NO_MEMORY(fault)) &&
        read_line(&history, &link, fault) &&
        (!(history.out_of_memory || history.later.failed) || FAULT_NO_MEMORY(fault));

    if (ok)
        emit_history(out, &history, &link);
    else if (history.reads_left < 0)
        *fault = (struct fault){0}; /* A visitor that stops is taken to have met damage. */
    for (size_t i = 0; history.firsts != NULL && i < history.agents->count; i++)
        cJSON_Delete(history.firsts[i].path);
    free(history.firsts);
    buf_free(&history.later);
    journal_free(&journal);
    return ok;
}
