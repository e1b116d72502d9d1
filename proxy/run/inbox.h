/* Messages that wait to be collected. Their bodies are on disk only. */
#ifndef CORDON_PROXY_RUN_INBOX_H
#define CORDON_PROXY_RUN_INBOX_H

#include "proxy/run/run.h"

struct inbox_message {
    int64_t id; /* Rises through the run, across all its inboxes. */
    uint32_t sender;
    uint32_t receiver;
    size_t bytes;
    struct digest digest;
    bool handed_over;         /* Whether it was, since the run was loaded. */
    const char *content_type; /* Or NULL. */
    const char *purpose;
    TAILQ_ENTRY(inbox_message) link;
    char text[]; /* The two strings above point into this. */
};

MUST_USE bool inbox_has_room(const struct run *run, struct edge edge, size_t bytes,
                             struct problem *problem);
/* Stores a copy of the message under the next id. Without memory, it breaks the queue. */
void inbox_put(struct run *run, struct inbox_message model, const struct buf *body);
/* Frees the message. */
void inbox_remove(struct run *run, struct inbox_message *message);
/* Whether any message waits on the edge. */
bool inbox_holds(const struct run *run, struct edge edge);
/* Removes every message of the run from the disk and from memory. */
void inbox_erase_all(struct run *run);

struct inbox *inbox_of(const struct run *run, uint32_t agent);

/* The oldest message, or NULL. */
struct inbox_message *inbox_first(const struct inbox *inbox);

struct inbox_message *inbox_next(const struct inbox_message *message);

/* The requests that wait for a message. */
struct listeners *inbox_readers(struct inbox *inbox);

/* The id of the latest message that was put in any of the run's inboxes. */
int64_t inbox_last_id(const struct run *run);

#endif
