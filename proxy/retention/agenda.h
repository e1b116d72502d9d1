/* An agenda has a duty for each run that needs a look at some time. A duty that is not due is only
 * a timer, and those that are due take turns. A duty starts from what the store says, so waking one
 * too often does no harm. */
#ifndef CORDON_PROXY_RETENTION_AGENDA_H
#define CORDON_PROXY_RETENTION_AGENDA_H

#include "journal/store/store.h"
#include "proxy/http/loop.h"

/* The first member of its owner's struct, which starts zeroed. */
struct duty {
    const char *run_id;    /* First, for text_compare. */
    const char *waits_for; /* What held up its last turn, or NULL. */
    struct buf error;      /* Why its last turn failed, or empty. */

    /* The rest is private. */
    char name[RUN_NAME_MAX + 1];
    struct agenda *agenda;
    enum {
        DUTY_WAITING,
        DUTY_ELSEWHERE,
        DUTY_QUEUED,
        DUTY_BUSY,
    } state;
    bool again;    /* It was woken during its turn. */
    int64_t due;   /* On the wall clock, or 0 if only the timer counts. */
    int64_t since; /* What the wall clock said when `due` was set. */
    int64_t back_off_ms;
    struct timer timer;
    STAILQ_ENTRY(duty) link;
};

struct agenda_counts {
    uint64_t done; /* The agenda's owner counts these. */
    uint64_t failures;
    uint64_t failing; /* Duties that have an error now. */
};

/* Its owner fills in the first group. */
struct agenda {
    size_t duty_size;
    size_t most_busy;
    const char *failure;              /* How the log line of a failure begins. */
    void (*begin)(struct duty *duty); /* Starts a turn, which a duty_ function must end. */

    struct agenda_counts counts;
    size_t busy;
    bool stopped;
    void *duties;
    STAILQ_HEAD(, duty) queue;
    struct timer timer;
};

/* NULL if the run has none. */
struct duty *agenda_find(const struct agenda *agenda, const char *run_id);
/* Gives the run a turn soon, and a duty if it has none. */
void agenda_wake(struct agenda *agenda, const char *run_id);
/* The same, unless its duty knows already what it waits for, and that is not another node. */
void agenda_adopt(struct agenda *agenda, const char *run_id);

/* Each of these ends a turn, and says when the next is. `waits_for` is a constant, or NULL. */

/* At a time in milliseconds since 1970. With INT64_MAX it is only when the duty is woken. */
void duty_wait_until(struct duty *duty, int64_t at, const char *waits_for);
/* When the run is adopted: it is another node's now. */
void duty_leave(struct duty *duty);
/* After a pause that grows with each failure in a row. */
void duty_fail(struct duty *duty, const char *error);
/* Never: this frees the duty, unless it was woken meanwhile. */
void duty_end(struct duty *duty);

#endif
