#include "proxy/defence/discard.h"

#include "proxy/run/inbox.h"

static void discard(struct run *run, struct inbox_message *message)
{
    struct entry entry = {.event = EVENT_DELIVERY,
                          .sender = message->sender,
                          .receiver = message->receiver,
                          .body_digest = message->digest,
                          .dropped = true};

    if (run_append(run, &entry, NULL, &(struct problem){0}) == NULL)
        queue_break(run_queue(run));
    inbox_remove(run, message);
}

void discard_messages(struct run *run, const struct graph *removed)
{
    for (size_t i = 0; run_header(run)->enforced && i < removed->count; i++) {
        const struct edge cut = removed->edges[i];
        struct inbox_message *message = inbox_first(inbox_of(run, cut.to));

        /* One pass takes all that this inbox has lost, whatever the edge. */
        for (message = inbox_holds(run, cut) ? message : NULL; message != NULL;) {
            struct inbox_message *next = inbox_next(message);

            if (graph_has(removed, (struct edge){message->sender, message->receiver}))
                discard(run, message);
            message = next;
        }
    }
}
