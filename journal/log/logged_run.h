/* What the log keeps of each run that it has ever had, so that nothing has to search the leaves.
 *
 * - FACT_LOG_RUN is numbered by the index of the run's first leaf. The leaf of its deletion takes
 *   its salt and origin away, so that the store can no longer open its commitments.
 * - FACT_LOG_PLACE is the index of a leaf, as a decimal. Under a run id and 0, it is the first leaf
 *   of the latest run of that id. Under "RUNID USE" and a count of entries, it is the leaf for that
 *   size from while the run was open. */
#ifndef CORDON_JOURNAL_LOG_LOGGED_RUN_H
#define CORDON_JOURNAL_LOG_LOGGED_RUN_H

#include "journal/store/store.h"
#include "verifier/evidence/leaf.h"

enum {
    RUN_ORIGIN_SIZE = 1024,
    PLACE_NAME_SIZE = RUN_NAME_MAX + 24,
    NO_LEAF = -1,
};

/* A run at one size: all that a leaf commits to, but for the salt. */
struct run_point {
    char run_id[RUN_NAME_MAX + 1];
    char origin[RUN_ORIGIN_SIZE];
    int64_t entries;
    struct digest head;
    int64_t at;
};

struct logged_run {
    char run_id[RUN_NAME_MAX + 1];
    int64_t use; /* 0 if the log has never had the id. */
    bool found;
    int64_t entries; /* The most that a leaf counts. */
    struct logged_leaf {
        int64_t index; /* Or NO_LEAF. */
        int64_t at;
    } first, sealed, deleted;
    struct digest salt;
    char origin[RUN_ORIGIN_SIZE];
};

/* Reads the run's header, and at most one entry. A failure leaves the origin empty. */
MUST_USE bool run_point_read(struct store *store, const struct run_row *row, int64_t entries,
                             struct run_point *out, struct fault *fault);

static inline bool logged_run_is_live(const struct logged_run *run)
{
    return run->use > 0 && run->deleted.index == NO_LEAF;
}

/* The latest run of this id. */
MUST_USE bool logged_run_find(struct store *store, const char *run_id, struct logged_run *out,
                              struct fault *fault);
/* Adds to an array up to `most` runs, whose first leaves are at `from` or after it. */
MUST_USE bool logged_runs_read(struct store *store, int64_t from, size_t most, struct buf *out,
                               struct fault *fault);
/* Adds its fact to the change, and if it `is_latest` the place that leads to it. */
void logged_run_put(const struct logged_run *run, bool is_latest, struct change *change);

struct fact_key place_key(const struct logged_run *run, int64_t entries,
                          char name[PLACE_NAME_SIZE]);
/* Gives NO_LEAF if there is no such place. */
MUST_USE bool place_read(struct store *store, struct fact_key key, int64_t *index,
                         struct fault *fault);
void place_put(struct fact_key key, int64_t index, struct change *change);

#endif
