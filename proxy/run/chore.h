/* Writing that is too much for one commit. It is done in steps, and each step waits for its turn in
 * a line, so that the commit which a cut shares stays small however many runs have such work. */
#ifndef CORDON_PROXY_RUN_CHORE_H
#define CORDON_PROXY_RUN_CHORE_H

#include "journal/writer.h"

enum {
    CHORE_BYTES = 256 * 1024 /* About what one step should write or erase. */
};

/* Embedded in its owner, who keeps the queue alive until `done`. */
struct chore {
    struct write_queue *queue;
    size_t (*step)(struct chore *chore); /* Queues writes, and returns their weight in bytes. */
    void (*done)(struct chore *chore, bool committed);

    /* The rest is private. */
    struct chore_line *line;
    size_t weight;
    struct waiter waiter;
    STAILQ_ENTRY(chore) link;
};

/* Starts as CHORE_LINE(its own name). Chores in one line never wait for those in another. */
struct chore_line {
    STAILQ_HEAD(, chore) waiting;
    size_t uncommitted_bytes;
    bool advancing;
};

#define CHORE_LINE(name)                                                                           \
    {                                                                                              \
        .waiting = STAILQ_HEAD_INITIALIZER((name).waiting)                                         \
    }

/* Takes one step, at once if the line has room, and calls `done` when that is committed or lost. */
void chore_submit(struct chore_line *line, struct chore *chore);

#endif
