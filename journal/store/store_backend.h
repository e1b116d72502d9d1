/* What a database has to supply to be a store. store.h says what each call means. */
#ifndef CORDON_JOURNAL_STORE_STORE_BACKEND_H
#define CORDON_JOURNAL_STORE_STORE_BACKEND_H

#include "journal/store/store.h"
#include "journal/store/team.h"

enum {
    /* What one step of a purge removes: little enough that a cut can wait for it. */
    PURGE_ENTRIES = 1000,
    PURGE_FACTS = 200,
    PURGE_BYTES = 1024 * 1024, /* Of facts. The one that passes this is the last. */
};

struct runs_query {
    enum {
        RUNS_NAMED,
        RUNS_WITH_TOKEN,
        RUNS_AFTER,
        RUNS_WITH_SUMMARIES,
        RUNS_WATCHED,
    } which;
    const char *name; /* For RUNS_NAMED and RUNS_WITH_TOKEN. */
    int64_t after;    /* RUNS_AFTER and RUNS_WITH_SUMMARIES use this and the limit. */
    int64_t limit;
    struct buf *summary; /* For RUNS_WITH_SUMMARIES. */
};

static inline bool runs_query_give_summary(const struct runs_query *query, const void *value,
                                           int len, struct fault *fault)
{
    buf_clear(query->summary);
    if (len > 0)
        buf_add(query->summary, value, (size_t)len);
    return !query->summary->failed || FAULT_NO_MEMORY(fault);
}

struct rows_query {
    enum {
        ROWS_OF_RUN, /* Facts, as are all but the last. */
        ROWS_OF_KIND,
        ROWS_KEYS_OF_KIND,
        ROWS_OF_ALL_RUNS, /* Of one kind, in the runs whose key is above `run`. */
        ROWS_OF_NAME,
        ROWS_OF_JOURNAL,
    } which;
    int64_t run;
    struct fact_key first;
    int64_t last; /* The last two go by number, from that of `first` up to and including this. */
};

struct store_backend {
    void (*close)(struct store *store);
    bool (*commit)(struct store *store, struct change *changes, struct fault *fault);
    bool (*purge)(struct store *store, bool *more, struct fault *fault);
    bool (*read_runs)(struct store *store, const struct runs_query *query, run_visitor *visit,
                      void *context, struct fault *fault);
    bool (*read_rows)(struct store *store, const struct rows_query *query, fact_visitor *visit,
                      void *context, struct fault *fault);

    /* Only a shared store has these. */
    bool (*begin)(struct store *store, struct fault *fault);
    bool (*end)(struct store *store, struct fault *fault);
    bool (*renew)(struct store *store, struct peer *self, int64_t lease_ms, struct buf *nodes,
                  struct fault *fault);
    bool (*resign)(struct store *store, int64_t node, struct fault *fault);
    bool (*claim)(struct store *store, struct run_row *row, int64_t node, struct fault *fault);

    bool (*purge_part)(struct store *store, const char *name, const char *since, bool *more,
                       struct fault *fault);
    bool (*commit_beside)(struct store *store, struct change *change, const struct fact *guard,
                          const struct buf *before, struct fault *fault);
    /* Only a store in a folder has this. */
    bool (*reclaim)(struct store *store, enum reclaiming *state, struct fault *fault);
};

/* The first member of a backend's own struct. */
struct store {
    const struct store_backend *backend;
    const atomic_bool *cancelled; /* Or NULL. */
};

MUST_USE struct store *sqlite_store_open(const char *folder, enum store_mode mode,
                                         struct fault *fault);
MUST_USE struct store *postgres_store_open(const char *url, enum store_mode mode,
                                           struct fault *fault);

#endif
