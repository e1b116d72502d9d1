/* Everything that one run has queued for one commit. */
#ifndef CORDON_JOURNAL_STORE_STORE_CHANGE_H
#define CORDON_JOURNAL_STORE_STORE_CHANGE_H

#include "journal/store/facts.h"
#include "verifier/base/buf.h"
#include "verifier/base/digest.h"

enum {
    RUN_NAME_MAX = 128
};

/* A run as the store knows it. */
struct run_row {
    int64_t key; /* 0 until the run is stored. */
    char run_id[RUN_NAME_MAX + 1];
    char alias[RUN_NAME_MAX + 1]; /* Empty for none. */
    int64_t created_at;
    int64_t epoch;
    int64_t entries;
    struct digest head;
    bool sealed;
    int64_t owner; /* The node of a shared store that owns it, or 0. */
    /* Of a new run, and not stored: the key of the run that it takes its alias and facts from, or
     * 0. It is a conflict unless a change to that run comes before it in the same commit. */
    int64_t predecessor;
};

struct write {
    enum {
        WRITE_ENTRY, /* The key's number is the seq. */
        WRITE_FACT,
        WRITE_FIRST, /* A fact, unless there is one under its key. */
        WRITE_ERASE,
        WRITE_COPY_KIND,  /* From the predecessor, less those that the run has. */
        WRITE_DELETE_RUN, /* Hides the run and frees its names. store_purge removes it. */
        WRITE_TAKE_TEAM,  /* The store's own: it comes before a successor's first write. */
    } what;
    struct fact fact;
    const void *attachment; /* Travels with an entry to whoever watches commits. Not stored. */
};

struct change {
    struct run_row row; /* As it will be. The commit of a new run fills in its key. */
    int64_t base_entries;
    struct digest base_head;
    struct buf writes;
    bool conflict; /* Set by the commit: the name is taken, or the stored run is not the base. */
    /* These two are of a list's first change. An impatient commit waits only briefly for a lock. It
     * then fails as contended, which means that it has surely changed nothing. */
    bool impatient, contended;
    struct change *next;
};

/* Copies the name and value. When memory runs out, `writes` has failed. */
void change_add(struct change *change, const struct write *write);
/* Steps through the writes in order. *cursor starts at 0. */
bool change_next(const struct change *change, size_t *cursor, struct write *out);

#endif
