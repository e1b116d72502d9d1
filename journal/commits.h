/* How the writer's commits have gone. Used on the thread that owns the runs. */
#ifndef CORDON_JOURNAL_COMMITS_H
#define CORDON_JOURNAL_COMMITS_H

#include "journal/histogram.h"
#include "journal/store/change.h"

struct commits {
    uint64_t made;
    uint64_t failed;
    uint64_t entries;
    struct histogram durations; /* Failed ones too, as long as waiters waited. */
    bool last_failed;
};

const struct commits *commits_so_far(void);
/* The age of the oldest commit under way, or 0. */
double commits_waited_seconds(void);
/* For how long no further commit has been able to start, or 0. */
double commits_blocked_seconds(void);

/* Only the writer calls these. */
void commits_note_waits(double waiting, double blocked); /* Since when, for the two above. */
void commits_end(const struct change *changes, bool failed, double seconds);

#endif
