/* The state that the inbox*.c files share. No other file includes this. */
#ifndef CORDON_PROXY_RUN_INBOX_STATE_H
#define CORDON_PROXY_RUN_INBOX_STATE_H

#include "proxy/run/chore.h"
#include "proxy/run/inbox.h"

TAILQ_HEAD(inbox_messages, inbox_message); /* In order of id. */
STAILQ_HEAD(inbox_waiters, waiter);

struct inbox_amount {
    size_t messages;
    size_t bytes;
};

/* What one sender has in one inbox. A cut makes all of `live` dead in one move. */
struct inbox_share {
    struct edge edge;
    struct inbox_messages live;
    struct inbox_messages dead; /* These wait only for their entries. */
    struct inbox_amount amount; /* Of the live ones. */
    int64_t cut_at;             /* The messages up to this id are dead. */
    struct inbox_message *next; /* In the pass under way. */
    SLIST_ENTRY(inbox_share) link;
};

SLIST_HEAD(inbox_shares, inbox_share);

struct inbox {
    struct inbox_share **by_sender; /* NULL until the first message. */
    struct inbox_share **heap;      /* The pass's shares, by the id of `next`. */
    size_t heap_count;
    struct inbox_shares shares;
    size_t live_count;
    size_t dead_count;
    int64_t acknowledged; /* The live messages up to this id are to be removed. 0 when none are. */
    struct listeners readers;
    struct inbox_amount sent; /* What this agent has on disk in all inboxes, dead or loose too. */
};

/* A stored body, or the start of one, that no message has. */
struct loose_body {
    int64_t number;
    uint32_t sender;
    size_t bytes; /* At most so many are on disk. */
    SLIST_ENTRY(loose_body) link;
};

struct inboxes {
    int64_t last_id;
    size_t live_count;
    size_t dead_count;
    SLIST_HEAD(, loose_body) loose; /* Those that are to be erased. */
    size_t uploads;                 /* So many more are being written. */
    int64_t unread_from;            /* The first id that is yet to be loaded, or 0 when all are. */

    /* The drain's. */
    struct run *run;
    struct chore chore;
    struct waiter first_batch;
    bool draining; /* One of those two, or the loading of a page, is under way. */
    bool marked;   /* The store lists the run among those that a node must load. */
    bool ever_marked;
    size_t acknowledgements;  /* The inboxes in which one is under way. */
    uint32_t turn;            /* The inbox that the next step starts with. */
    struct listeners readers; /* These wait for their acknowledgement, or for the load. */
    struct inbox_waiters closers;
    struct inbox_waiters senders; /* These wait behind the closers, or for the load. */

    struct inbox agents[];
};

static inline bool inbox_is_loading(const struct run *run)
{
    return run->inboxes->unread_from != 0;
}

/* inbox.c */

/* These two give NULL when memory runs out. */
struct inbox_share *inbox_make_share(struct run *run, struct edge edge);
struct inbox_message *inbox_copy_message(const struct inbox_message *model);
/* Takes the message, which may be NULL. False when memory runs out. */
MUST_USE bool inbox_enqueue(struct run *run, struct edge edge, struct inbox_message *message);
/* Does as inbox_first, for the dead messages. */
struct inbox_message *inbox_first_dead(struct inbox *inbox);
/* Makes what waits on the edge dead, in memory and on disk. */
void inbox_kill(struct run *run, struct edge edge);
bool inbox_has_dead(const struct run *run, struct edge edge);
/* Gives out a number that no message or body of the team has had. */
int64_t inbox_take_number(struct run *run);

/* inbox_load.c */

/* Reads the cuts and the first page of messages, with the run. */
MUST_USE bool inbox_load(struct run *run, struct store *store, struct fault *fault);
/* Reads one more page on a worker, and then calls `done`. A failure breaks the queue. */
void inbox_load_page(struct run *run, void (*done)(struct run *run));

/* inbox_body.c */

/* Returns the number of the upload's body, which now belongs to the message with this id. */
int64_t inbox_body_adopt(struct inbox_upload *upload, int64_t id);
/* Erases a small body, and leaves a large one loose. Returns the bytes that it has erased. */
size_t inbox_body_release(struct run *run, const struct inbox_message *message);
/* Erases a piece of a loose body, and returns its weight. */
size_t inbox_body_erase_loose(struct run *run);
MUST_USE bool inbox_body_load_loose(struct run *run, struct store *store, struct fault *fault);

/* inbox_drain.c */

/* Has the store say whether the run is drained. Call it in the turn in which that changes. */
void inbox_drain_mark(struct run *run);
/* Whether a send that has not begun must wait among the `senders`. */
bool inbox_holds_senders(const struct run *run);
MUST_USE bool inbox_drain_load(struct run *run, struct store *store, struct fault *fault);

#endif
