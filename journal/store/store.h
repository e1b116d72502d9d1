/* The store interface: all SQL is behind it. */
#ifndef CORDON_JOURNAL_STORE_STORE_H
#define CORDON_JOURNAL_STORE_STORE_H

#include "journal/store/change.h"
#include "journal/store/fault.h"

#include <stdatomic.h>

#define DATABASE_FILE "cordon.db" /* In a data folder. */

/* One connection, used by one thread at a time. Each call is one short transaction. */
struct store;

enum store_mode {
    STORE_READ,
    STORE_WRITE, /* Creates and migrates it. In a folder, it shuts out any other writer. */
};

/* A visitor borrows its row for the call, and must not use the store. It returns false to stop,
 * with a fault if that is a failure. */
typedef bool run_visitor(void *context, const struct run_row *row, struct fault *fault);
typedef bool fact_visitor(void *context, const struct fact *fact, struct fault *fault);

/* A place is a data folder, or the URL of a PostgreSQL database, which several nodes may share. */
bool store_is_shared(const char *place);
/* NULL on failure. A database from a newer version is refused untouched. */
MUST_USE struct store *store_open(const char *place, enum store_mode mode, struct fault *fault);
void store_close(struct store *store); /* Accepts NULL. */

/* Once the flag is set, which any thread may do, store_goes_on and the reading of entries fail. The
 * store borrows the flag until it is given another. */
void store_heed(struct store *store, const atomic_bool *cancelled);
MUST_USE bool store_goes_on(const struct store *store, struct fault *fault);

/* Commits a list of changes as one durable transaction, less those that it marks as conflicts. */
MUST_USE bool store_commit(struct store *store, struct change *changes, struct fault *fault);
/* Commits one change beside its run's journal, whoever owns that and wherever it ends. The change
 * only puts and erases facts of the run's own, each under another key. `guard` is put with them. It
 * is a conflict unless the run is there, as SHARED_RUN always is, and the guard's stored value is
 * `before`. A guard of SHARED_RUN that another has locked is a conflict too. */
MUST_USE bool store_commit_beside(struct store *store, struct change *change,
                                  const struct fact *guard, const struct buf *before,
                                  struct fault *fault);
/* Removes a little of what deleted runs have left, and says whether to call again. */
MUST_USE bool store_purge(struct store *store, bool *more, struct fault *fault);

/* Removes one piece of a snapshot part, if the part's FACT_UNUSED_PART still has this value. */
MUST_USE bool store_purge_part(struct store *store, const char *name, const char *since, bool *more,
                               struct fault *fault);

enum reclaiming {
    RECLAIMING_DONE,
    RECLAIMING_MORE,
    RECLAIMING_BLOCKED, /* A reader or a checkpoint has to end first. */
};

/* Gives a little of the store's free space back to the disk. It goes on from the state that the
 * last call left, or starts afresh from RECLAIMING_DONE. A database server minds its own space. */
MUST_USE bool store_reclaim(struct store *store, enum reclaiming *state, struct fault *fault);

/* Finds a run by its id or alias. */
MUST_USE bool store_find_run(struct store *store, const char *name, struct run_row *out,
                             struct fault *fault);
/* Lists runs, oldest first. */
MUST_USE bool store_list_runs(struct store *store, int64_t after_key, int64_t limit,
                              run_visitor *visit, void *context, struct fault *fault);
/* Lists them in the same way, as they are at one moment. During each visit, `summary` holds the
 * value of that run's FACT_SUMMARY, or nothing if it has none. */
MUST_USE bool store_list_summaries(struct store *store, int64_t after_key, int64_t limit,
                                   struct buf *summary, run_visitor *visit, void *context,
                                   struct fault *fault);
/* Lists the runs that have a FACT_WATCHDOG. */
MUST_USE bool store_list_watched_runs(struct store *store, run_visitor *visit, void *context,
                                      struct fault *fault);
/* Entries `from` up to but not including `to`, each as a fact numbered by its seq. */
MUST_USE bool store_read_entries(struct store *store, int64_t run, int64_t from, int64_t to,
                                 fact_visitor *visit, void *context, struct fault *fault);
/* Reads facts in order of name, then number. */
MUST_USE bool store_read_facts(struct store *store, int64_t run, struct fact_key query,
                               fact_visitor *visit, void *context, struct fault *fault);
/* Reads the facts of one name, from the query's number on. */
MUST_USE bool store_read_facts_from(struct store *store, int64_t run, struct fact_key query,
                                    fact_visitor *visit, void *context, struct fault *fault);
/* Reads the facts of a kind as store_read_facts does, but with empty values. */
MUST_USE bool store_list_keys(struct store *store, int64_t run, const char *kind,
                              fact_visitor *visit, void *context, struct fault *fault);
/* Reads the facts of a kind from every run that is not deleted, as they are at one moment. */
MUST_USE bool store_read_all_runs(struct store *store, const char *kind, fact_visitor *visit,
                                  void *context, struct fault *fault);
/* The latest run that has a token of this name. Its key is 0 when there is none. */
MUST_USE bool store_find_token(struct store *store, const char *name, struct run_row *out,
                               struct fault *fault);

/* Adds the value of the first fact that matches to `out`; nothing when there is none. */
MUST_USE bool store_read_value(struct store *store, int64_t run, struct fact_key query,
                               struct buf *out, struct fault *fault);

/* The rest is only for a shared store. */

enum {
    NODE_URL_MAX = 255
};

struct peer {
    int64_t id; /* A node owns its runs until it loses this id, which is never reused. */
    char url[NODE_URL_MAX + 1];
};

/* All between these two is one transaction. Closing the store before its end undoes it. */
MUST_USE bool store_begin(struct store *store, struct fault *fault);
MUST_USE bool store_end(struct store *store, struct fault *fault);
/* Renews the node's lease, under a new id if it has 0, has lost its own, or finds that the store
 * has gone back in time. Ends the leases that it has not seen renewed for `lease_ms`. Fills an
 * empty buffer with an array of all the nodes that remain. While renewals cannot reach the store,
 * no other connection of the process waits for it. */
MUST_USE bool store_renew(struct store *store, struct peer *self, int64_t lease_ms,
                          struct buf *nodes, struct fault *fault);
MUST_USE bool store_resign(struct store *store, int64_t node, struct fault *fault);
/* Makes the node the run's owner under a new epoch, and updates the row; or is FAULT_ELSEWHERE. */
MUST_USE bool store_claim(struct store *store, struct run_row *row, int64_t node,
                          struct fault *fault);

#endif
