/* Messages that wait to be collected. Their bodies are on disk only. */
#ifndef CORDON_PROXY_RUN_INBOX_H
#define CORDON_PROXY_RUN_INBOX_H

#include "proxy/run/run.h"

struct letter {
    int64_t id; /* Rises through the run, across all its inboxes. */
    uint32_t sender;
    uint32_t receiver;
    size_t bytes;
    struct digest digest;
    bool handed_over;         /* Since the run was loaded. */
    const char *content_type; /* Or NULL. */
    const char *purpose;
    TAILQ_ENTRY(letter) link;
    char text[]; /* Behind those two. */
};

MUST_USE bool inbox_has_room(const struct run *run, struct edge edge, size_t bytes,
                             struct problem *problem);
/* Stores a copy of the letter under the next id. Without memory, it breaks the ledger. */
void inbox_put(struct run *run, struct letter model, const struct buf *body);
/* Frees the letter. */
void inbox_remove(struct run *run, struct letter *letter);
/* Whether any message waits on the edge. */
bool inbox_holds(const struct run *run, struct edge edge);
/* Removes every letter of the run from the disk and from memory. */
void inbox_erase_all(struct run *run);
void inbox_free(struct inbox *inbox);

/* An object_visitor for FACT_LETTER, with the run as its context. */
bool inbox_load(void *context, const struct fact_key *key, const cJSON *value);

#endif
