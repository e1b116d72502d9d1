/* Where a call to a sink would land. */
#ifndef CORDON_PROXY_FLOW_DESTINATIONS_H
#define CORDON_PROXY_FLOW_DESTINATIONS_H

#include "proxy/flow/rules.h"

enum {
    MOST_DESTINATIONS = 256 /* That have to be looked for, with the parts of lists. */
};

struct text_place {
    size_t start, len;
};

struct destination {
    struct text_place written; /* Cut short if it is long. */
    struct text_place marked;  /* Between two VALUE_BREAKs. Empty if no text can vouch for it. */
    size_t parts; /* So many of those that follow are its parts, since it could be a list. */
    bool vouched;
    uint32_t tainted_at;
};

/* Starts zeroed. Whatever "allow" matches is left out. */
struct destinations {
    struct buf items; /* Of struct destination. */
    struct buf texts;
    size_t nested; /* Links that were found inside other links. */
    /* How often "allow" has passed a value that is more than one plain name or address. */
    size_t free_form;
    bool too_many;
};

/* Adds the value of an argument that the sink's list names. */
void destinations_add_value(struct destinations *all, const struct flow_rules *rules,
                            struct span value);
/* Adds each link in any text. */
void destinations_add_links(struct destinations *all, const struct flow_rules *rules,
                            struct span text);
/* Steps through those that nothing vouches for, from a cursor that starts at 0. Of a list, it gives
 * the parts. */
bool destinations_next_in_doubt(const struct destinations *all, size_t *cursor, struct span *out);
void destinations_free(struct destinations *all);

static inline size_t destinations_count(const struct destinations *all)
{
    return all->items.len / sizeof(struct destination);
}

static inline struct destination *destinations_at(const struct destinations *all, size_t index)
{
    return (struct destination *)(void *)all->items.data + index;
}

static inline struct span destination_marked(const struct destinations *all,
                                             const struct destination *destination)
{
    return (struct span){all->texts.data + destination->marked.start, destination->marked.len};
}

#endif
