/* Each entry as a sentence, for the report and the console. */
#ifndef CORDON_PROXY_CONSOLE_SENTENCE_H
#define CORDON_PROXY_CONSOLE_SENTENCE_H

#include "proxy/console/markup.h"
#include "verifier/format/entry.h"

enum timeline_kind {
    TIMELINE_DEFENCE,
    TIMELINE_STOPPED,
    TIMELINE_BREACH,  /* A message that crossed an absent edge. */
    TIMELINE_ROUTINE, /* Ordinary work, which a report only counts. */
};

enum timeline_kind timeline_kind_of(const struct entry *entry);
/* Adds a sentence of bounded length. `before` is the graph that the entry met, which only a
 * decision or a fallback needs. For a fallback it is NULL if that is not known. */
void sentence_write(struct prose out, const struct entry *entry, const struct names *agents,
                    const struct graph *before);

#endif
