/* A run's saved state: what its walk and its components have made of the entries up to one of them,
 * stored so that a load replays only the rest. The journal alone is the truth, and a saved state
 * that cannot be used costs only a whole replay. */
#ifndef CORDON_PROXY_RUN_SAVED_STATE_H
#define CORDON_PROXY_RUN_SAVED_STATE_H

#include "journal/journal.h"

/* Saves a state or restores it. One function lists the parts for both, so they cannot disagree. */
struct keeper;
typedef void state_lister(void *context, struct keeper *keeper);

/* Bytes that grow with the journal. A save writes only those that are new, so the owner may add at
 * the end, change the last byte and call kept_list_drop, and nothing else. It starts zeroed. */
struct kept_list {
    struct buf bytes;
    size_t dropped; /* How many bytes came before these. */
    size_t stored;  /* Where the pages that have been queued end. It counts the dropped bytes. */
};

enum {
    KEPT_PAGE_BYTES = 512
};

/* Forgets the first bytes, which must be a whole number of pages. */
void kept_list_drop(struct kept_list *list, size_t len);

/* Keeps bytes that hold no pointer. All of them are written at each save. */
void keep_bytes(struct keeper *keeper, void *bytes, size_t len);
void keep_list(struct keeper *keeper, struct kept_list *list);
/* Has the state be restored only by a build that gives the same names in the same order. */
void keep_name(struct keeper *keeper, const char *name);
bool keeper_restores(const struct keeper *keeper);

/* Queues the state as of the journal's last entry, and gives its size. When the lists have more new
 * pages than one commit should hold, it queues only some of those, and gives 0. */
size_t saved_state_write(struct journal *journal, state_lister *list, void *context);
/* Restores the saved state, if there is one, into a journal that has taken no entry. One that
 * cannot be used is FAULT_DAMAGED, and may have been restored in part. */
MUST_USE bool saved_state_read(struct journal *journal, struct store *store, state_lister *list,
                               void *context, struct fault *fault);

#endif
