/* Messages that wait to be collected. Their bodies are on disk only. Both belong to the team, so a
 * rollover leaves them where they are. inbox_body.h stores bodies, and inbox_drain.h removes
 * messages. */
#ifndef CORDON_PROXY_RUN_INBOX_H
#define CORDON_PROXY_RUN_INBOX_H

#include "proxy/run/run.h"

struct inbox_upload;

struct inbox_message {
    int64_t id;   /* Rises through the run, across all its inboxes. */
    int64_t body; /* The number under which its body is stored. */
    size_t bytes;
    struct digest digest;
    int64_t exposure;         /* Its sender's when it was sent, as proxy/flow/lineage.h has it. */
    bool handed_over;         /* Whether it was, since it was read from the store. */
    const char *content_type; /* Or NULL. */
    const char *purpose;
    const char *traceparent, *tracestate; /* Of its send's span. Either may be NULL. */

    /* The rest is private. In an inbox, the strings above lie just behind it. */
    struct inbox_share *share;
    TAILQ_ENTRY(inbox_message) link;
};

MUST_USE bool inbox_has_room(const struct run *run, struct edge edge, size_t bytes,
                             struct problem *problem);
/* Stores a copy of the message under the next id, with the body of an upload that is ready. Without
 * memory, it breaks the queue. */
void inbox_put(struct run *run, struct edge edge, struct inbox_message model,
               struct inbox_upload *upload);
/* Erases and frees the message, and returns the weight of that for a chore. A large body is left
 * for inbox_drain. */
size_t inbox_remove(struct run *run, struct inbox_message *message);
struct edge inbox_edge(const struct inbox_message *message);

struct inbox *inbox_of(const struct run *run, uint32_t agent);

/* These step through the live messages, oldest first, and end with NULL. An inbox has one such pass
 * at a time, within one turn of the loop. Only a message that it has given may be removed during
 * it.
 */
struct inbox_message *inbox_first(struct inbox *inbox);
struct inbox_message *inbox_next(struct inbox *inbox);

/* The requests that wait for a message. */
struct listeners *inbox_readers(struct inbox *inbox);

/* How many live messages wait in all the run's inboxes. */
size_t inbox_waiting_count(const struct run *run);
/* The highest id that the run has given out. */
int64_t inbox_last_id(const struct run *run);

#endif
