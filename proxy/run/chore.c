#include "proxy/run/chore.h"

enum {
    LINE_BYTES = 2 * CHORE_BYTES
};

static void advance(struct chore_line *line)
{
    struct chore *chore;

    if (line->advancing)
        return;
    line->advancing = true;
    while (line->uncommitted_bytes < LINE_BYTES && (chore = STAILQ_FIRST(&line->waiting)) != NULL) {
        STAILQ_REMOVE_HEAD(&line->waiting, link);
        chore->weight = chore->step(chore);
        line->uncommitted_bytes += chore->weight;
        queue_sync(chore->queue, &chore->waiter);
    }
    line->advancing = false;
}

static void synced(struct waiter *waiter, bool committed)
{
    struct chore *chore = CONTAINER_OF(waiter, struct chore, waiter);
    struct chore_line *line = chore->line;

    line->uncommitted_bytes -= chore->weight;
    chore->done(chore, committed);
    advance(line);
}

void chore_submit(struct chore_line *line, struct chore *chore)
{
    chore->line = line;
    chore->waiter.done = synced;
    STAILQ_INSERT_TAIL(&line->waiting, chore, link);
    advance(line);
}
