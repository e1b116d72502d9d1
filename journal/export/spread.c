#include "journal/export/spread.h"

#include <stdlib.h>

struct spread {
    size_t agents;
    size_t words;
    int64_t from_seq;
    uint64_t sources[]; /* For each agent, the set of agents that have reached it. */
};

struct spread *spread_new(size_t agents, int64_t from_seq)
{
    size_t words = (agents + 63) / 64;
    struct spread *spread = calloc(1, sizeof *spread + agents * words * sizeof(uint64_t));

    if (spread == NULL)
        return NULL;
    spread->agents = agents;
    spread->words = words;
    spread->from_seq = from_seq;
    for (size_t agent = 0; agent < agents; agent++)
        spread->sources[agent * words + agent / 64] = UINT64_C(1) << (agent % 64);
    return spread;
}

void spread_feed(struct spread *spread, const struct entry *entry)
{
    if (entry->event != EVENT_DELIVERY || entry->dropped || entry->seq < spread->from_seq)
        return;
    for (size_t i = 0; i < spread->words; i++)
        spread->sources[entry->receiver * spread->words + i] |=
            spread->sources[entry->sender * spread->words + i];
}

uint32_t spread_widest(const struct spread *spread)
{
    uint32_t widest = 0;
    size_t most = 0;

    for (uint32_t source = 0; source < spread->agents; source++) {
        size_t reached = 0;

        for (size_t agent = 0; agent < spread->agents; agent++)
            reached += spread->sources[agent * spread->words + source / 64] >> (source % 64) & 1;
        if (reached > most) {
            most = reached;
            widest = source;
        }
    }
    return widest;
}
