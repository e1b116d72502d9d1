/* The entries that a report's timeline tells of, each as a sentence. */
#ifndef CORDON_PROXY_CONSOLE_SENTENCE_H
#define CORDON_PROXY_CONSOLE_SENTENCE_H

#include "verifier/format/entry.h"

enum telling {
    TELLING_DEFENCE,
    TELLING_STOPPED,
    TELLING_BREACH, /* A message that crossed an absent edge. */
    TELLING_NONE,   /* Ordinary work, which is only counted. */
};

enum telling telling_of(const struct entry *entry);
/* Adds HTML of bounded length. `before` is the graph that the entry met. */
void sentence_write(struct buf *out, const struct entry *entry, const struct names *agents,
                    const struct graph *before);

#endif
