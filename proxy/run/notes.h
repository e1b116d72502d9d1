/* Notes: the events for which the format has no entry. The manifest lists them. */
#ifndef CORDON_PROXY_RUN_NOTES_H
#define CORDON_PROXY_RUN_NOTES_H

#include "proxy/run/run.h"

/* Between these two calls the caller emits the note's own members. */
void run_note_begin(const struct run *run, struct buf *note, const char *type);
void run_note_end(struct run *run, struct buf *note);

#endif
