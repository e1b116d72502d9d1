/* One stored entry as the timeline tells it: its kind, its codes, whom it concerns, its sentence.
 */
#ifndef CORDON_PROXY_CONSOLE_TIMELINE_ITEM_H
#define CORDON_PROXY_CONSOLE_TIMELINE_ITEM_H

#include "journal/journal.h"
#include "proxy/console/timeline.h"

enum {
    ITEM_MOST_CODES = 4
};

/* Starts zeroed, and is used again for each entry. */
struct timeline_item {
    const struct shaped_entry *shaped; /* Valid until the journal reads another entry. */
    const struct names *agents;
    /* The graph that a decision or a fallback met, and how that changed. */
    bool has_change;
    struct graph before, removed, added;
    size_t read_bytes;   /* Of the other entries that it took to learn that. */
    struct buf sentence; /* Empty until it is asked for. */
};

/* Of the journal, only the header and the reader are used. This may use the store. */
MUST_USE bool timeline_item_read(struct timeline_item *item, struct journal *journal,
                                 struct store *store, const struct fact *stored,
                                 struct fault *fault);
void timeline_item_free(struct timeline_item *item);

bool timeline_item_passes(const struct timeline_item *item, enum timeline_filter filter);
/* Whether the agent sent, received or did it, or is at an end of an edge that it changed. */
bool timeline_item_concerns(const struct timeline_item *item, uint32_t agent);
/* The words by which the journal and the API name what happened. Returns how many there are. */
size_t timeline_item_codes(const struct timeline_item *item, const char *codes[ITEM_MOST_CODES]);
const struct buf *timeline_item_sentence(struct timeline_item *item);
/* Adds the item's members to an open object. */
void timeline_item_emit(struct timeline_item *item, struct buf *out);

#endif
