/* The entries that a report's timeline tells of, each as a sentence. */
#ifndef CORDON_PROXY_CONSOLE_SENTENCE_H
#define CORDON_PROXY_CONSOLE_SENTENCE_H

#include "verifier/format/entry.h"

enum timeline_kind {
    TIMELINE_DEFENCE,
    TIMELINE_STOPPED,
    TIMELINE_BREACH,  /* A message that crossed an absent edge. */
    TIMELINE_ROUTINE, /* Ordinary work, which is only counted. */
};

enum timeline_kind timeline_kind_of(const struct entry *entry);
/* Adds HTML of bounded length. `before` is the graph that the entry met. */
void sentence_write(struct buf *out, const struct entry *entry, const struct names *agents,
                    const struct graph *before);

#endif
