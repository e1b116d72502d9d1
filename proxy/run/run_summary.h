/* A run's summary: the few counts that say whether it needs a person. It is stored as one fact, so
 * that runs can be listed and ranked without being loaded. proxy/run/summarising.h keeps it true.
 */
#ifndef CORDON_PROXY_RUN_RUN_SUMMARY_H
#define CORDON_PROXY_RUN_RUN_SUMMARY_H

#include "journal/store/change.h"

/* What a summary counts, the most pressing first. */
enum concern {
    CONCERN_OUTAGES,
    CONCERN_HOLDS,
    CONCERN_ISOLATED,
    CONCERN_SUSPENDED,
    CONCERN_BREACHES, /* Messages that an advisory run delivered over no edge. */
    CONCERN_REFUSALS, /* Entries that record a refusal or a drop. */
    CONCERN_EXPOSED,
    CONCERN_COUNT
};
extern const char *const concern_names[];

enum {
    MOST_LAPSES = 100
};

struct run_summary {
    bool known; /* All else is zero without it. */
    bool rolled_over;
    int64_t counts[CONCERN_COUNT];
    int64_t last_at[CONCERN_COUNT]; /* The time of the latest breach, and of the latest refusal. */
};

/* When the holds that a summary counts will lapse, in milliseconds since 1970. It starts zeroed. */
struct lapses {
    size_t count;
    int64_t first;
    int64_t latest[MOST_LAPSES]; /* Each later one takes the place of the oldest. */
};

/* Takes the holds in the order in which they were opened. */
void lapses_add(struct lapses *lapses, int64_t at);

/* Adds the value of FACT_SUMMARY. */
void run_summary_write(struct buf *out, const struct run_summary *summary,
                       const struct lapses *lapses);
/* Reads that value, and leaves out the holds that have lapsed by `now`. A value that is empty or
 * damaged gives a summary that is not known. */
struct run_summary run_summary_read(const struct buf *stored, int64_t now);

/* The concerns for which the run needs attention at `now`, as bits. A more pressing concern has a
 * higher bit, so the greater number ranks first. */
unsigned run_summary_attention(const struct run_summary *summary, bool sealed, int64_t now);

static inline unsigned concern_bit(enum concern concern)
{
    return 1U << (CONCERN_COUNT - 1 - concern);
}

/* Emits the member "summary", as the API gives it. */
void run_summary_emit(struct buf *out, const struct run_summary *summary, bool sealed, int64_t now);
/* Emits one item of a list of runs. */
void run_summary_emit_item(struct buf *out, const struct run_row *row,
                           const struct run_summary *summary, int64_t now);

#endif
