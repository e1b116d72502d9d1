/* A run's "keep" setting, and what it has kept. */
#ifndef CORDON_PROXY_CONTENT_KEEPING_H
#define CORDON_PROXY_CONTENT_KEEPING_H

#include "journal/kept.h"
#include "proxy/run/run.h"

bool run_keeps(const struct run *run);
/* Keeps the body of a new entry, if that is a message's. `body` is NULL for a message that is
 * dropped from an inbox. The caller then calls content_take_loan. */
void keeping_add_entry(struct run *run, const struct entry *entry, const struct buf *body);
/* The member "keep", if the run keeps content. */
void keeping_emit(struct buf *out, const struct run *run);

/* These tell a run, if it is in memory, of pieces that the store has not counted, of the end of
 * content_count_missed, and of a commit. */
void keeping_note_missed(const char *run_id, int64_t count);
void keeping_note_counted(const char *run_id, int64_t count, bool saved);
void keeping_note_ledger(const struct kept_ledger *ledger);

#endif
