/* Hands each call to the backend that the store was opened with. */
#include "journal/store/store_backend.h"

#include <string.h>

bool store_is_shared(const char *place)
{
    return strncmp(place, "postgresql://", 13) == 0 || strncmp(place, "postgres://", 11) == 0;
}

struct store *store_open(const char *place, enum store_mode mode, struct fault *fault)
{
    if (!store_is_shared(place))
        return sqlite_store_open(place, mode, fault);
#ifdef CORDON_POSTGRES
    return postgres_store_open(place, mode, fault);
#else
    fault_set(fault, FAULT_UNAVAILABLE,
              "this build has no PostgreSQL store: install libpq and build it again with "
              "-DCORDON_POSTGRES=ON");
    return NULL;
#endif
}

void store_close(struct store *store)
{
    if (store != NULL)
        store->backend->close(store);
}

bool store_commit(struct store *store, struct change *changes, struct fault *fault)
{
    return store->backend->commit(store, changes, fault);
}

bool store_commit_beside(struct store *store, struct change *change, const struct fact *guard,
                         const struct buf *before, struct fault *fault)
{
    return store->backend->commit_beside(store, change, guard, before, fault);
}

bool store_purge(struct store *store, bool *more, struct fault *fault)
{
    return store->backend->purge(store, more, fault);
}

bool store_purge_part(struct store *store, const char *name, const char *since, bool *more,
                      struct fault *fault)
{
    return store->backend->purge_part(store, name, since, more, fault);
}

bool store_reclaim(struct store *store, enum reclaiming *state, struct fault *fault)
{
    return store->backend->reclaim == NULL || store->backend->reclaim(store, state, fault);
}

void store_heed(struct store *store, const atomic_bool *cancelled)
{
    store->cancelled = cancelled;
}

bool store_goes_on(const struct store *store, struct fault *fault)
{
    return store->cancelled == NULL || !atomic_load(store->cancelled) ||
           FAULT(fault, FAULT_UNAVAILABLE,
                 "the work was given up, since the client left or the proxy is stopping");
}

static bool copy_row(void *out, const struct run_row *row, struct fault *fault)
{
    (void)fault;
    *(struct run_row *)out = *row;
    return false;
}

bool store_find_run(struct store *store, const char *name, struct run_row *out, struct fault *fault)
{
    const struct runs_query query = {RUNS_NAMED, .name = name};

    out->key = 0;
    if (!store->backend->read_runs(store, &query, copy_row, out, fault))
        return false;
    return out->key != 0 || FAULT(fault, FAULT_NOT_FOUND, "there is no run named \"%s\"", name);
}

bool store_find_token(struct store *store, const char *name, struct run_row *out,
                      struct fault *fault)
{
    const struct runs_query query = {RUNS_WITH_TOKEN, .name = name};

    out->key = 0;
    return store->backend->read_runs(store, &query, copy_row, out, fault);
}

bool store_list_runs(struct store *store, int64_t after_key, int64_t limit, run_visitor *visit,
                     void *context, struct fault *fault)
{
    const struct runs_query query = {RUNS_AFTER, .after = after_key, .limit = limit};

    return store->backend->read_runs(store, &query, visit, context, fault);
}

bool store_list_summaries(struct store *store, int64_t after_key, int64_t limit,
                          struct buf *summary, run_visitor *visit, void *context,
                          struct fault *fault)
{
    const struct runs_query query = {RUNS_WITH_SUMMARIES, .after = after_key, .limit = limit,
                                     .summary = summary};

    return store->backend->read_runs(store, &query, visit, context, fault);
}

bool store_list_watched_runs(struct store *store, run_visitor *visit, void *context,
                             struct fault *fault)
{
    const struct runs_query query = {.which = RUNS_WATCHED};

    return store->backend->read_runs(store, &query, visit, context, fault);
}

struct heedful {
    const struct store *store;
    fact_visitor *visit;
    void *context;
};

static bool visit_unless_cancelled(void *context, const struct fact *entry, struct fault *fault)
{
    const struct heedful *heedful = context;

    return store_goes_on(heedful->store, fault) && heedful->visit(heedful->context, entry, fault);
}

bool store_read_entries(struct store *store, int64_t run, int64_t from, int64_t to,
                        fact_visitor *visit, void *context, struct fault *fault)
{
    const struct rows_query rows = {ROWS_OF_JOURNAL, run, {.number = from}, to - 1};

    return store->backend->read_rows(store, &rows, visit_unless_cancelled,
                                     &(struct heedful){store, visit, context}, fault);
}

static bool copy_number(void *number, const struct fact *fact, struct fault *fault)
{
    (void)fault;
    *(int64_t *)number = fact->key.number;
    return false;
}

/* Looks for a kind of the team's where the team has it. */
static bool read_facts(struct store *store, struct rows_query rows, fact_visitor *visit,
                       void *context, struct fault *fault)
{
    const struct rows_query team = {ROWS_OF_KIND, rows.run, {.kind = FACT_TEAM}, 0};

    return (!team_has_kind(rows.first.kind) ||
            store->backend->read_rows(store, &team, copy_number, &rows.run, fault)) &&
           store->backend->read_rows(store, &rows, visit, context, fault);
}

bool store_read_facts(struct store *store, int64_t run, struct fact_key query, fact_visitor *visit,
                      void *context, struct fault *fault)
{
    struct rows_query rows = {ROWS_OF_NAME, run, query,
                              query.number == FACT_ANY_NUMBER ? INT64_MAX : query.number};

    if (query.name == NULL)
        rows.which = query.kind == NULL ? ROWS_OF_RUN : ROWS_OF_KIND;
    return read_facts(store, rows, visit, context, fault);
}

bool store_read_facts_from(struct store *store, int64_t run, struct fact_key query,
                           fact_visitor *visit, void *context, struct fault *fault)
{
    const struct rows_query rows = {ROWS_OF_NAME, run, query, INT64_MAX};

    return read_facts(store, rows, visit, context, fault);
}

bool store_list_keys(struct store *store, int64_t run, const char *kind, fact_visitor *visit,
                     void *context, struct fault *fault)
{
    const struct rows_query rows = {ROWS_KEYS_OF_KIND, run, {.kind = kind}, 0};

    return read_facts(store, rows, visit, context, fault);
}

bool store_read_all_runs(struct store *store, const char *kind, fact_visitor *visit, void *context,
                         struct fault *fault)
{
    const struct rows_query rows = {ROWS_OF_ALL_RUNS, 0, {.kind = kind}, 0};

    return store->backend->read_rows(store, &rows, visit, context, fault);
}

static bool copy_value(void *context, const struct fact *fact, struct fault *fault)
{
    struct buf *out = context;

    buf_add(out, fact->value, fact->len);
    if (out->failed)
        (void)FAULT_NO_MEMORY(fault);
    return false;
}

bool store_read_value(struct store *store, int64_t run, struct fact_key query, struct buf *out,
                      struct fault *fault)
{
    return store_read_facts(store, run, query, copy_value, out, fault);
}

bool store_begin(struct store *store, struct fault *fault)
{
    return store->backend->begin(store, fault);
}

bool store_end(struct store *store, struct fault *fault)
{
    return store->backend->end(store, fault);
}

bool store_renew(struct store *store, struct peer *self, int64_t lease_ms, struct buf *nodes,
                 struct fault *fault)
{
    return store->backend->renew(store, self, lease_ms, nodes, fault);
}

bool store_resign(struct store *store, int64_t node, struct fault *fault)
{
    return store->backend->resign(store, node, fault);
}

bool store_claim(struct store *store, struct run_row *row, int64_t node, struct fault *fault)
{
    return store->backend->claim(store, row, node, fault);
}
