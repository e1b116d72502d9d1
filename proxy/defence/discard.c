#include "proxy/defence/discard.h"

#include "proxy/run/inbox.h"

static void discard(struct run *run, struct letter *letter)
{
    struct entry entry = {.event = EVENT_DELIVERY,
                          .sender = letter->sender,
                          .receiver = letter->receiver,
                          .body_digest = letter->digest,
                          .dropped = true};

    if (run_append(run, &entry, NULL, &(struct problem){0}) == NULL)
        ledger_break(&run->journal.ledger);
    inbox_remove(run, letter);
}

void discard_letters(struct run *run, const struct graph *removed)
{
    for (size_t i = 0; run->journal.header.enforced && i < removed->count; i++) {
        const struct edge cut = removed->edges[i];
        struct letter *letter = TAILQ_FIRST(&run->agents[cut.to].inbox.letters);

        /* One pass takes all that this inbox has lost, whatever the edge. */
        for (letter = inbox_holds(run, cut) ? letter : NULL; letter != NULL;) {
            struct letter *next = TAILQ_NEXT(letter, link);

            if (graph_has(removed, (struct edge){letter->sender, letter->receiver}))
                discard(run, letter);
            letter = next;
        }
    }
}
